//! The built-ins for teams in the real `pier serve`, against stand-ins on loopback.
#![allow(clippy::unwrap_used, reason = "test helpers fail by panicking")]

mod access;
#[cfg(target_os = "linux")]
mod backup;
#[allow(dead_code, reason = "shared with the server's tests")]
#[path = "../../../server/tests/server/caller.rs"]
mod caller;
mod databases;
#[allow(dead_code, reason = "shared with the command line's tests")]
#[path = "../pier/home.rs"]
mod home;
#[cfg(target_os = "linux")]
mod leaks;
mod postgres;
mod runner;
mod scripted_codex;
mod stand_in;
mod team;
mod unattended;
mod writes;

mod cloudflare;

mod code_truth;

mod codex;

mod github;

mod review;
