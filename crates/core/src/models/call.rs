//! A plugin's own request to a model.

use std::sync::Arc;

use pier_model::{Access, AssistantMessage, Extras, HeaderChanges, Message, Model, StreamEvent, ThinkingLevel, Usage};

use super::Audience;
use super::meter::{Asker, Ending, Metered};
use crate::tokens::Size;
use crate::{Control, ModelInput};

pub struct ModelCall {
    pub model: Model,
    pub input: ModelInput,
    pub thinking: ThinkingLevel,
    /// Reasoning included. The model's limit and the budget may lower it.
    pub max_tokens: Option<u64>,
    pub session_id: Option<String>,
    pub access: Access,
    pub extras: Extras,
    /// The request that the plugin is serving, as a provider, by making this one.
    pub within: Option<u32>,
}

pub enum CallUpdate {
    /// The reply, with no content yet.
    Start(Box<AssistantMessage>),
    Change(StreamEvent),
}

impl Control {
    /// Makes one attempt, under the run's budget and request limit. Dropping the future cancels it.
    ///
    /// The error says why nothing was sent. A later failure is in the reply, which is as far as it got.
    pub async fn call_model(
        &self,
        call: ModelCall,
        on_update: impl Fn(CallUpdate) + Send + Sync,
    ) -> Result<AssistantMessage, String> {
        let ModelCall { mut model, mut input, mut thinking, max_tokens, session_id, mut access, mut extras, within } =
            call;
        let run = self.run()?;
        if model.is_virtual() {
            let provider = model.provider.clone();
            (model, thinking) = self.route(&model, thinking, &input, Audience::Internal).await?;
            if model.provider != provider {
                (access.api_key, extras.headers) = (None, HeaderChanges::new());
            }
        }
        if within.is_none() {
            Arc::make_mut(&mut input.messages).iter_mut().for_each(forget_usage);
        }
        let size = Size::of_input(&input, &[]);
        let redacted = |error: &dyn ToString| self.state.engine.secrets.redact(&error.to_string()).into_owned();
        let client = self.registry().client_with(Arc::new(model), access).await.map_err(|error| redacted(&error))?;

        // A task of its own, so that a reservation is settled even if it is granted after this future was dropped.
        let reserving = tokio::spawn(Metered::reserve(run, client, size, max_tokens, Asker::Plugin { within }));
        let mut metered = reserving.await.map_err(|error| error.to_string())?.map_err(|fault| fault.message)?;
        let stream = async {
            let start = metered.send(&input, thinking, session_id.as_deref(), extras).await?;
            on_update(CallUpdate::Start(Box::new(start)));
            while let Some((change, _)) = metered.next().await? {
                on_update(CallUpdate::Change(change));
            }
            Ok(())
        };
        let ending = stream.await.map_or_else(Ending::Failed, |()| Ending::Whole);
        Ok(metered.finish(ending).0)
    }
}

/// A reply's usage tells the size of the context that it came from, which need not be this one.
fn forget_usage(message: &mut Arc<Message>) {
    if let Message::Assistant(reply) = Arc::make_mut(message) {
        reply.usage = Usage::default();
    }
}
