//! Threads, runs, tools and the Plugin trait.

mod event;
mod plugin;
mod prompt;
mod thread;

pub use event::{CompactionReason, CompactionResult, Event, Problem};
pub use plugin::{
    Boundary, BoundaryKind, ContextUsage, EntryDraft, Host, Instance, Mode, ModelInput, Outcome, Plugin, PluginError,
    Progress, Replay, ThreadInfo, ToolInvocation, ToolOutput, ToolSpec, Veto,
};
pub use prompt::{ContextFile, Prompt, PromptModel};
pub use thread::{Entry, EntryBody, Replacement};
