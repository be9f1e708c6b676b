//! Scripted stand-ins for model providers, Telegram and Deepgram, for tests and benchmarks.
//!
//! They speak the services' APIs on loopback, and refuse what the services are known to refuse.

mod answer;
mod botapi;
mod deepgram;
mod fuzz;
mod http;
mod loopback;
mod memory;
mod postgres;
mod processes;
mod rules;
mod seen;
mod server;
mod waiting;
mod web;
mod wire;

pub use answer::Answer;
pub use botapi::{BotApi, BotCall, ChatMessage, Fault};
pub use deepgram::Deepgram;
pub use fuzz::{fuzz_bytes, fuzz_json, fuzz_text};
pub use http::HttpRequest;
pub use memory::cap_memory;
pub use postgres::Postgres;
pub use processes::{children, is_alive};
pub use seen::{Call, Seen, SeenTool, Turn};
pub use server::ScriptedModel;
pub use waiting::{block_until, block_up_to, eventually, hold_paused_clock, until};
pub use web::WebServer;
pub use wire::Wire;
