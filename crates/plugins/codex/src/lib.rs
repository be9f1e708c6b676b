//! Coding tasks that end in a pull request.
//!
//! `tasks` is what is stored of a task, and `driver` takes one through the runner's phases. Both serve any
//! [`Workflow`]. `coding` is this built-in's own: reviewed and direct tasks, and their tools.

mod coding;
mod driver;
mod folders;
mod markdown;
mod plugin;
mod routes;
mod settings;
mod target;
mod tasks;

pub use driver::{Driver, Outcome, Stop, Workflow};
pub use plugin::Codex;
pub use settings::{CodexRepository, CodexSettings, Policy};
pub use target::Target;
pub use tasks::{Link, Task, TaskError, TaskState, Tasks, Work};
