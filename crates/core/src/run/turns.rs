//! The agent's loop: from a message, through model requests and tool calls, to an answer.
//!
//! The loop keeps no position of its own. It reads from the thread what is due next,
//! so work that resumes after a crash takes the same path as work that never stopped.
//! Its larger steps are boxed, so that a run that waits for the model does not hold room for them.

use std::sync::Arc;

use pier_model::{AssistantMessage, Message, Model, ModelError, StopReason};
use pier_store::Stage;

use super::Run;
use super::inbox::{Item, Trigger};
use super::recovery::Recovery;
use crate::history::Step;
use crate::models::Audience;
use crate::{BoundaryKind, Delivery, EntryBody, Event, Fault, FaultCode, Outcome};

/// Why turns stopped short of an answer.
enum Setback {
    /// The agent may be able to recover from this.
    Model(ModelError),
    Fault(Fault),
}

/// What a turn begins with.
enum Opening {
    /// The trigger, and the messages that plugins put after it.
    Trigger(Item, Vec<Message>),
    /// A reply that an earlier process stored.
    Reply(Step),
    /// The model has something to answer, and may be steered.
    Continuation,
    /// The model has had its say, so only queued input gives it more.
    Queued,
}

impl Run {
    /// Takes turns until there is an answer, starting over after each setback that can be mended.
    pub(super) async fn drive(&self, Trigger { item, delivered }: Trigger) -> Result<(), Fault> {
        // After a crash the plugins shape the prompt again, but their messages are in the thread already.
        let following = Box::pin(self.prepare(&item.input.message)).await;
        let awaits_reply = self.state.history().branch.awaits_reply();
        let mut opening = match self.latest_step() {
            _ if !delivered => Opening::Trigger(item, following),
            Some(step) if step.has_open_calls() || !awaits_reply => Opening::Reply(step),
            _ if awaits_reply => Opening::Continuation,
            _ => return Ok(()),
        };
        let mut recovery = Recovery::new(self);
        loop {
            self.emit(Event::AgentStart).await;
            let ended = self.take_turns(std::mem::replace(&mut opening, Opening::Continuation), &mut recovery).await;
            let will_retry = matches!(&ended, Err(Setback::Model(error)) if recovery.will_retry(error));
            self.emit(Event::AgentEnd { messages: self.take_new_messages(), will_retry }).await;

            let ended = match ended {
                Ok(()) => Ok(()),
                Err(Setback::Fault(fault)) => return Err(fault),
                Err(Setback::Model(error)) => match Box::pin(recovery.mend(&error)).await? {
                    true => continue,
                    false => Err(Fault::from(error)),
                },
            };
            if self.is_aborted() {
                return ended;
            }
            let outcome = if ended.is_ok() { Outcome::Completed } else { Outcome::Error };
            if self.has_queued_input().await || !self.at_boundary(BoundaryKind::BeforeSettle, outcome).await {
                if !self.has_queued_input().await || self.stopper().is_cancelled() {
                    return ended;
                }
                opening = Opening::Queued;
            }
            recovery.start_afresh();
        }
    }

    /// A turn is one reply and the results of its calls.
    async fn take_turns(&self, mut opening: Opening, recovery: &mut Recovery<'_>) -> Result<(), Setback> {
        for turn_index in 0.. {
            self.emit(Event::TurnStart { turn_index }).await;
            let (step, failure) = match opening {
                Opening::Reply(step) => (step, None),
                opening => {
                    Box::pin(self.begin_turn(opening)).await?;
                    self.ask_model().await?
                }
            };
            if failure.is_none() {
                recovery.succeeded();
            }
            let (step, terminate) = Box::pin(self.run_calls(step)).await?;

            let keep_going = Box::pin(self.end_turn(turn_index, &step)).await;
            let is_answered = !keep_going && (step.results.is_empty() || terminate);
            let is_whole = step.reply.as_assistant().is_some_and(|reply| !reply.is_broken());
            // As in Pi, work that a plugin stops ends with a reply that says so.
            let may_go_on = is_whole && if is_answered { step.results.is_empty() } else { self.is_aborted() };
            if self.stopper().is_cancelled() && !may_go_on {
                return Err(Fault::cancelled().into());
            }
            if let Some(error) = failure {
                return Err(Setback::Model(error));
            }
            if is_answered && (self.stopper().is_cancelled() || !self.has_queued_input().await) {
                return check_whole(&step);
            }
            opening = if is_answered { Opening::Queued } else { Opening::Continuation };
        }
        Ok(())
    }

    async fn begin_turn(&self, opening: Opening) -> Result<(), Fault> {
        self.announce_loadout().await;
        self.deliver(opening).await;
        self.compact_if_full().await
    }

    /// Adds the turn's input to the thread. Queued input comes one message a turn.
    async fn deliver(&self, opening: Opening) {
        let is_queued = matches!(opening, Opening::Queued);
        if let Opening::Trigger(item, following) = opening {
            self.deliver_item(item, Stage::Active).await;
            while let Some(item) = self.inbox.peek(Delivery::NextTurn) {
                self.deliver_item(item, Stage::Done).await;
            }
            for message in following {
                self.add_message(message).await;
            }
        }
        self.inbox.until_screened().await;
        let follow_up = || self.inbox.peek(Delivery::FollowUp).filter(|_| is_queued);
        if let Some(item) = self.inbox.peek(Delivery::Steer).or_else(follow_up) {
            if matches!(*item.input.message, Message::User(_)) {
                self.announce_queue_without(Some(&item.input.message));
            }
            self.deliver_item(item, Stage::Done).await;
        }
    }

    async fn deliver_item(&self, Item { seq, input }: Item, stage: Stage) {
        self.emit(Event::MessageStart { message: input.message.clone() }).await;
        let message = self.finish_message(input.message).await;
        self.journal.append(EntryBody::of_message(message.clone()));
        self.inbox.move_to(seq, stage);
        self.end_message(message).await;
    }

    async fn has_queued_input(&self) -> bool {
        self.inbox.until_screened().await;
        self.inbox.has_queued()
    }

    /// Adds the model's next reply to the thread. A reply that failed is added too, and comes with its error.
    /// It is stored by the commit that precedes its calls or ends the run.
    async fn ask_model(&self) -> Result<(Step, Option<ModelError>), Fault> {
        let input = self.model_input().await;
        let (reply, mut failure) = match self.state.models.model().filter(|_| self.is_aborted()) {
            Some(model) => (Box::pin(self.aborted_reply(&model)).await, None),
            None => self.request(&input, Audience::Thread).await?,
        };
        drop(input);
        let reported = reply.error_message.clone();
        let reply = self.finish_message(Arc::new(Message::Assistant(reply))).await;
        // A provider's extension may reword an error here so that it is recognised, say as an overflow.
        if let Some(reworded) = reply.as_assistant().filter(|reply| reply.error_message != reported) {
            let is_error = reworded.stop_reason == StopReason::Error;
            failure = reworded.error_message.clone().filter(|_| is_error).map(ModelError::from_message);
        }

        let seq = self.state.history().next_seq();
        let entry_id = self.journal.append(EntryBody::of_message(reply.clone())).id.clone();
        if failure.is_none() {
            self.note_progress();
        }
        self.end_message(reply.clone()).await;
        Ok((Step { seq, entry_id, reply, results: Vec::new(), result_ids: Vec::new() }, failure))
    }

    /// Stands for the reply to a request that is not sent.
    async fn aborted_reply(&self, model: &Model) -> AssistantMessage {
        let reply = AssistantMessage {
            stop_reason: StopReason::Aborted,
            error_message: Some("This operation was aborted".into()),
            thinking_level: Some(self.state.models.thinking()),
            duration_ms: Some(0),
            ..AssistantMessage::pending(model)
        };
        self.emit(Event::MessageStart { message: Arc::new(Message::Assistant(reply.clone())) }).await;
        reply
    }

    /// Returns whether a plugin asked for another turn.
    async fn end_turn(&self, turn_index: usize, step: &Step) -> bool {
        let outcome = match step.reply.as_assistant().map(|reply| reply.stop_reason) {
            Some(StopReason::Aborted) => Outcome::Aborted,
            Some(StopReason::Error) => Outcome::Error,
            _ => Outcome::Completed,
        };
        let kind = BoundaryKind::TurnEnd {
            turn_index,
            message: &step.reply,
            message_entry_id: &step.entry_id,
            tool_results: &step.results,
            tool_result_entry_ids: &step.result_ids,
        };
        let keep_going = self.at_boundary(kind, outcome).await;
        self.emit(Event::TurnEnd { message: step.reply.clone(), tool_results: step.results.clone() }).await;
        self.add_asides();
        keep_going
    }
}

/// A cut-off answer must not pass for a whole one.
fn check_whole(step: &Step) -> Result<(), Setback> {
    if step.reply.as_assistant().is_some_and(|reply| reply.stop_reason == StopReason::Length) {
        let cause = "the answer is cut off: it reached the output limit of the model or of the budget";
        return Err(Fault::new(FaultCode::AnswerTruncated, cause).into());
    }
    Ok(())
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}
