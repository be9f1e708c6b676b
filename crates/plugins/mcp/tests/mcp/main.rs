//! The `mcp` built-in in a real engine, against real servers and one that misbehaves.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod configuration;
mod conformance;
mod names;
mod questions;
mod real_servers;
mod recovery;
mod results;
mod rig;
