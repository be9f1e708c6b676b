//! A provider whose protocol is an extension's `streamSimple`.

use std::sync::Arc;

use async_trait::async_trait;
use pier_model::{
    Api, AssistantMessage, Block, Credentials, Model, ModelError, Origin, Prices, Reply, Request, StopReason,
    StreamEvent, Text, Thinking, ThinkingLevel, ToolCall,
};
use serde_json::json;

use crate::guest::{Call, CallError, Payload, Step};
use crate::history;
use crate::thread::Thread;

pub struct GuestProvider {
    pub thread: Arc<Thread>,
    pub name: String,
    /// How errors name it.
    pub subject: String,
}

pub struct GuestApi(pub Arc<GuestProvider>);

impl GuestProvider {
    async fn request(
        &self,
        model: &Model,
        credentials: &Credentials,
        request: Request<'_>,
        origin: &Origin,
    ) -> Result<Call, CallError> {
        let base_url = credentials.base_url.as_ref().unwrap_or(&model.base_url).clone();
        let model = Model { base_url, ..model.clone() };
        // Pi's agent gives no limit, and a provider may then choose one below the model's.
        let is_limited = request.max_tokens < model.max_tokens || origin.caller.is_some();
        let mut options = json!({
            "apiKey": credentials.api_key,
            "headers": credentials.headers,
            "maxTokens": is_limited.then_some(request.max_tokens),
            "reasoning": Some(request.thinking).filter(|level| *level != ThinkingLevel::Off),
            "sessionId": request.session_id,
        });
        if let Some(options) = options.as_object_mut() {
            options.retain(|_, value| !value.is_null());
        }
        let seat = self.thread.seat_for_models().await?;
        let messages = history::with_system_message(request.system, request.tools, request.messages);
        seat.provider_history.update(messages, |messages| {
            let request = json!({ "model": model, "messages": messages, "options": options, "origin": origin });
            seat.request("stream", request)
        })
    }

    fn error(&self, error: &CallError) -> ModelError {
        ModelError::from_message(self.thread.describe(&self.subject, error))
    }
}

#[async_trait]
impl Api for GuestApi {
    async fn send(
        &self,
        model: &Model,
        credentials: &Credentials,
        request: Request<'_>,
        origin: &Origin,
    ) -> Result<Box<dyn Reply>, ModelError> {
        let call = self.0.request(model, credentials, request, origin).await.map_err(|error| self.0.error(&error))?;
        Ok(Box::new(GuestReply {
            api: self.0.clone(),
            call: Some(call),
            message: AssistantMessage::pending(model),
            prices: model.cost.clone(),
        }))
    }
}

struct GuestReply {
    api: Arc<GuestProvider>,
    /// `None` once the reply has ended.
    call: Option<Call>,
    message: AssistantMessage,
    prices: Prices,
}

#[async_trait]
impl Reply for GuestReply {
    async fn next(&mut self) -> Result<Option<StreamEvent>, ModelError> {
        let next = self.advance().await;
        if !matches!(next, Ok(Some(_))) {
            self.call = None;
        }
        next.map_err(|error| self.api.error(&error))
    }

    fn message(&self) -> &AssistantMessage {
        &self.message
    }
}

impl GuestReply {
    async fn advance(&mut self) -> Result<Option<StreamEvent>, CallError> {
        let Some(call) = &mut self.call else { return Ok(None) };
        match call.next_within(self.api.thread.time_limit()).await? {
            Step::Progress(change) => {
                let change = change.parse()?;
                apply(&mut self.message.content, &change);
                Ok(Some(change))
            }
            Step::Done(message) => self.finish(&message).map(|()| None),
        }
    }

    /// The provider's last message stands, whatever its deltas said. It stays a message of the model that was asked.
    fn finish(&mut self, message: &Payload) -> Result<(), CallError> {
        let AssistantMessage { api, provider, model, timestamp, .. } = self.message.clone();
        self.message = AssistantMessage { api, provider, model, timestamp, ..message.parse()? };
        // Budgets must see the cost even if the provider did not work it out.
        if self.message.usage.cost.total == 0.0 {
            self.message.usage = self.message.usage.priced(&self.prices);
        }
        if !self.message.is_broken() {
            return Ok(());
        }
        // The error carries these words on, without secrets.
        let error = self.message.error_message.take();
        let what = if self.message.stop_reason == StopReason::Aborted { "aborted the request" } else { "failed" };
        Err(CallError::Thrown(error.unwrap_or_else(|| format!("Provider \"{}\" {what}", self.api.name))))
    }
}

/// Keeps what has arrived, for a reply that is cut short. A change that fits no block is left to the last message.
fn apply(blocks: &mut Vec<Block>, change: &StreamEvent) {
    let (index, block) = match change {
        StreamEvent::TextStart { content_index } => (*content_index, Block::Text(Text::default())),
        StreamEvent::ThinkingStart { content_index } => (*content_index, Block::Thinking(Thinking::default())),
        StreamEvent::ToolcallStart { content_index, id, tool_name } => {
            let call = ToolCall { id: id.clone(), name: tool_name.clone(), ..ToolCall::default() };
            (*content_index, Block::ToolCall(call))
        }
        StreamEvent::ToolcallEnd { content_index, tool_call } => (*content_index, Block::ToolCall(tool_call.clone())),
        StreamEvent::TextDelta { content_index, delta } | StreamEvent::ThinkingDelta { content_index, delta } => {
            if let Some(Block::Text(Text { text, .. }) | Block::Thinking(Thinking { thinking: text, .. })) =
                blocks.get_mut(*content_index)
            {
                text.push_str(delta);
            }
            return;
        }
        StreamEvent::ToolcallDelta { .. } | StreamEvent::TextEnd { .. } | StreamEvent::ThinkingEnd { .. } => return,
    };
    if index == blocks.len() {
        blocks.push(block);
    } else if let Some(known) = blocks.get_mut(index) {
        *known = block;
    }
}
