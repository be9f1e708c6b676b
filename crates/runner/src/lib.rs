//! Runs Codex and checks on a repository, in isolated phases. See `docs/runner.md`.
//!
//! A [`Job`] is a folder. Each of its calls runs processes in sandboxes that see only the parts of that folder which
//! they need, and a credential enters only sandboxes that run nothing but `git`.

mod call;
mod codex;
mod commands;
mod egress;
mod error;
mod folders;
mod git;
mod init;
mod isolation;
mod job;
mod log;
mod probe;
mod process;
mod programs;
mod runner;

pub use codex::{Ask, FILES, Meter, Provider, Reply, Reservation, Turn};
pub use commands::{Command, Failure, Output};
pub use error::RunnerError;
pub use git::{Change, Checkout, Commit, Landing, Lease, Patch, Remote, Revision, is_branch_name};
pub use init::{INIT_ARGUMENT, init};
pub use isolation::{Access, Bubblewrap, Docker, Isolation, Mount, Sandbox};
pub use job::{Job, Phase};
pub use runner::Runner;
