//! The API over real HTTP, with the service in this process.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod accounts;
mod caller;
mod harness;
mod policy;
mod requests;
mod runs;
mod workspaces;
