//! The environment, folders, settings files and secrets of a Pier process.

mod env;
mod error;
mod json_file;
mod paths;
mod secrets;

pub use env::Env;
pub use error::ConfigError;
pub use json_file::{read_json, read_text};
pub use paths::Paths;
pub use secrets::Secrets;
