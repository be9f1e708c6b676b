//! The messages that the model reads, kept up to date entry by entry.

use std::sync::Arc;

use pier_model::{BranchSummary, CompactionSummary, CustomMessage, Message};
use serde_json::{Value, json};

use super::{Entry, EntryBody, Replacement};
use crate::tokens;

#[derive(Clone, Default)]
pub(super) struct Context {
    items: Vec<ContextItem>,
    /// Those of the items, as a list that a request can share.
    messages: Arc<Vec<Arc<Message>>>,
}

#[derive(Clone)]
pub(crate) struct ContextItem {
    seq: usize,
    pub entry: Arc<Entry>,
    /// The entry's message, after any edits.
    pub message: Arc<Message>,
    /// The message's estimated size.
    pub tokens: u64,
}

impl ContextItem {
    /// Whether a user or a plugin wrote it.
    pub fn is_input(&self) -> bool {
        matches!(*self.message, Message::User(_) | Message::Custom(_))
    }
}

impl Context {
    pub fn items(&self) -> &[ContextItem] {
        &self.items
    }

    pub fn messages(&self) -> Arc<Vec<Arc<Message>>> {
        self.messages.clone()
    }

    /// `earlier` holds the branch up to this entry.
    pub fn apply(&mut self, entry: &Arc<Entry>, earlier: &[Arc<Entry>]) {
        let item = |message: Arc<Message>| ContextItem {
            seq: earlier.len(),
            entry: entry.clone(),
            tokens: tokens::of_message(&message),
            message,
        };
        let timestamp = entry.timestamp.as_millisecond();
        match entry.body.clone() {
            EntryBody::Message { message } if !message.as_assistant().is_some_and(|reply| reply.is_broken()) => {
                self.push(item(message));
            }
            EntryBody::CustomMessage { custom_type, content, display, details } => {
                let message = CustomMessage { custom_type, content, display, details, timestamp };
                self.push(item(Arc::new(Message::Custom(message))));
            }
            EntryBody::BranchSummary { from_id, summary, .. } => {
                self.push(item(Arc::new(Message::BranchSummary(BranchSummary { summary, from_id, timestamp }))));
            }
            EntryBody::Compaction { summary, first_kept_entry_id, tokens_before, .. } => {
                let first_kept = earlier.iter().rposition(|kept| kept.id == first_kept_entry_id);
                self.items.retain(|item| {
                    first_kept.is_some_and(|first| item.seq >= first)
                        && !matches!(*item.message, Message::CompactionSummary(_))
                });
                let message = CompactionSummary { summary, tokens_before, timestamp };
                self.items.insert(0, item(Arc::new(Message::CompactionSummary(message))));
                self.messages = Arc::new(self.items.iter().map(|item| item.message.clone()).collect());
            }
            EntryBody::ContextEdit { target_id, replacement } => {
                let Some(at) = self.position(&target_id) else { return };
                match replacement.map(|replacement| replaced(&self.items[at].message, &replacement)) {
                    None => {
                        self.items.remove(at);
                        Arc::make_mut(&mut self.messages).remove(at);
                    }
                    Some(Ok(message)) => {
                        let item = &mut self.items[at];
                        (item.tokens, item.message) = (tokens::of_message(&message), Arc::new(message));
                        Arc::make_mut(&mut self.messages)[at] = item.message.clone();
                    }
                    // Edits are checked before they are stored.
                    Some(Err(_)) => {}
                }
            }
            _ => {}
        }
    }

    pub fn check_edit(&self, target_id: &str, replacement: Option<&Replacement>) -> Result<(), String> {
        let at = self.position(target_id).ok_or_else(|| format!("entry {target_id} is not in the context"))?;
        let edited = replacement.map(|replacement| replaced(&self.items[at].message, replacement)).transpose();
        edited.map(drop).map_err(|error| format!("entry {target_id} cannot have that content: {error}"))
    }

    fn push(&mut self, item: ContextItem) {
        Arc::make_mut(&mut self.messages).push(item.message.clone());
        self.items.push(item);
    }

    fn position(&self, entry_id: &str) -> Option<usize> {
        self.items.iter().rposition(|item| item.entry.id == entry_id)
    }
}

fn replaced(message: &Message, replacement: &Replacement) -> serde_json::Result<Message> {
    let mut fields = serde_json::to_value(message)?;
    fields["content"] = match &replacement.content {
        Value::String(text) => json!([{ "type": "text", "text": text }]),
        content => content.clone(),
    };
    serde_json::from_value(fields)
}
