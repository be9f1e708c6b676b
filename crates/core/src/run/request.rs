//! One model request: reserved, streamed, then settled.

use std::sync::Arc;
use std::time::Duration;

use pier_model::{AssistantMessage, Message, ModelError, Reply, Request, StopReason};
use pier_store::{Durability, Grant};

use super::Run;
use super::allowance::Allowance;
use crate::engine::dollars;
use crate::history::Step;
use crate::tokens::Size;
use crate::{EntryBody, Event, Fault, FaultCode, ModelInput};

/// How often a request asks whether others have given their reservations back.
const BUDGET_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The reply is part of the conversation, and is shown as it arrives.
    Thread,
    /// The reply is for Pier itself. It is neither shown nor worth caching a prompt for.
    Internal,
}

impl Run<'_> {
    /// Adds the model's next reply to the thread. A reply that failed is added too, and comes with its error.
    pub(super) async fn ask_model(&self) -> Result<(Step, Option<ModelError>), Fault> {
        let (reply, mut failure) = self.request(&self.model_input().await, Audience::Thread).await?;
        let reported = reply.error_message.clone();
        let reply = self.finish_message(Arc::new(Message::Assistant(reply))).await;
        // A provider's extension may reword an error here so that it is recognised, say as an overflow.
        if let Some(reworded) = reply.as_assistant().filter(|reply| reply.error_message != reported) {
            let is_error = reworded.stop_reason == StopReason::Error;
            failure = reworded.error_message.clone().filter(|_| is_error).map(ModelError::from_message);
        }

        let seq = self.session.state.history().next_seq();
        let entry_id = self.journal.append(EntryBody::of_message(reply.clone())).id.clone();
        if failure.is_none() {
            self.journal.note_progress();
        }
        self.journal.commit(Durability::Written).await?;
        self.end_message(reply.clone()).await;
        Ok((Step { seq, entry_id, reply, results: Vec::new(), result_ids: Vec::new() }, failure))
    }

    /// The reply is as far as it got. Its stop reason tells if it failed or the run was cancelled.
    pub async fn request(
        &self,
        input: &ModelInput,
        audience: Audience,
    ) -> Result<(AssistantMessage, Option<ModelError>), Fault> {
        let ModelInput { system, tools, messages } = input;
        let (session, size) = (self.session, Size::of(system, tools, messages));
        let allowance = Allowance::new(session.model(), size, session.engine.policy.budget);
        let (ticket, reserved) = self.reserve(&allowance).await?;
        let session_id = (audience == Audience::Thread).then(|| self.journal.thread_id());
        let (thinking, max_tokens) = (session.thinking, allowance.max_tokens(reserved));
        let request = Request { system, messages, tools, thinking, max_tokens, session_id };

        let mut stream = None;
        let ended = self.stopper.unless_cancelled(self.stream(request, audience, &mut stream)).await;
        let mut reply = stream
            .as_ref()
            .map_or_else(|| AssistantMessage::pending(session.model()), |stream| stream.message().clone());
        reply.thinking_level = Some(thinking);
        let (cost, failure) = match ended {
            Ok(Ok(())) => (allowance.cost_of(&reply), None),
            Ok(Err(mut error)) => {
                session.engine.secrets.redact_in_place(&mut error.message);
                (reply.stop_reason, reply.error_message) = (StopReason::Error, Some(error.message.clone()));
                (if error.may_be_billed { reserved } else { 0 }, Some(error))
            }
            Err(cancelled) => {
                (reply.stop_reason, reply.error_message) = (StopReason::Aborted, Some(cancelled.message));
                (reserved, None)
            }
        };
        self.journal.settle(ticket, cost, reply.usage);
        if stream.is_none() && audience == Audience::Thread {
            self.emit(Event::MessageStart { message: Arc::new(Message::Assistant(reply.clone())) }).await;
        }
        Ok((reply, failure))
    }

    /// Leaves the reply in `slot`, so that what has arrived outlives a cancellation.
    async fn stream(
        &self,
        request: Request<'_>,
        audience: Audience,
        slot: &mut Option<Box<dyn Reply>>,
    ) -> Result<(), ModelError> {
        let stream = slot.insert(self.session.client.send(request).await?);
        if audience == Audience::Thread {
            let message = AssistantMessage { content: Vec::new(), ..stream.message().clone() };
            self.emit(Event::MessageStart { message: Arc::new(Message::Assistant(message)) }).await;
        }
        while let Some(assistant_message_event) = stream.next().await? {
            if audience == Audience::Thread {
                self.emit(Event::MessageUpdate { usage: stream.message().usage, assistant_message_event }).await;
            }
        }
        Ok(())
    }

    async fn reserve(&self, allowance: &Allowance<'_>) -> Result<(u32, pier_store::Micros), Fault> {
        let budget = self.session.engine.policy.budget;
        let over = |code, period: &str, limit, variable: &str| {
            let cause = format!(
                "the {period}'s budget of ${} does not cover another model request ({variable})",
                dollars(limit)
            );
            Err(Fault::new(code, cause))
        };
        while !self.stopper.is_cancelled() {
            match self.journal.reserve(allowance.reservation()).await? {
                Grant::Reserved { request, amount } => return Ok((request, amount)),
                Grant::Wait => tokio::time::sleep(BUDGET_POLL).await,
                Grant::OverRunBudget => {
                    return over(FaultCode::RunBudgetExceeded, "run", budget.per_run, "PIER_RUN_BUDGET_USD");
                }
                Grant::OverMonthBudget => {
                    let limit = budget.per_month.unwrap_or_default();
                    return over(FaultCode::MonthBudgetExceeded, "month", limit, "PIER_MONTH_BUDGET_USD");
                }
                Grant::TooManyRequests => {
                    let cause =
                        format!("the run has made {} model requests (PIER_RUN_REQUESTS)", budget.requests_per_run);
                    return Err(Fault::new(FaultCode::RequestLimitReached, cause));
                }
            }
        }
        Err(Fault::cancelled())
    }
}
