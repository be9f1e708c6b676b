//! A scripted stand-in for model providers, for tests and benchmarks.
//!
//! It speaks the four built-in APIs on loopback, and refuses what their providers are known to refuse.

mod answer;
mod http;
mod postgres;
mod rules;
mod seen;
mod server;
mod wire;

pub use answer::Answer;
pub use postgres::Postgres;
pub use seen::{Call, Seen, SeenTool, Turn};
pub use server::ScriptedModel;
pub use wire::Wire;
