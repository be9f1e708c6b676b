//! The real engine and store, against the strict scripted model and a plugin written in Rust.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod budgets;
mod calls;
mod compaction;
mod guards;
mod hooks;
mod input;
mod retries;
mod rig;
mod stopping;
mod toolbox;
mod waiting;
