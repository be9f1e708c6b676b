//! Plugins written in Rust, on the trait that Pier's own tools and Pi's extensions go through.
//!
//! A [`Plugin`] makes one [`Instance`] for each run, and the instance overrides the hooks that it needs.
//!
//! ```
//! use std::sync::Arc;
//!
//! use pier_agent::Agent;
//! use pier_agent::plugin::{CallRef, Host, Instance, Plugin, PluginError, Veto, async_trait};
//!
//! struct NoShell;
//!
//! #[async_trait]
//! impl Plugin for NoShell {
//!     async fn attach(&self, _host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
//!         Ok(Arc::new(NoShell))
//!     }
//! }
//!
//! #[async_trait]
//! impl Instance for NoShell {
//!     async fn before_tool(&self, call: CallRef<'_>, _arguments: &mut serde_json::Value) -> Option<Veto> {
//!         (call.call.name == "bash").then(|| Veto { reason: Some("No shell here".into()), terminate: false })
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
//! # use {pier_testkit::{Answer, ScriptedModel}, serde_json::json};
//! # let model = ScriptedModel::sequence(vec![Answer::call("bash", json!({ "command": "ls" })), Answer::text("No.")]);
//! let agent = Agent::builder("anthropic/claude-sonnet-4-6")
//! #   .provider("anthropic", model.as_anthropic())
//!     .plugin(NoShell)
//!     .build()?;
//! agent.run("List the files.").await?;
//! # assert_eq!(model.requests()[1].latest_results(), ["No shell here"]);
//! # Ok(()) }
//! ```

pub use async_trait::async_trait;
pub use pier_core::{
    Boundary, BoundaryKind, CallRef, Command, Control, EntryDraft, Event, Exposure, Fault, FaultCode, Host, Input,
    Instance, LoadoutChanges, ModelInput, ModelPlugin, Notice, Outcome, Plugin, PluginError, Problem, Prompt, Proposal,
    Replay, SessionReason, ToolInvocation, ToolOutput, ToolSpec, Verdict, Veto,
};
pub use pier_model::{Content, CustomMessage, Image, Part, Tool as ToolDeclaration};
