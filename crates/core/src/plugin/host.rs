use std::path::PathBuf;
use std::sync::Arc;

use pier_model::{Message, Model, ThinkingLevel};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{EntryDraft, ToolSpec};
use crate::{Control, Entry, Fault, FaultCode, Problem};

const LONGEST_THREAD_NAME: usize = 200;

/// A message as the model reads it, and the entry that it comes from.
pub type SourcedMessage = (Arc<Entry>, Arc<Message>);

/// What a plugin may ask of its thread.
///
/// Every method answers at once from memory, so a guest may block on it.
pub trait Host: Send + Sync {
    fn thread(&self) -> &ThreadInfo;

    /// What a plugin may do to its thread. `None` once the session is gone.
    fn control(&self) -> Option<Control>;

    /// `None` until every plugin has attached.
    fn model(&self) -> Option<Arc<Model>>;

    fn thinking_level(&self) -> ThinkingLevel;

    fn system_prompt(&self) -> String;

    /// The active tools.
    fn tools(&self) -> Vec<Arc<ToolSpec>>;

    /// The messages that the model would read once `drafts` were added. The error says why a draft cannot be added.
    fn context(&self, drafts: &[EntryDraft]) -> Result<Vec<SourcedMessage>, String>;

    fn context_usage(&self) -> Option<ContextUsage>;

    /// Whether the agent is neither working nor about to.
    fn is_idle(&self) -> bool;

    /// Input that waits for the current turn to end.
    fn pending_input(&self) -> Vec<Arc<Message>>;

    /// Stops the agent's current work. The run goes on only if a plugin gives it more.
    fn abort(&self);

    /// Tells the user of a failure that does not stop the run.
    fn report(&self, problem: Problem);
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadInfo {
    pub workspace: String,
    pub name: String,
    pub cwd: PathBuf,
    pub mode: Mode,
    /// Values for the flags that plugins define. A flag given without one is `true`.
    pub flags: Map<String, Value>,
}

impl ThreadInfo {
    pub fn check_name(name: &str) -> Result<(), Fault> {
        if name.trim().is_empty() || name.len() > LONGEST_THREAD_NAME || name.contains(char::is_control) {
            let rule = format!("a thread's name must be 1 to {LONGEST_THREAD_NAME} bytes of text on one line");
            return Err(Fault::new(FaultCode::InputInvalid, rule));
        }
        Ok(())
    }
}

/// How the thread is shown, in Pi's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Print,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContextUsage {
    /// The cautious estimate that compaction goes by.
    pub tokens: u64,
    /// The estimate by Pi's rules, which have none between a compaction and the next reply.
    pub gauge: Option<u64>,
    pub context_window: u64,
}
