//! Token counts: the provider's own where it has reported them, and estimates for the rest.

use std::sync::Arc;

use pier_model::{Block, Content, Message, Part, Tool};
use serde_json::{Map, Value};

/// Low for English and about right for code and for other scripts, so estimates err on the large side.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;
const IMAGE_TOKENS: u64 = 1_600;
/// The role and the markers around a message.
const FRAMING_TOKENS: u64 = 4;

/// The size of a model request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    measured: u64,
    estimated: u64,
}

impl Size {
    pub fn of(system: &str, tools: &[Arc<Tool>], messages: &[Arc<Message>]) -> Self {
        // What was measured before a compaction counted messages that are gone.
        let compacted_at = match messages.first().map(Arc::as_ref) {
            Some(Message::CompactionSummary(summary)) => summary.timestamp,
            _ => i64::MIN,
        };
        let mut estimated = 0;
        for message in messages.iter().rev() {
            let reply = message.as_assistant().filter(|reply| reply.timestamp > compacted_at);
            match reply.map(|reply| reply.usage.context_tokens()) {
                Some(measured @ 1..) => return Self { measured, estimated },
                _ => estimated += of_message(message),
            }
        }
        let tools = tools.iter().map(|tool| tool.name.len() + tool.description.len() + json_len(&tool.parameters));
        Self { measured: 0, estimated: estimated + of_bytes(system.len() + tools.sum::<usize>()) }
    }

    pub fn likely(self) -> u64 {
        self.measured + self.estimated
    }

    /// What budgets reserve for: no tokenizer makes more than a token of each byte.
    pub fn at_most(self) -> u64 {
        self.measured + self.estimated * BYTES_PER_TOKEN
    }
}

pub(crate) fn of_message(message: &Message) -> u64 {
    let of_content = |content: &Content| match content {
        Content::Text(text) => of_bytes(text.len()),
        Content::Parts(parts) => of_parts(parts),
    };
    FRAMING_TOKENS
        + match message {
            Message::System(_) => 0,
            Message::User(message) => of_content(&message.content),
            Message::Custom(message) => of_content(&message.content),
            Message::Assistant(message) => of_blocks(&message.content),
            Message::ToolResult(message) => of_parts(&message.content),
            Message::CompactionSummary(message) => of_bytes(message.summary.len()),
            Message::BranchSummary(message) => of_bytes(message.summary.len()),
        }
}

pub(crate) fn of_blocks(blocks: &[Block]) -> u64 {
    let bytes = blocks.iter().map(|block| match block {
        Block::Text(text) => text.text.len(),
        Block::Thinking(thinking) => thinking.thinking.len(),
        Block::ToolCall(call) => call.name.len() + fields_len(&call.arguments),
    });
    of_bytes(bytes.sum())
}

fn of_parts(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.as_text().map_or(IMAGE_TOKENS, |text| of_bytes(text.len()))).sum()
}

fn of_bytes(bytes: usize) -> u64 {
    (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

/// Roughly the length of the value as JSON.
fn json_len(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| json_len(item) + 1).sum(),
        Value::Object(fields) => fields_len(fields),
        _ => 5,
    }
}

fn fields_len(fields: &Map<String, Value>) -> usize {
    fields.iter().map(|(name, value)| name.len() + 4 + json_len(value)).sum()
}
