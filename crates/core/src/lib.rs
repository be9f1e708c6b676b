//! Threads, runs, tools and the [`Plugin`] trait.
//!
//! An [`Engine`] opens a [`Session`] on a thread. The session stores each input as a run, then executes it:
//! `run/mod.rs` is the loop. The core names no plugin and no channel.

mod compaction;
mod engine;
mod event;
mod fault;
mod history;
mod plugin;
mod prompt;
mod run;
mod session;
mod tokens;

pub use engine::{Engine, Policy};
pub use event::{CompactionReason, CompactionResult, Event, Listener, Problem};
pub use fault::{Fault, FaultCode};
pub use history::{Entry, EntryBody, Replacement};
pub use plugin::{
    Boundary, BoundaryKind, ContextUsage, EntryDraft, Host, Instance, Mode, ModelInput, Outcome, Plugin, PluginError,
    Progress, Replay, SourcedMessage, ThreadInfo, ToolInvocation, ToolOutput, ToolSpec, Veto,
};
pub use prompt::{ContextFile, Prompt, PromptModel};
pub use run::{RunReport, RunState, Stopper};
pub use session::{LARGEST_INPUT, ModelChoice, Session, SessionOptions};
