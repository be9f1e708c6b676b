//! The interface between the engine and whatever adds tools, prompt text, providers or hooks to it.

mod boundary;
mod host;
mod tool;

use std::sync::Arc;

use async_trait::async_trait;
use pier_model::{CustomMessage, Message, ProviderRegistration, Tool, ToolCall, UserMessage};
use serde_json::Value;

pub use boundary::{Boundary, BoundaryKind, EntryDraft, Outcome};
pub use host::{ContextUsage, Host, Mode, SourcedMessage, ThreadInfo};
pub use tool::{Progress, Replay, ToolInvocation, ToolOutput, ToolSpec, Veto};

use crate::{Event, Prompt};

/// A plugin that cannot serve a thread. The message names the plugin and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PluginError(pub String);

#[async_trait]
pub trait Plugin: Send + Sync {
    /// Makes the plugin's state for one thread. The thread has no model yet, since a plugin may provide it.
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError>;
}

/// What one model request will contain.
#[derive(Clone)]
pub struct ModelInput {
    pub system: String,
    pub tools: Vec<Arc<Tool>>,
    /// Without system messages.
    pub messages: Vec<Arc<Message>>,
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

    /// Read when the thread's model is resolved.
    fn providers(&self) -> Vec<ProviderRegistration> {
        Vec::new()
    }

    /// The thread has its model and its history, and no run has begun. Called at most once.
    async fn start(&self) {}

    /// Shapes the system prompt for the run that `input` starts, and may add messages after the input.
    async fn before_run(&self, _input: &UserMessage, _prompt: &mut Prompt) -> Vec<CustomMessage> {
        Vec::new()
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
    async fn before_tool(&self, _call: &ToolCall, _arguments: &mut Value) -> Option<Veto> {
        None
    }

    /// Runs one of this instance's tools. A failure is an output that the model reads.
    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        ToolOutput::error(format!("Tool {} not found", call.name))
    }

    /// Sees the output of every call that ran, and may edit it.
    async fn after_tool(&self, _call: &ToolCall, _arguments: &Value, _output: &mut ToolOutput) {}

    /// At the end of a turn or of a run, may add entries and ask for one more model request.
    async fn at_boundary(&self, _boundary: &mut Boundary<'_>) {}

    /// Sees every event, in order. It is called for each token, so it must be cheap for events of no interest.
    async fn observe(&self, _event: &Event) {}

    /// The last call, made after success, failure and cancellation alike.
    async fn close(&self) {}
}
