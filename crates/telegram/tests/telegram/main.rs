//! The channel through the real service, between the Bot API's stand-in and a scripted model.
//! The `pier` tests have what needs a process: extensions, kills and several workers.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod actions;
mod commands;
mod conversation;
mod delivery;
mod incoming;
mod rig;
mod send_file;
mod workspaces;
