//! The tools of MCP servers. See `docs/mcp.md`.
//!
//! An entry of the configuration becomes a `Server`, which keeps a `Connection` over one of the two transports.
//! A `Toolbox` offers several servers' tools under one set of names. [`Mcp`] has one for a workspace's configuration,
//! and [`Registered`] one for what a thread's extensions ask for.

mod catalog;
mod config;
mod connection;
mod elicitation;
mod failure;
mod names;
mod output;
mod plugin;
mod problems;
mod registered;
mod server;
mod site;
mod toolbox;
mod transport;

pub use plugin::Mcp;
pub use registered::{Pool, Registered, Registration};
pub use site::{Origin, Site};
