//! The run loop: from one input, through model requests and tool calls, to an answer.
//!
//! The loop keeps no position of its own. It reads from the thread what is due next,
//! so a run that resumes after a crash takes the same path as one that never stopped.

mod allowance;
mod calls;
mod hooks;
mod journal;
mod lifecycle;
mod recovery;
mod report;
mod request;
mod stopper;

use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::{Message, ModelError, StopReason};

pub(crate) use journal::Journal;
pub(crate) use recovery::Backoff;
pub use report::{RunReport, RunState};
pub(crate) use request::Audience;
pub use stopper::Stopper;

use crate::history::Step;
use crate::session::Loadout;
use crate::{BoundaryKind, Event, Fault, FaultCode, Outcome, Session};
use recovery::Recovery;

pub(crate) struct Run<'a> {
    pub session: &'a Session,
    pub journal: Arc<Journal>,
    stopper: Stopper,
    loadout: Mutex<Arc<Loadout>>,
    /// What has joined the thread since the last `AgentStart`.
    new_messages: Mutex<Vec<Arc<Message>>>,
}

/// Why turns stopped short of an answer.
pub(crate) enum Setback {
    /// The run may be able to recover from this.
    Model(ModelError),
    Fault(Fault),
}

impl Run<'_> {
    /// Takes turns until there is an answer, starting over after each setback that can be mended.
    async fn drive(&self) -> Result<(), Fault> {
        let mut opening = self.prepare().await;
        let mut recovery = Recovery::new(self);
        loop {
            self.emit(Event::AgentStart).await;
            let ended = self.take_turns(std::mem::take(&mut opening), &mut recovery).await;
            let will_retry = matches!(&ended, Err(Setback::Model(error)) if recovery.will_retry(error));
            let messages = std::mem::take(&mut *self.new_messages.lock());
            self.emit(Event::AgentEnd { messages, will_retry }).await;

            let ended = match ended {
                Ok(()) => Ok(()),
                Err(Setback::Fault(fault)) => return Err(fault),
                Err(Setback::Model(error)) => match recovery.mend(&error).await? {
                    true => continue,
                    false => Err(Fault::from(error)),
                },
            };
            let outcome = if ended.is_ok() { Outcome::Completed } else { Outcome::Error };
            let keep_going = self.at_boundary(BoundaryKind::BeforeSettle, outcome).await;
            if !keep_going && (ended.is_err() || self.journal.close_inbox_if_empty()) {
                return ended;
            }
            recovery.start_afresh();
        }
    }

    /// A turn is one reply and the results of its calls. `opening` follows the run's prompt.
    async fn take_turns(&self, mut opening: Vec<Message>, recovery: &mut Recovery<'_>) -> Result<(), Setback> {
        let mut resumed = self.journal.take_unfinished_step();
        for turn_index in 0.. {
            self.emit(Event::TurnStart { turn_index }).await;
            let (step, failure) = match resumed.take() {
                Some(step) => (step, None),
                None => {
                    self.announce_loadout().await;
                    self.deliver_input(std::mem::take(&mut opening)).await;
                    self.compact_if_full().await?;
                    self.ask_model().await?
                }
            };
            if failure.is_none() {
                recovery.succeeded();
            }
            let (step, terminate) = self.run_calls(step).await?;

            let keep_going = self.end_turn(turn_index, &step).await;
            if self.stopper.is_cancelled() {
                return Err(Fault::cancelled().into());
            }
            if let Some(error) = failure {
                return Err(Setback::Model(error));
            }
            let has_results = !step.results.is_empty() && !terminate;
            if !has_results && !keep_going && self.journal.steering().is_empty() {
                return check_whole(&step);
            }
        }
        Ok(())
    }

    /// Returns whether a plugin asked for another turn.
    async fn end_turn(&self, turn_index: usize, step: &Step) -> bool {
        let outcome = match step.reply.as_assistant().map(|reply| reply.stop_reason) {
            _ if self.stopper.is_cancelled() => Outcome::Aborted,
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
