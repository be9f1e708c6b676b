//! The index through its public interface: archives, folders and git in, the tools' JSON out.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod archives;
mod languages;
mod local;
mod mutations;
mod snapshots;
mod support;
mod tools;
