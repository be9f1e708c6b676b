//! Extensions in the real guest process, driven through the `Plugin` trait.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic as tests do")]

mod context;
mod engines;
mod events;
mod faults;
mod flood;
mod harness;
mod host;
mod loading;
mod node;
mod ownership;
mod packages;
mod process;
mod providers;
mod runtime;
mod tools;
