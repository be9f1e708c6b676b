//! Grants as pure functions, and system calls that JavaScript cannot make.
//! What a confined extension can do is tested through the `pier` binary.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod grants;
#[cfg(target_os = "linux")]
mod kernel;
