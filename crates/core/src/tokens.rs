//! Token counts: the provider's own where it has reported them, and estimates for the rest.

use std::sync::Arc;

use pier_model::{Block, Content, Message, Part, Tool};
use serde_json::{Map, Value};

use crate::ModelInput;
use crate::history::ContextItem;

/// Low for English and about right for code and for other scripts, so estimates err on the large side.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;
const IMAGE_TOKENS: u64 = 1_600;
/// The role and the markers around a message.
const FRAMING_TOKENS: u64 = 4;

/// A message and its estimate.
type Counted<'a> = (&'a Message, u64);

/// The size of a model request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    likely: u64,
    at_most: u64,
}

impl Size {
    pub fn of_context(system: &str, tools: &[Arc<Tool>], context: &[ContextItem]) -> Self {
        Self::of(system, tools, context.iter().map(|item| (&*item.message, item.tokens)))
    }

    /// A message that still has its place in `context` is not read again.
    pub fn of_input(input: &ModelInput, context: &[ContextItem]) -> Self {
        let messages = input.messages.iter().enumerate().map(|(at, message)| {
            let known = context.get(at).filter(|item| Arc::ptr_eq(&item.message, message));
            (&**message, known.map_or_else(|| of_message(message), |item| item.tokens))
        });
        Self::of(&input.system, &input.tools, messages)
    }

    fn of<'a>(
        system: &str,
        tools: &[Arc<Tool>],
        messages: impl DoubleEndedIterator<Item = Counted<'a>> + Clone,
    ) -> Self {
        let tools = tools.iter().map(|tool| tool.name.len() + tool.description.len() + json_len(&tool.parameters));
        let of_messages = messages.clone().map(|(_, tokens)| tokens).sum::<u64>();
        let whole = of_bytes(system.len() + tools.sum::<usize>()) + of_messages;
        // A count far below the estimate was taken before the prompt, the tools or a hook's additions grew.
        if let Some((measured, since)) = latest_measurement(messages)
            && whole / 2 <= measured + since
        {
            return Self { likely: measured + since, at_most: whole.max(measured + since * BYTES_PER_TOKEN) };
        }
        Self { likely: whole, at_most: whole * BYTES_PER_TOKEN }
    }

    pub fn likely(self) -> u64 {
        self.likely
    }

    /// What budgets reserve for. Text that no provider has counted is taken at a token a byte, which none exceeds.
    pub fn at_most(self) -> u64 {
        self.at_most
    }
}

/// The latest count of the context by a provider, and the estimate of the messages since.
fn latest_measurement<'a>(messages: impl DoubleEndedIterator<Item = Counted<'a>> + Clone) -> Option<(u64, u64)> {
    // What was counted before a compaction includes messages that are gone.
    let compacted_at = match messages.clone().next()?.0 {
        Message::CompactionSummary(summary) => summary.timestamp,
        _ => i64::MIN,
    };
    let mut since = 0;
    for (message, tokens) in messages.rev() {
        let reply = message.as_assistant().filter(|reply| reply.timestamp > compacted_at);
        match reply.map_or(0, |reply| reply.usage.context_tokens()) {
            0 => since += tokens,
            measured => return Some((measured, since)),
        }
    }
    None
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
