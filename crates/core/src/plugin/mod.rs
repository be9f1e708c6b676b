//! The interface between the engine and whatever adds tools, prompt text, providers or hooks to it.

mod boundary;
mod builtin;
mod dialogs;
mod host;
mod input;
mod lifecycle;
mod no_session;
mod tool;

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use pier_model::{CustomMessage, Message, Tool};
use serde_json::{Map, Value};

pub use boundary::{Boundary, BoundaryKind, EntryDraft, Outcome};
pub use builtin::{BuiltinTool, BuiltinTools, TOOL_FAILED, ToolFault};
pub use dialogs::{Answer, Dialogs, Question};
pub use host::{ContextUsage, Host, Mode, SourcedMessage, ThreadInfo};
pub use input::{Command, Delivery, Input, LARGEST_INPUT, Source};
pub use lifecycle::{CompactionPreparation, Notice, Proposal, SessionReason, Summary, TreePreparation, Verdict};
pub use no_session::NoSession;
pub use tool::{
    CallKey, CallRef, Exposure, LoadoutChanges, Progress, Replay, ToolInvocation, ToolOutput, ToolSpec, Veto,
};

use crate::{Event, FaultCode, ModelPlugin, Prompt, Timer, Wakeup};

/// A plugin that cannot serve a thread. The message names the plugin and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct PluginError {
    /// What the run fails with.
    pub code: FaultCode,
    pub message: String,
}

impl PluginError {
    pub fn new(message: impl Into<String>) -> Self {
        Self::coded(FaultCode::PluginFailed, message)
    }

    pub fn coded(code: FaultCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

#[async_trait]
pub trait Plugin: Send + Sync {
    /// Makes the plugin's state for one thread. The thread has no model yet, since a plugin may provide it.
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError>;

    /// Answers for a timer of one of its own kinds that is due. A timer for which no plugin answers is dropped.
    /// It may be asked more than once, so it must have no effect.
    async fn wake(&self, _timer: &Timer, _now: Timestamp) -> Option<Wakeup> {
        None
    }

    /// Ends what it keeps across threads, once they have closed.
    async fn close(&self) {}
}

/// What one model request will contain.
#[derive(Clone)]
pub struct ModelInput {
    pub system: String,
    pub tools: Vec<Arc<Tool>>,
    /// Without system messages. The list is the thread's own until a plugin changes it.
    pub messages: Arc<Vec<Arc<Message>>>,
}

/// A plugin's state for one thread.
///
/// Instances are awaited one at a time, in the order of their plugins, and each sees the edits of those
/// before it. A hook cannot fail: it reports a problem to its [`Host`] and leaves its arguments alone.
/// Hooks and tools of calls that run in parallel overlap. Any future may be dropped when a run is stopped.
#[async_trait]
pub trait Instance: Send + Sync {
    /// Read before every model request, so the list may change. A later plugin's tool replaces an
    /// earlier plugin's tool of the same name.
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        Vec::new()
    }

    /// What the user can run as `/name`.
    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// The names of the flags that it defines.
    fn flags(&self) -> Vec<String> {
        Vec::new()
    }

    /// For a plugin that provides models or hooks into their requests.
    fn models(&self) -> Option<Arc<dyn ModelPlugin>> {
        None
    }

    /// Adds to the system prompt that every run starts from.
    fn extend_prompt(&self, _prompt: &mut Prompt) {}

    /// Whether it might deal with a prompt, or find a model for it, when the thread has no usable model.
    fn may_intercept_input(&self) -> bool {
        false
    }

    /// The thread has its history, and the instance may now use its [`Control`](crate::Control).
    async fn start(&self, _reason: SessionReason) {}

    /// The instance must let go of the session. After `Quit` there is no further call, and that one is made after
    /// success, failure and cancellation alike. Any other reason is followed by `start`.
    async fn stop(&self, _reason: SessionReason) {}

    /// Runs the command at this index of `commands`. It is not run again after a crash.
    async fn run_command(&self, _index: usize, _arguments: &str) {}

    /// Sees a user's message before it is queued, and may replace it. Returns false to drop it.
    async fn screen_input(&self, _input: &mut Input) -> bool {
        true
    }

    /// Shapes the system prompt for the turns that `trigger` starts, and may add messages after it.
    async fn before_run(&self, _trigger: &Message, _prompt: &mut Prompt) -> Vec<CustomMessage> {
        Vec::new()
    }

    /// Adjusts how the active tools are declared, whenever they have changed.
    async fn prepare_loadout(&self, _changes: &mut LoadoutChanges) {}

    /// Before each turn, may add, replace or, with `null`, remove sections of the system prompt. `edits` is by name,
    /// and holds whole texts, tags included.
    async fn edit_sections(&self, _sections: &Map<String, Value>, _edits: &mut Map<String, Value>) {}

    /// What the model is told when it calls a tool that it was not offered.
    async fn explain_missing_tool(&self, _name: &str) -> Option<String> {
        None
    }

    /// Edits one model request. The thread does not change.
    async fn before_request(&self, _input: &mut ModelInput) {}

    /// May replace a finished message, before it is stored, with another of the same role.
    async fn finish_message(&self, _message: &mut Arc<Message>) {}

    /// Rewrites the arguments of one of this instance's tools before they are validated.
    /// The model reads an error as the call's result.
    async fn prepare_arguments(&self, _tool: &str, arguments: Value) -> Result<Value, String> {
        Ok(arguments)
    }

    /// Sees every valid call before it runs. It may edit the arguments, which are not validated again.
    /// A hook that breaks must veto the call.
    async fn before_tool(&self, _call: CallRef<'_>, _arguments: &mut Value) -> Option<Veto> {
        None
    }

    /// Runs one of this instance's tools. A failure is an output that the model reads.
    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        ToolOutput::error(format!("Tool {} not found", call.name))
    }

    /// May replace the stored result of one of this instance's tools, before a resumed run shows it to the model.
    async fn recheck_result(&self, _call: CallRef<'_>, _output: &mut ToolOutput) {}

    /// Sees the output of every call that ran, and may edit it.
    async fn after_tool(&self, _call: CallRef<'_>, _arguments: &Value, _output: &mut ToolOutput) {}

    /// At the end of a turn or of a run, may add entries and ask for one more model request.
    async fn at_boundary(&self, _boundary: &mut Boundary<'_>) {}

    /// Sees every event, in order. It is called for each token, so it must be cheap for events of no interest.
    async fn observe(&self, _event: &Event) {}

    /// Has its say on a change to the session. The first to cancel decides, and otherwise the last to answer.
    async fn consider(&self, _proposal: &Proposal) -> Option<Verdict> {
        None
    }

    /// Whether [`Notice::Broadcast`] is worth sending for its sake.
    fn hears_broadcasts(&self) -> bool {
        false
    }

    /// Hears of something that has happened to the session.
    async fn notice(&self, _notice: &Notice) {}
}
