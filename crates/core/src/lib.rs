//! Threads, runs, tools and the [`Plugin`] trait.
//!
//! An [`Engine`] opens a [`Session`] on a thread. The session stores each input as a run, then executes it:
//! `run/turns.rs` is the loop. The core names no plugin and no channel.

mod blocking;
mod compaction;
mod control;
mod engine;
mod event;
mod fault;
mod history;
mod models;
mod plugin;
mod prompt;
mod run;
mod session;
mod tokens;

pub use blocking::{TemporaryFolder, blocking};
pub use control::{Control, Navigation, RunIdentity, SessionChange, Timers, TreeView, Wakeup};
pub use engine::{Engine, Policy, micros};
pub use event::{CallLabel, CompactionReason, CompactionResult, Event, Listener, Problem};
pub use fault::{Fault, FaultCode};
pub use history::{Entry, EntryBody, Marker, Replacement};
pub use models::*;
pub use pier_store::Timer;
pub use plugin::*;
pub use prompt::{ContextFile, Prompt, PromptModel};
pub use run::{ChildOutcome, ChildTask, Guard, Hold, RunReport, RunState, Stopper};
pub use session::{Assignment, Session, SessionOptions};
