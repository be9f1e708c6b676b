//! The size of the context by Pi's rules, for extensions to show. Budgets and automatic compaction never rely on it.

use pier_model::{Block, Content, Message, Part};
use serde::Serialize;
use serde_json::Value;

use super::{Branch, Entry, EntryBody};

/// Lengths are JavaScript's, in UTF-16 units.
const UNITS_PER_TOKEN: usize = 4;
const IMAGE_UNITS: usize = 4_800;

impl Branch {
    /// The provider's latest count and an estimate of what came since. `None` from a compaction until the next count.
    pub fn gauge(&self) -> Option<u64> {
        let entries = self.entries();
        let is_compaction = |entry: &Entry| matches!(entry.body, EntryBody::Compaction { .. });
        let Some(at) = entries.iter().rposition(|entry| is_compaction(entry) || self.count_in(entry).is_some()) else {
            return Some(self.estimate());
        };
        let (counted, since) = (self.count_in(&entries[at])?, &entries[at + 1..]);
        if since.iter().any(|entry| matches!(entry.body, EntryBody::ContextEdit { .. })) {
            return Some(self.estimate());
        }
        Some(counted + since.iter().map(|entry| of_entry(entry)).sum::<u64>())
    }

    /// What the provider counted, if the entry is a reply that the model still reads.
    fn count_in(&self, entry: &Entry) -> Option<u64> {
        let EntryBody::Message { message } = &entry.body else { return None };
        let count = message.as_assistant()?.usage.context_tokens();
        (count > 0 && self.context().iter().rev().any(|item| item.entry.id == entry.id)).then_some(count)
    }

    /// The prompt and the tools count once the branch has recorded them.
    fn estimate(&self) -> u64 {
        let messages = self.context().iter().map(|item| of_message(&item.message));
        of_message(&Message::System(self.system.as_message())) + messages.sum::<u64>()
    }
}

fn of_entry(entry: &Entry) -> u64 {
    match &entry.body {
        EntryBody::Message { message } => of_message(message),
        EntryBody::CustomMessage { content, .. } => tokens(content_units(content)),
        EntryBody::BranchSummary { summary, .. } => tokens(units(summary)),
        _ => 0,
    }
}

pub(crate) fn of_message(message: &Message) -> u64 {
    tokens(match message {
        Message::System(system) => {
            let sections = system.sections.values().filter_map(Value::as_str).map(units).sum::<usize>();
            let tools = if system.tools_added.is_empty() { 0 } else { json_units(&system.tools_added) };
            content_units(&system.content) + sections + tools
        }
        Message::User(message) => content_units(&message.content),
        Message::Custom(message) => content_units(&message.content),
        Message::Assistant(message) => message.content.iter().map(block_units).sum(),
        Message::ToolResult(message) => message.content.iter().map(part_units).sum(),
        Message::CompactionSummary(message) => units(&message.summary),
        Message::BranchSummary(message) => units(&message.summary),
    })
}

fn tokens(units: usize) -> u64 {
    units.div_ceil(UNITS_PER_TOKEN) as u64
}

fn content_units(content: &Content) -> usize {
    match content {
        Content::Text(text) => units(text),
        Content::Parts(parts) => parts.iter().map(part_units).sum(),
    }
}

fn part_units(part: &Part) -> usize {
    part.as_text().map_or(IMAGE_UNITS, units)
}

fn block_units(block: &Block) -> usize {
    match block {
        Block::Text(text) => units(&text.text),
        Block::Thinking(thinking) => units(&thinking.thinking),
        Block::ToolCall(call) => units(&call.name) + json_units(&call.arguments),
    }
}

fn json_units(value: &impl Serialize) -> usize {
    serde_json::to_string(value).map_or(0, |json| units(&json))
}

fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}
