//! One model request: reserved, streamed, then settled.

use std::sync::Arc;
use std::time::Duration;

use pier_model::{AssistantMessage, Client, Message, ModelError, Reply, Request, StopReason};
use pier_store::Grant;

use super::allowance::Allowance;
use crate::engine::dollars;
use crate::run::Run;
use crate::tokens::Size;
use crate::{Event, Fault, FaultCode, ModelInput};

/// How often a request asks whether others have given their reservations back.
const BUDGET_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The reply is part of the conversation, and is shown as it arrives.
    Thread,
    /// The reply is for Pier itself. It is neither shown nor worth caching a prompt for.
    Internal,
}

impl Run {
    /// The reply is as far as it got. Its stop reason tells if it failed or the run was cancelled.
    pub(crate) async fn request(
        &self,
        input: &ModelInput,
        audience: Audience,
    ) -> Result<(AssistantMessage, Option<ModelError>), Fault> {
        let ModelInput { system, tools, messages } = input;
        let (state, size) = (&self.state, Size::of(system, tools, messages));
        let client = state.models.client().await?;
        let allowance = Allowance::new(client.model(), size, state.engine.policy.budget);
        let (ticket, reserved) = self.reserve(&allowance).await?;
        let session_id = (audience == Audience::Thread).then(|| self.journal.thread_id());
        let (thinking, max_tokens) = (state.models.thinking(), allowance.max_tokens(reserved));
        let request = Request { system, messages, tools, thinking, max_tokens, session_id };

        let mut stream = None;
        let ended = self.stopper().unless_cancelled(self.stream(&client, request, audience, &mut stream)).await;
        let mut reply = stream
            .as_ref()
            .map_or_else(|| AssistantMessage::pending(client.model()), |stream| stream.message().clone());
        reply.thinking_level = Some(thinking);
        let (cost, failure) = match ended {
            Ok(Ok(())) => (allowance.cost_of(&reply), None),
            Ok(Err(mut error)) => {
                state.engine.secrets.redact_in_place(&mut error.message);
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
        client: &Client,
        request: Request<'_>,
        audience: Audience,
        slot: &mut Option<Box<dyn Reply>>,
    ) -> Result<(), ModelError> {
        let stream = slot.insert(client.send(request).await?);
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
        let budget = self.state.engine.policy.budget;
        let over = |code, period: &str, limit, variable: &str| {
            let cause = format!(
                "the {period}'s budget of ${} does not cover another model request ({variable})",
                dollars(limit)
            );
            Err(Fault::new(code, cause))
        };
        while !self.stopper().is_cancelled() {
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
