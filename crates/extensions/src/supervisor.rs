//! Lets whoever lists extensions hold them to terms of its own.

use pier_core::PluginError;

/// Files are named by their real paths. A guest can claim any name.
pub trait Supervisor: Send + Sync {
    /// Asked before each run of a factory.
    fn admit(&self, file: &str) -> Result<(), PluginError>;

    fn may_register(&self, file: &str, tool: &str) -> bool;

    /// `text`, with each extension's name in place of its file.
    fn with_names(&self, text: &str) -> String;

    /// Hears how a factory ended, and words its failure.
    fn conclude(&self, file: &str, outcome: Result<(), LoadFailure>) -> Result<(), PluginError>;
}

pub enum LoadFailure {
    /// It may quote the extension.
    Error(String),
    RefusedTool(String),
}
