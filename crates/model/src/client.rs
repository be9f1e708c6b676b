use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use pier_config::Secrets;

use crate::history::{self, Rules};
use crate::wire::Endpoint;
use crate::{Api, AssistantMessage, Block, Credentials, Extras, Model, ModelError, Reply, Request, StreamEvent};

/// In bytes. Gateways answer with whole web pages.
const LONGEST_ERROR: usize = 2000;

/// One model with its key, ready to be asked. Clones share everything.
#[derive(Clone)]
pub struct Client {
    model: Arc<Model>,
    route: Arc<Route>,
    credentials: Arc<Credentials>,
    secrets: Secrets,
}

pub(crate) enum Route {
    Wire(Box<Endpoint>),
    Plugin(Arc<dyn Api>),
}

impl Client {
    pub(crate) fn new(model: Arc<Model>, route: Route, credentials: Credentials, secrets: Secrets) -> Self {
        Self { model, route: Arc::new(route), credentials: Arc::new(credentials), secrets }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// Whether a plugin's own protocol serves the model.
    pub fn is_plugins(&self) -> bool {
        matches!(*self.route, Route::Plugin(_))
    }

    /// Makes one attempt. The messages may be of any role and in any state: they are repaired first.
    /// The thinking level and the token limit are brought within the model's.
    pub async fn send(&self, request: Request<'_>) -> Result<Box<dyn Reply>, ModelError> {
        self.send_with(request, &Extras::default()).await
    }

    pub async fn send_with(&self, request: Request<'_>, extras: &Extras) -> Result<Box<dyn Reply>, ModelError> {
        let model = &self.model;
        let changes = extras.header_changes(model, &self.credentials.headers).await;
        let thinking = model.clamp_thinking(request.thinking);
        let request = Request { thinking, max_tokens: request.max_tokens.min(model.max_tokens), ..request };
        let sent = match &*self.route {
            _ if request.max_tokens == 0 => Err(ModelError::unsent("the request allows no output tokens")),
            Route::Wire(endpoint) => endpoint.send(request, changes, extras).await,
            Route::Plugin(api) => {
                let mut credentials = Credentials::clone(&self.credentials);
                credentials.headers.retain(|name, _| !changes.contains_key(name));
                credentials.headers.extend(changes.into_iter().filter_map(|(name, value)| Some((name, value?))));
                let messages = history::to_messages(&history::repair(request.messages, model, Rules::COMMON));
                api.send(model, &credentials, Request { messages: &messages, ..request }, &extras.origin).await
            }
        };
        let inner = sent.map_err(|error| presentable(error, &self.secrets))?;
        Ok(Box::new(CheckedReply { inner, secrets: self.secrets.clone(), without_repeats: None }))
    }
}

/// Holds every reply, a plugin's too, to two promises: no secret in an error, and no call twice.
struct CheckedReply {
    inner: Box<dyn Reply>,
    secrets: Secrets,
    without_repeats: Option<AssistantMessage>,
}

#[async_trait]
impl Reply for CheckedReply {
    async fn next(&mut self) -> Result<Option<StreamEvent>, ModelError> {
        let event = self.inner.next().await.map_err(|error| presentable(error, &self.secrets))?;
        if event.is_none() {
            self.without_repeats = without_repeats(self.inner.message());
        }
        Ok(event)
    }

    fn message(&self) -> &AssistantMessage {
        self.without_repeats.as_ref().unwrap_or_else(|| self.inner.message())
    }
}

/// `None` if the message repeats no call.
fn without_repeats(message: &AssistantMessage) -> Option<AssistantMessage> {
    let mut ids = HashSet::new();
    message.tool_calls().find(|call| !ids.insert(history::provider_id(&call.id)))?;
    let blocks = &message.content;
    let is_repeat = |index: &usize| {
        let Block::ToolCall(call) = &blocks[*index] else { return false };
        blocks[..*index].iter().any(|earlier| matches!(earlier, Block::ToolCall(earlier) if call.repeats(earlier)))
    };
    (0..blocks.len()).find(is_repeat)?;
    let content = (0..blocks.len()).filter(|index| !is_repeat(index)).map(|index| blocks[index].clone()).collect();
    Some(AssistantMessage { content, ..message.clone() })
}

fn presentable(mut error: ModelError, secrets: &Secrets) -> ModelError {
    secrets.redact_in_place(&mut error.message);
    if error.message.len() > LONGEST_ERROR {
        error.message.truncate(error.message.floor_char_boundary(LONGEST_ERROR));
        error.message.push('…');
    }
    error
}
