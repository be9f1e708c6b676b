//! A thread's tree of entries, and what follows from it. Nothing here touches storage.

mod branch;
mod context;
mod entry;
pub(crate) mod gauge;
mod system;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use pier_model::Message;

pub(crate) use branch::{Branch, Step};
pub(crate) use context::ContextItem;
pub use entry::{Entry, EntryBody, Marker, Replacement};

use crate::{EntryDraft, tokens};

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Known once a run has been claimed.
    pub thread_id: Option<String>,
    /// How many entries the thread has, with its markers and its earlier trees.
    count: u32,
    /// The current tree, oldest entry first.
    entries: Vec<Arc<Entry>>,
    pub branch: Branch,
    /// The marker that began the current tree. The thread's first has none.
    pub session: Option<Arc<Entry>>,
    /// The latest [`Marker::ActiveTools`].
    pub tool_choice: Option<Marker>,
}

impl History {
    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// The current tree's own id, unless a program named it: a name is not for providers to see.
    pub fn session_uuid(&self) -> Option<String> {
        let EntryBody::Marker(Marker::Session { session_id }) = &self.session.as_ref()?.body else { return None };
        uuid::Uuid::try_parse(session_id).is_ok().then(|| session_id.clone())
    }

    pub fn next_seq(&self) -> u32 {
        self.count
    }

    /// A new entry after the leaf, not yet added.
    pub fn next_entry(&self, body: EntryBody) -> Entry {
        // To the millisecond, like JavaScript's dates.
        let timestamp = Timestamp::from_millisecond(pier_model::now_ms()).unwrap_or_default();
        Entry { body, id: self.next_id(), parent_id: self.branch.leaf_id(), timestamp }
    }

    /// Adds an entry, which becomes the leaf.
    pub fn push(&mut self, entry: Arc<Entry>) {
        let seq = self.count;
        self.count += 1;
        if let EntryBody::Marker(Marker::Session { .. }) = entry.body {
            *self =
                Self { thread_id: self.thread_id.take(), count: self.count, session: Some(entry), ..Self::default() };
            return;
        }
        if entry.parent_id.as_deref() != self.branch.entries().last().map(|leaf| leaf.id.as_str()) {
            // Calls in the ledger are all of the latest step, so a rebuilt branch needs no true place for its own.
            self.branch = Branch::of(self.path_to(entry.parent_id.as_deref()), seq);
        }
        match &entry.body {
            EntryBody::Marker(choice @ Marker::ActiveTools { .. }) => self.tool_choice = Some(choice.clone()),
            EntryBody::Marker(_) => {}
            _ => {
                self.branch.push(entry.clone(), seq);
                self.entries.push(entry);
            }
        }
    }

    pub fn find(&self, id: &str) -> Result<Arc<Entry>, String> {
        self.entries.iter().rfind(|entry| entry.id == id).cloned().ok_or_else(|| format!("Entry {id} not found"))
    }

    /// From the root to the entry.
    pub fn path_to(&self, id: Option<&str>) -> Vec<Arc<Entry>> {
        let mut unvisited: HashMap<_, _> = self.entries.iter().map(|entry| (entry.id.as_str(), entry)).collect();
        let first = id.and_then(|id| unvisited.remove(id));
        let path = std::iter::successors(first, |entry| unvisited.remove(entry.parent_id.as_deref()?));
        let mut path: Vec<_> = path.cloned().collect();
        path.reverse();
        path
    }

    /// The history as it would be with a plugin's entries, or why it cannot have them.
    pub fn with_drafts(&self, drafts: &[EntryDraft]) -> Result<Self, String> {
        let mut preview = self.clone();
        for draft in drafts {
            let body = preview.body_of(draft.clone());
            preview.check(&body)?;
            preview.push(Arc::new(preview.next_entry(body)));
        }
        Ok(preview)
    }

    /// Whether a plugin may add this entry.
    pub fn check(&self, body: &EntryBody) -> Result<(), String> {
        match body {
            EntryBody::ContextEdit { target_id, replacement } => {
                self.branch.check_edit(target_id, replacement.as_ref())
            }
            EntryBody::Compaction { first_kept_entry_id: id, .. } if *id != self.next_id() => self.find(id).map(drop),
            EntryBody::Label { target_id, .. } => self.find(target_id).map(drop),
            EntryBody::Marker(_) => Err("Only Pier adds markers".into()),
            _ => Ok(()),
        }
    }

    fn body_of(&self, draft: EntryDraft) -> EntryBody {
        match draft {
            EntryDraft::Custom { custom_type, data } => EntryBody::Custom { custom_type, data },
            EntryDraft::CustomMessage(message) => EntryBody::of_message(Arc::new(Message::Custom(message))),
            EntryDraft::ContextEdit { target_id, replacement } => EntryBody::ContextEdit { target_id, replacement },
            EntryDraft::Compaction { summary, first_kept_entry_id, details, usage } => {
                let first_kept_entry_id = first_kept_entry_id.unwrap_or_else(|| self.next_id());
                let tokens_before = tokens::Size::of_context("", &[], self.branch.context()).likely();
                EntryBody::Compaction { summary, first_kept_entry_id, tokens_before, details, usage, from_hook: true }
            }
        }
    }

    /// Eight hex digits, like Pi's ids. Counting keeps them unique.
    fn next_id(&self) -> String {
        format!("{:08x}", self.count)
    }
}
