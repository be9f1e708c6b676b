//! A request, its streamed reply, and the protocol that a plugin may bring.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AssistantMessage, Message, Model, ModelError, Origin, ThinkingLevel, ToolCall};

/// A tool as the model sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Arc<Message>],
    pub tools: &'a [Arc<Tool>],
    pub thinking: ThinkingLevel,
    /// The most tokens that the reply may have, reasoning included. Budgets rely on this bound.
    pub max_tokens: u64,
    /// Groups requests that share a prefix, for prompt caching. `None` asks for no caching.
    pub session_id: Option<&'a str>,
}

/// The resolved key and headers for one model.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credentials {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// In place of the model's, where a login comes with its own address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
}

/// A plugin's own way to reach its models.
#[async_trait]
pub trait Api: Send + Sync {
    /// Sends one request, once. Its history has been repaired, and holds only user, assistant and
    /// tool-result messages. Dropping the future or the reply cancels the request.
    async fn send(
        &self,
        model: &Model,
        credentials: &Credentials,
        request: Request<'_>,
        origin: &Origin,
    ) -> Result<Box<dyn Reply>, ModelError>;
}

/// A reply that is still arriving.
#[async_trait]
pub trait Reply: Send {
    /// The next change to the message, or `None` once it is whole and has its stop reason, usage and cost.
    async fn next(&mut self) -> Result<Option<StreamEvent>, ModelError>;

    /// The message so far. It may be ahead of the events.
    fn message(&self) -> &AssistantMessage;
}

/// A change to one block of a reply. The JSON is the `assistantMessageEvent` of Pi's JSON mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum StreamEvent {
    TextStart {
        content_index: usize,
    },
    TextDelta {
        content_index: usize,
        delta: String,
    },
    TextEnd {
        content_index: usize,
        content: String,
    },
    ThinkingStart {
        content_index: usize,
    },
    ThinkingDelta {
        content_index: usize,
        delta: String,
    },
    ThinkingEnd {
        content_index: usize,
        content: String,
    },
    ToolcallStart {
        content_index: usize,
        id: String,
        tool_name: String,
    },
    ToolcallDelta {
        content_index: usize,
        delta: String,
    },
    ToolcallEnd {
        content_index: usize,
        #[serde(serialize_with = "as_block")]
        tool_call: ToolCall,
    },
}

fn as_block<S: serde::Serializer>(call: &ToolCall, serializer: S) -> Result<S::Ok, S::Error> {
    crate::Block::ToolCall(call.clone()).serialize(serializer)
}
