//! Pier's own requests, for the conversation and for its summaries.

use std::sync::Arc;

use pier_model::{
    AssistantMessage, Client, Extras, Message, ModelError, ModelErrorKind, RequestHooks, StopReason, ThinkingLevel,
};

use super::allowance::LEAST_OUTPUT;
use super::meter::{Asker, Ending, Metered};
use super::plugins;
use crate::run::Run;
use crate::tokens::Size;
use crate::{Control, Event, Fault, ModelInput};

/// How providers name the reply's token limit when they count it against the window.
const WORDS_FOR_THE_LIMIT: [&str; 5] =
    ["max_tokens", "max_completion_tokens", "the completion", "max_new_tokens", "output tokens"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The reply is part of the conversation, and is shown as it arrives.
    Thread,
    /// The reply is for Pier itself. It is neither shown nor worth caching a prompt for.
    Internal,
}

type Outcome = (AssistantMessage, Option<ModelError>);

impl Run {
    /// The reply is as far as it got. Its stop reason tells if it failed or the run was cancelled.
    pub(crate) async fn request(&self, input: &ModelInput, audience: Audience) -> Result<Outcome, Fault> {
        let models = &self.state.models;
        let (registry, model) = models.chosen()?;
        let outcome = if model.is_virtual() {
            Box::pin(self.request_routed(input, audience)).await?
        } else {
            let client = self.stopper().unless_cancelled(models.client_of(&registry, model)).await??;
            self.request_of(client, models.thinking(), input, audience).await?
        };
        if audience == Audience::Thread {
            models.current.lock().failed = outcome.1.is_some().then(|| Box::new(outcome.0.clone()));
        }
        Ok(outcome)
    }

    async fn request_routed(&self, input: &ModelInput, audience: Audience) -> Result<Outcome, Fault> {
        let (control, models) = (Control::new(self.state.clone()), &self.state.models);
        let (registry, selected) = models.chosen()?;
        let routing = control.route(&selected, models.thinking(), input, audience);
        let (model, thinking) = match self.stopper().unless_cancelled(routing).await? {
            Ok(route) => route,
            Err(cause) => {
                let error = ModelError::unsent(self.state.engine.secrets.redact(&cause));
                let (stop_reason, error_message) = (StopReason::Error, Some(error.message.clone()));
                let reply = AssistantMessage { stop_reason, error_message, ..AssistantMessage::pending(&selected) };
                self.show_start(reply.clone(), audience).await;
                return Ok((reply, Some(error)));
            }
        };
        let mut shortened = None;
        if audience == Audience::Thread {
            models.current.lock().routed_window = Some(model.context_window);
            let leaf = self.state.history().branch.leaf_id();
            self.compact_boxed().await?;
            if leaf != self.state.history().branch.leaf_id() {
                shortened = Some(self.model_input().await);
            }
        }
        let client = self.stopper().unless_cancelled(models.client_of(&registry, Arc::new(model))).await??;
        self.request_of(client, thinking, shortened.as_ref().unwrap_or(input), audience).await
    }

    /// Compaction makes requests in its turn, so its future needs a type that does not depend on theirs.
    fn compact_boxed(&self) -> futures_util::future::BoxFuture<'_, Result<(), Fault>> {
        Box::pin(self.compact_if_full())
    }

    /// A server whose window is smaller than declared may refuse the token limit alone. Compaction would not help.
    async fn request_of(
        &self,
        client: Client,
        thinking: ThinkingLevel,
        input: &ModelInput,
        audience: Audience,
    ) -> Result<Outcome, Fault> {
        let run = self.state.run().ok_or_else(Fault::cancelled)?;
        let (current, name) = (&self.state.models.current, client.model().full_name());
        let size = Size::of_input(input, self.state.history().branch.context());
        let mut limit = current.lock().output_limit.as_ref().filter(|(of, _)| *of == name).map(|(_, limit)| *limit);
        loop {
            let asker = Asker::Agent(self.stopper());
            let mut metered = Metered::reserve(run.clone(), client.clone(), size, limit, asker).await?;
            let ending =
                match self.stopper().unless_cancelled(self.stream(&mut metered, input, thinking, audience)).await {
                    Ok(ended) => ended.map_or_else(Ending::Failed, |()| Ending::Whole),
                    Err(fault) => Ending::Cancelled(fault),
                };
            let (has_begun, max_tokens) = (metered.has_begun(), metered.max_tokens());
            let (reply, mut failure) = metered.finish(ending);
            match &mut failure {
                None if has_begun => current.lock().output_limit = limit.map(|limit| (name.clone(), limit)),
                Some(error) if error.kind == ModelErrorKind::ContextOverflow => {
                    if !has_begun && blames_the_limit(error, max_tokens, size) {
                        limit = Some(max_tokens / 2);
                        continue;
                    }
                    error.message += &format!(" (check contextWindow and maxTokens for {name} in models.json)");
                }
                _ => {}
            }
            if !has_begun {
                Box::pin(self.show_start(reply.clone(), audience)).await;
            }
            return Ok((reply, failure));
        }
    }

    async fn stream(
        &self,
        metered: &mut Metered,
        input: &ModelInput,
        thinking: ThinkingLevel,
        audience: Audience,
    ) -> Result<(), ModelError> {
        let is_turn = audience == Audience::Thread;
        let hooks = plugins(&self.state.instances()).iter().filter_map(|plugin| plugin.hook(is_turn)).collect();
        let memo = is_turn.then(|| self.state.models.memo.clone());
        let extras = Extras { hooks: RequestHooks(hooks), memo, ..Extras::default() };
        let session = self.state.history().session_uuid();
        let cache_key = session.as_deref().unwrap_or(self.journal.thread_id());
        let start = metered.send(input, thinking, is_turn.then_some(cache_key), extras).await?;
        self.show_start(start, audience).await;
        while let Some((assistant_message_event, usage)) = metered.next().await? {
            if is_turn {
                self.emit(Event::MessageUpdate { usage, assistant_message_event }).await;
            }
        }
        Ok(())
    }

    async fn show_start(&self, reply: AssistantMessage, audience: Audience) {
        if audience == Audience::Thread {
            self.emit(Event::MessageStart { message: Arc::new(Message::Assistant(reply)) }).await;
        }
    }
}

/// Whether the error speaks of the token limit, and that is at least a quarter of the request and can be halved.
fn blames_the_limit(error: &ModelError, max_tokens: u64, size: Size) -> bool {
    let says = |words: &str| error.message.contains(words);
    max_tokens >= 2 * LEAST_OUTPUT
        && 3 * max_tokens >= size.likely()
        && (says(&max_tokens.to_string()) || WORDS_FOR_THE_LIMIT.into_iter().any(says))
}
