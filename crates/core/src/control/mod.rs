//! What a plugin may do to its thread.

mod timers;
mod tree;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use pier_model::ToolCall;
use pier_store::Durability;
use serde::Serialize;
use serde_json::{Map, Value};

pub use timers::{Timers, Wakeup};
pub use tree::{Navigation, SessionChange};

use crate::run::Run;
use crate::session::ThreadState;
use crate::{
    CallRef, Command, CompactionReason, CompactionResult, Dialogs, Entry, EntryBody, Event, Fault, Hold, Instance,
    Marker, Notice, Progress, Prompt, ToolOutput, ToolSpec,
};

/// How long a compaction lets the plugins hear that the agent has stopped. Their handlers may be waiting for it.
const LONGEST_SETTLING: Duration = Duration::from_millis(250);

/// A plugin's handle on its thread. Changes belong to the run under way, and are refused outside one.
///
/// Methods that are not `async` answer at once, so a guest may block on them. Errors are for the plugin's author.
#[derive(Clone)]
pub struct Control {
    pub(crate) state: Arc<ThreadState>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunIdentity {
    pub id: String,
    /// Who asked. A run from the command line has nobody.
    pub member: Option<String>,
}

/// The thread's current tree, or its latest part.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TreeView {
    /// Changes when the thread starts a new tree.
    pub session_id: String,
    pub began: Timestamp,
    pub entries: Vec<Arc<Entry>>,
    pub leaf_id: Option<String>,
}

impl Control {
    pub(crate) fn new(state: Arc<ThreadState>) -> Self {
        Self { state }
    }

    pub(crate) fn run(&self) -> Result<Arc<Run>, String> {
        self.state.run().ok_or_else(|| "The thread has no run under way".into())
    }

    pub fn dialogs(&self) -> Option<Arc<dyn Dialogs>> {
        self.state.dialogs.clone()
    }

    /// A session outlasts its runs, so a plugin asks each time that it needs to know.
    pub fn current_run(&self) -> Option<RunIdentity> {
        let run = self.state.run()?.principal()?;
        Some(RunIdentity { id: run.journal.run_id().to_owned(), member: run.journal.member.clone() })
    }

    /// How many entries the thread has, which is the place of its next.
    pub fn entry_count(&self) -> u32 {
        self.state.history().next_seq()
    }

    pub fn settings(&self) -> &Map<String, Value> {
        &self.state.engine.settings
    }

    /// How many of the thread's plugins hear a broadcast.
    pub fn audience(&self) -> usize {
        self.state.instances().iter().filter(|instance| instance.hears_broadcasts()).count()
    }

    /// In the plugins' order. While one attaches, those before it.
    pub fn instances(&self) -> Vec<Arc<dyn Instance>> {
        self.state.instances()
    }

    pub fn commands(&self) -> Vec<Command> {
        self.state.commands().into_iter().map(|(command, ..)| command).collect()
    }

    pub fn base_prompt(&self) -> Prompt {
        self.state.base_prompt()
    }

    /// Active or not.
    pub fn all_tools(&self) -> Vec<Arc<ToolSpec>> {
        self.state.all_tools().into_iter().map(|tool| tool.spec).collect()
    }

    /// Those that [`Self::call_tool`] can reach.
    pub fn callable_tools(&self) -> Vec<Arc<ToolSpec>> {
        self.state.callable_tools().into_iter().map(|tool| tool.spec).collect()
    }

    pub fn choose_tools(&self, names: &[String]) -> Result<(), String> {
        self.run().map(|run| run.choose_tools(names))
    }

    /// Calls a tool on behalf of the running call `parent`, with the same validation, hooks and events.
    pub async fn call_tool(&self, call: ToolCall, parent: &str, progress: Progress) -> Result<ToolOutput, String> {
        Ok(self.run()?.run_nested(CallRef { call: &call, parent: Some(parent) }, progress).await)
    }

    /// Leaves out the first `known` entries if the tree is still that of `known_session`.
    pub fn tree(&self, known_session: &str, known: usize) -> Result<TreeView, String> {
        let history = self.state.history();
        let first = history.session.as_ref().or(history.entries().first());
        let session_id = match first.map(|entry| &entry.body) {
            Some(EntryBody::Marker(Marker::Session { session_id })) => session_id,
            _ => history.thread_id.as_deref().ok_or("The thread has not been read yet")?,
        };
        let entries =
            history.entries().iter().skip(if session_id == known_session { known } else { 0 }).cloned().collect();
        let began = first.map_or_else(Timestamp::now, |entry| entry.timestamp);
        Ok(TreeView { session_id: session_id.to_owned(), began, entries, leaf_id: history.branch.leaf_id() })
    }

    /// Adds an entry after the leaf and returns its id. While the agent works, messages go through [`Self::send`].
    pub fn append(&self, body: EntryBody) -> Result<String, String> {
        let (run, entry) = (self.run()?, self.append_unannounced(body)?);
        match &entry.body {
            EntryBody::Custom { .. } | EntryBody::Usage { .. } => {
                run.tell(&Event::EntryAppended { entry: entry.clone() })
            }
            EntryBody::SessionInfo { name } => {
                let name = name.clone().filter(|name| !name.is_empty());
                run.tell(&Event::SessionInfoChanged { name: name.clone() });
                run.inbox.post(Notice::SessionInfoChanged { name });
            }
            _ => {}
        }
        Ok(entry.id.clone())
    }

    /// As [`Self::append`], with no event.
    pub fn append_unannounced(&self, mut body: EntryBody) -> Result<Arc<Entry>, String> {
        let run = self.run()?;
        self.state.history().check(&body)?;
        let is_message = matches!(
            body,
            EntryBody::Message { .. }
                | EntryBody::CustomMessage { .. }
                | EntryBody::BranchSummary { .. }
                | EntryBody::Compaction { .. }
        );
        if is_message && self.state.history().branch.latest_step().is_some_and(|step| step.has_open_calls()) {
            return Err("A message cannot come between a tool call and its result".into());
        }
        self.state.redact_entry(&mut body);
        Ok(run.journal.append(body))
    }

    /// Returns once all that has been appended is on disk.
    pub async fn commit(&self) -> Result<(), String> {
        self.run()?.journal.commit(Durability::Synced).await.map_err(|fault| fault.message)
    }

    /// Stops the agent's current work for something else, such as a compaction. A crash undoes this, unlike an abort.
    pub fn interrupt(&self) {
        if let Ok(run) = self.run() {
            run.interrupt();
        }
    }

    /// Passes a word to the thread's other plugins.
    pub fn broadcast(&self, sender: u64, channel: String, data: Value) -> Result<(), String> {
        self.run().map(|run| run.inbox.post(Notice::Broadcast { sender, channel, data }))
    }

    pub async fn until_idle(&self) {
        if let Ok(inbox) = self.run().map(|run| run.inbox.clone()) {
            inbox.until_idle().await;
        }
    }

    /// Keeps the run from ending while the plugin is about to give it more.
    pub fn hold(&self) -> Result<Hold, String> {
        self.run().map(|run| run.inbox.hold())
    }

    /// Ends the run with this fault.
    pub fn fail(&self, fault: Fault) {
        if let Ok(run) = self.run() {
            run.fail(fault);
        }
    }

    /// Compacts the thread once the agent has stopped working.
    pub async fn compact(&self, instructions: Option<String>) -> Result<CompactionResult, String> {
        let run = self.run()?;
        let is_working = run.inbox.is_mid_turn();
        let _floor = run.floor.lock().await;
        if is_working {
            drop(tokio::time::timeout(LONGEST_SETTLING, run.settling.lock()).await);
        }
        run.compact(CompactionReason::Manual, instructions).await.map_err(|fault| fault.message)
    }
}
