//! The environment, folders, settings files and secrets of a Pier process.

mod env;
mod env_file;
mod error;
mod json_file;
mod paths;
mod secrets;
mod settings;
mod text;

pub use env::Env;
pub use error::ConfigError;
pub use json_file::{parse_json, read_json};
pub use paths::Paths;
pub use secrets::{MASK, Secrets};
pub use settings::{CompactionSettings, PiSettings, RetrySettings};
pub use text::{decode_text, read_text};
