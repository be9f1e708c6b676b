//! The path from a tree's root to its leaf.

use std::collections::HashSet;
use std::sync::Arc;

use pier_model::{AssistantMessage, Message, Model, ThinkingLevel, ToolCall};

use super::context::{Context, ContextItem};
use super::system::SystemState;
use super::{Entry, EntryBody, Replacement};

#[derive(Clone, Default)]
pub(crate) struct Branch {
    entries: Vec<Arc<Entry>>,
    context: Context,
    pub system: SystemState,
    model: Option<(String, String)>,
    thinking: Option<ThinkingLevel>,
    /// The place in the thread of the latest reply.
    reply_seq: u32,
}

/// The latest reply, when nothing but results of its calls has come after it.
pub(crate) struct Step {
    /// The reply's place in the thread, which keys its calls in the ledger.
    pub seq: u32,
    pub entry_id: String,
    pub reply: Arc<Message>,
    pub results: Vec<Arc<Message>>,
    pub result_ids: Vec<String>,
}

impl Step {
    pub fn has_open_calls(&self) -> bool {
        self.calls().count() > self.results.len()
    }

    /// The calls that need results. Those of a broken reply need none.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.reply.as_assistant().filter(|reply| !reply.is_broken()).into_iter().flat_map(|reply| reply.tool_calls())
    }
}

impl Branch {
    pub fn of(entries: Vec<Arc<Entry>>, seq: u32) -> Self {
        let mut branch = Self::default();
        entries.into_iter().for_each(|entry| branch.push(entry, seq));
        branch
    }

    pub(super) fn push(&mut self, entry: Arc<Entry>, seq: u32) {
        match &entry.body {
            EntryBody::ModelChange { provider, model_id } => self.model = Some((provider.clone(), model_id.clone())),
            EntryBody::ThinkingLevelChange { thinking_level } => self.thinking = Some(*thinking_level),
            EntryBody::Message { message } if let Message::System(change) = message.as_ref() => {
                self.system.apply(change)
            }
            body => {
                if matches!(body, EntryBody::Message { message } if message.as_assistant().is_some()) {
                    self.reply_seq = seq;
                }
                self.context.apply(&entry, &self.entries);
            }
        }
        self.entries.push(entry);
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn leaf_id(&self) -> Option<String> {
        self.entries.last().map(|leaf| leaf.id.clone())
    }

    /// What the model reads.
    pub fn context(&self) -> &[ContextItem] {
        self.context.items()
    }

    pub fn messages(&self) -> Arc<Vec<Arc<Message>>> {
        self.context.messages()
    }

    pub(super) fn check_edit(&self, target_id: &str, replacement: Option<&Replacement>) -> Result<(), String> {
        self.context.check_edit(target_id, replacement)
    }

    /// The names of the tools that the model was offered at any point. `None` before its first request.
    pub fn tools_ever_offered(&self) -> Option<HashSet<String>> {
        let changes = self.entries.iter().filter_map(|entry| match &entry.body {
            EntryBody::Message { message } if let Message::System(change) = message.as_ref() => Some(change),
            _ => None,
        });
        let mut changes = changes.peekable();
        changes.peek()?;
        Some(changes.flat_map(|change| &change.tools_added).map(|tool| tool.name.clone()).collect())
    }

    /// The entries that record a move to this model and level.
    pub fn selection_changes(&self, model: &Model, thinking_level: ThinkingLevel) -> Vec<EntryBody> {
        let (provider, model_id) = (model.provider.clone(), model.id.clone());
        let same_model = self.model.as_ref().is_some_and(|known| known.0 == provider && known.1 == model_id);
        let model = (!same_model).then_some(EntryBody::ModelChange { provider, model_id });
        let level =
            (self.thinking != Some(thinking_level)).then_some(EntryBody::ThinkingLevelChange { thinking_level });
        model.into_iter().chain(level).collect()
    }

    pub fn latest_step(&self) -> Option<Step> {
        let (mut results, mut result_ids) = (Vec::new(), Vec::new());
        for entry in self.entries.iter().rev() {
            match &entry.body {
                EntryBody::Message { message } if matches!(**message, Message::ToolResult(_)) => {
                    results.push(message.clone());
                    result_ids.push(entry.id.clone());
                }
                EntryBody::Message { message } if matches!(**message, Message::Assistant(_)) => {
                    results.reverse();
                    result_ids.reverse();
                    let (seq, entry_id, reply) = (self.reply_seq, entry.id.clone(), message.clone());
                    return Some(Step { seq, entry_id, reply, results, result_ids });
                }
                EntryBody::Message { .. } | EntryBody::CustomMessage { .. } | EntryBody::BranchSummary { .. } => {
                    return None;
                }
                _ => {}
            }
        }
        None
    }

    /// The text of the latest reply.
    pub fn answer(&self) -> String {
        self.replies_latest_first().next().map(AssistantMessage::text).unwrap_or_default()
    }

    /// How many of the latest replies are the same error.
    pub fn refusals_in_a_row(&self) -> usize {
        let latest = self.replies_latest_first().next().and_then(|reply| reply.error_message.as_ref());
        self.replies_latest_first()
            .take_while(|reply| latest.is_some() && reply.error_message.as_ref() == latest)
            .count()
    }

    fn replies_latest_first(&self) -> impl Iterator<Item = &AssistantMessage> {
        self.entries.iter().rev().filter_map(|entry| match &entry.body {
            EntryBody::Message { message } => message.as_assistant(),
            _ => None,
        })
    }

    /// Whether a model could reply now: the context ends in something other than its own words.
    pub fn awaits_reply(&self) -> bool {
        self.context().last().is_some_and(|item| item.message.as_assistant().is_none())
    }
}
