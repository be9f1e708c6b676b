//! What a sandbox holds, and the ways to start one.

mod bubblewrap;
mod docker;

use std::path::PathBuf;
use std::process::Command;

pub use bubblewrap::Bubblewrap;
pub use docker::Docker;

use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    Write,
}

/// A file, folder or socket of the host's, and where a sandbox has it.
#[derive(Clone, Debug)]
pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub access: Access,
}

impl Mount {
    pub fn new(source: impl Into<PathBuf>, target: impl Into<String>, access: Access) -> Self {
        Self { source: source.into(), target: target.into(), access }
    }
}

/// A command, and all that it may see beside the system's programs.
#[derive(Default)]
pub struct Sandbox {
    /// The command becomes process 1 of a namespace of its own.
    pub words: Vec<String>,
    pub folder: &'static str,
    pub mounts: Vec<Mount>,
    pub env: Vec<(&'static str, String)>,
    /// Variables that must stay off command lines, which every user of the host can read.
    pub secret_env: Vec<(&'static str, String)>,
    /// Otherwise it has only a loopback of its own.
    pub shares_network: bool,
}

pub trait Isolation: Send + Sync {
    /// The host's command that runs `sandbox`, passing on its three streams and its exit code.
    fn command(&self, sandbox: &Sandbox) -> Result<Command>;

    /// System files that the caller must add to a sandbox, by path and content.
    fn files(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
}
