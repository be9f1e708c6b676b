//! Tells a thread each piece of news once.
//!
//! The thread itself is the record of what it has been told, so a crash can neither lose a message nor repeat one.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use pier_core::{Control, EntryBody};
use pier_model::{Content, CustomMessage};
use serde_json::Value;

/// One kind of news in one open thread, whose entries it reads once each.
pub(crate) struct Told {
    kind: &'static str,
    /// What comes before each item.
    note: &'static str,
    read: Mutex<Read>,
}

#[derive(Default)]
struct Read {
    session: String,
    entries: usize,
    /// Each with the id of the entry that told it.
    items: HashMap<Value, String>,
}

impl Told {
    pub fn new(kind: &'static str, note: &'static str) -> Self {
        Self { kind, note, read: Mutex::default() }
    }

    /// A message for each of `news` that the thread has not been told, of those that have happened since it began.
    pub fn untold(&self, control: &Control, mut news: Vec<(Timestamp, Value)>) -> Vec<CustomMessage> {
        let mut read = self.read.lock();
        let Some(Ok(tree)) = (!news.is_empty()).then(|| control.tree(&read.session, read.entries)) else {
            return Vec::new();
        };
        if tree.session_id != read.session {
            *read = Read { session: tree.session_id, ..Read::default() };
        }
        read.entries += tree.entries.len();
        for entry in &tree.entries {
            match &entry.body {
                EntryBody::CustomMessage { custom_type, details: Some(item), .. } if custom_type == self.kind => {
                    read.items.insert(item.clone(), entry.id.clone());
                }
                // It was set aside with a prompt that no model read.
                EntryBody::ContextEdit { target_id, replacement: None } => read.items.retain(|_, id| id != target_id),
                _ => {}
            }
        }
        news.retain(|(at, item)| at.as_millisecond() >= tree.began.as_millisecond() && !read.items.contains_key(item));
        let message = |(_, item): (Timestamp, Value)| CustomMessage {
            custom_type: self.kind.into(),
            content: Content::Text(format!("{}{item}", self.note)),
            display: true,
            details: Some(item),
            timestamp: 0,
        };
        news.into_iter().map(message).collect()
    }
}
