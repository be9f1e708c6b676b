//! A thread's entries, and what follows from them. Nothing here touches storage.

mod context;
mod entry;
mod system;

use std::sync::Arc;

use jiff::Timestamp;
use pier_model::{Message, Model, ThinkingLevel};

pub(crate) use context::ContextItem;
pub use entry::{Entry, EntryBody, Replacement};

use crate::{EntryDraft, tokens};
use context::Context;
use system::SystemState;

#[derive(Clone, Default)]
pub(crate) struct History {
    entries: Vec<Arc<Entry>>,
    context: Context,
    pub system: SystemState,
    model: Option<(String, String)>,
    thinking: Option<ThinkingLevel>,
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
    pub fn calls(&self) -> impl Iterator<Item = &pier_model::ToolCall> {
        self.reply.as_assistant().filter(|reply| !reply.is_broken()).into_iter().flat_map(|reply| reply.tool_calls())
    }
}

impl History {
    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn next_seq(&self) -> u32 {
        self.entries.len() as u32
    }

    /// What the model reads.
    pub fn context(&self) -> &[ContextItem] {
        self.context.items()
    }

    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.context().iter().map(|item| item.message.clone()).collect()
    }

    /// Adds a new entry.
    pub fn append(&mut self, body: EntryBody) -> Arc<Entry> {
        let parent_id = self.entries.last().map(|parent| parent.id.clone());
        let entry = Arc::new(Entry { body, id: self.next_id(), parent_id, timestamp: now() });
        self.push(entry.clone());
        entry
    }

    /// Adds a stored entry.
    pub fn push(&mut self, entry: Arc<Entry>) {
        match &entry.body {
            EntryBody::ModelChange { provider, model_id } => self.model = Some((provider.clone(), model_id.clone())),
            EntryBody::ThinkingLevelChange { thinking_level } => self.thinking = Some(*thinking_level),
            EntryBody::Message { message } if let Message::System(change) = message.as_ref() => {
                self.system.apply(change)
            }
            _ => self.context.apply(&entry, &self.entries),
        }
        self.entries.push(entry);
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
        for (seq, entry) in self.entries.iter().enumerate().rev() {
            match &entry.body {
                EntryBody::Message { message } if matches!(**message, Message::ToolResult(_)) => {
                    results.push(message.clone());
                    result_ids.push(entry.id.clone());
                }
                EntryBody::Message { message } if matches!(**message, Message::Assistant(_)) => {
                    results.reverse();
                    result_ids.reverse();
                    let (seq, entry_id, reply) = (seq as u32, entry.id.clone(), message.clone());
                    return Some(Step { seq, entry_id, reply, results, result_ids });
                }
                EntryBody::Message { .. } | EntryBody::CustomMessage { .. } => return None,
                _ => {}
            }
        }
        None
    }

    /// Whether a model could reply now: the context ends in something other than its own words.
    pub fn awaits_reply(&self) -> bool {
        self.context().last().is_some_and(|item| item.message.as_assistant().is_none())
    }

    /// The history as it would be with a plugin's entries, or why it cannot have them.
    pub fn with_drafts(&self, drafts: &[EntryDraft]) -> Result<Self, String> {
        let mut preview = self.clone();
        for draft in drafts {
            let body = preview.accept(draft.clone())?;
            preview.append(body);
        }
        Ok(preview)
    }

    fn accept(&self, draft: EntryDraft) -> Result<EntryBody, String> {
        Ok(match draft {
            EntryDraft::Custom { custom_type, data } => EntryBody::Custom { custom_type, data },
            EntryDraft::CustomMessage(message) => EntryBody::of_message(Arc::new(Message::Custom(message))),
            EntryDraft::ContextEdit { target_id, replacement } => {
                self.context.check_edit(&target_id, replacement.as_ref())?;
                EntryBody::ContextEdit { target_id, replacement }
            }
            EntryDraft::Compaction { summary, first_kept_entry_id, details, usage } => {
                if let Some(id) = &first_kept_entry_id
                    && !self.entries.iter().rev().any(|entry| entry.id == *id)
                {
                    return Err(format!("entry {id} is not in the thread"));
                }
                let first_kept_entry_id = first_kept_entry_id.unwrap_or_else(|| self.next_id());
                let tokens_before = tokens::Size::of("", &[], &self.messages()).likely();
                EntryBody::Compaction { summary, first_kept_entry_id, tokens_before, details, usage }
            }
        })
    }

    /// Eight hex digits, like Pi's ids. Counting keeps them unique.
    fn next_id(&self) -> String {
        format!("{:08x}", self.next_seq())
    }
}

/// To the millisecond, like JavaScript's dates.
fn now() -> Timestamp {
    Timestamp::from_millisecond(pier_model::now_ms()).unwrap_or_default()
}
