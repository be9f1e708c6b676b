//! Extensions in the real guest process, driven through the `Plugin` trait.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic as tests do")]

mod context;
mod events;
mod faults;
mod flood;
mod harness;
mod host;
mod loading;
mod ownership;
mod process;
mod providers;
mod runtime;
mod tools;
