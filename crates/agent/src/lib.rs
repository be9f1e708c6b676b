//! AI agents with unchanged [Pi](https://pi.dev) extensions, inside your own program.
//!
//! An [`Agent`] is a model, tools and extensions. It is cheap to clone, and serves any number of [`Run`]s at once.
//!
//! ```
//! use pier_agent::{Agent, Tool};
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct City {
//!     name: String,
//! }
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Advice {
//!     umbrella: bool,
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
//! # use {pier_testkit::{Answer, ScriptedModel}, serde_json::json};
//! # let model = ScriptedModel::sequence(vec![
//! #     Answer::call("weather", json!({ "name": "Bergen" })),
//! #     Answer::call("submitResult", json!({ "umbrella": true })),
//! # ]);
//! let weather = Tool::new("weather", "Today's weather in a city.", |city: City| async move {
//!     Ok(format!("Rain in {}", city.name))
//! });
//! let agent = Agent::builder("anthropic/claude-sonnet-4-6")
//! #   .provider("anthropic", model.as_anthropic())
//!     .tool(weather)
//!     .build()?;
//!
//! let answer = agent.run("Do I need an umbrella in Bergen?").output::<Advice>().await?;
//! assert!(answer.data.umbrella);
//! # Ok(()) }
//! ```
//!
//! # Where to look
//!
//! | To | See |
//! |---|---|
//! | Give the model a function | [`Tool`] |
//! | Get a typed result | [`Run::output`] |
//! | Follow a run as it goes | [`Agent::stream`], [`Event`] |
//! | Hold a conversation | [`Thread`] |
//! | Hand files in and get files back | [`Run::file`], [`Answer::files`], [`Sandbox`] |
//! | Load a Pi extension, trusted or confined | [`Extension`], [`run_guest_if_asked`] |
//! | Hook into the run from Rust | [`plugin`] |
//! | Stop a run, or limit its cost | [`Run::cancel_on`], [`Run::timeout`], [`AgentBuilder::budget`] |
//! | Survive a crash | [`AgentBuilder::durable`] |
//!
//! Runs need a Tokio runtime with its timers and I/O enabled.

#![deny(missing_docs, missing_debug_implementations, rustdoc::broken_intra_doc_links)]

mod agent;
mod builder;
mod credentials;
mod error;
mod event;
mod executable;
mod extension;
pub mod plugin;
mod run;
mod sandbox;
mod schema;
mod thread;
mod tool;

pub use agent::Agent;
pub use builder::AgentBuilder;
pub use credentials::Credentials;
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use executable::run_guest_if_asked;
pub use extension::Extension;
pub use pier_model::{Cost, LockedLogins, LoginStore, Message, ThinkingLevel, Usage};
pub use pier_sandbox::{Execution, JsEngine};
pub use run::{Answer, Run, RunStream};
pub use sandbox::{Change, ChangedFile, Command, CommandOutput, Folder, Sandbox, SandboxBackend};
pub use thread::Thread;
pub use tokio_util::sync::CancellationToken;
pub use tool::{Tool, ToolError};
