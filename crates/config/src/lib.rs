//! The environment, folders, settings files and secrets of a Pier process.

mod env;
mod env_file;
mod error;
mod json_file;
mod paths;
mod secrets;
mod settings;

pub use env::Env;
pub use error::ConfigError;
pub use json_file::{decode_text, read_json, read_text};
pub use paths::Paths;
pub use secrets::{MASK, Secrets};
pub use settings::{CompactionSettings, PiSettings, RetrySettings};
