//! Keeps single commands and single file operations in one folder, for a process that is not itself confined.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::ConfineError;

/// One folder to read and write, the system's programs to run, and no network.
#[derive(Clone, Debug)]
pub struct Jail {
    folder: PathBuf,
}

impl Jail {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}

#[cfg(target_os = "linux")]
impl Jail {
    /// Whether this system can confine anything.
    pub fn is_supported() -> bool {
        super::files::empty_ruleset().is_ok()
    }

    /// Runs `work` on a thread that can open nothing else, wherever a link may lead meanwhile. It blocks.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, ConfineError> {
        let ruleset = super::files::plan(&self.confinement(false), &[], None)?;
        let confined = move || -> Result<T, ConfineError> {
            ruleset.restrict_self()?;
            Ok(work())
        };
        std::thread::scope(|scope| scope.spawn(confined).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Has `command` start confined. Call it last: the child can then no longer change its session.
    pub fn confine(&self, command: &mut Command) -> Result<(), ConfineError> {
        self.confinement(true).confine(command)
    }

    fn confinement(&self, exec: bool) -> super::Confinement {
        use crate::{Execution, Grants, Trust};

        super::Confinement {
            trust: Trust { execution: Execution::Sandboxed, grants: Grants { exec, ..Grants::default() } },
            plugins: Vec::new(),
            scratch: self.folder.clone(),
            home: PathBuf::new(),
            // The first would name this process, not its child. Container images keep their application in the others.
            private: ["/proc/self", "/usr/src", "/usr/app", "/usr/local/src"].map(PathBuf::from).into(),
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Jail {
    pub fn is_supported() -> bool {
        false
    }

    pub fn run<T: Send>(&self, _work: impl FnOnce() -> T + Send) -> Result<T, ConfineError> {
        Err(ConfineError::NotLinux)
    }

    pub fn confine(&self, _command: &mut Command) -> Result<(), ConfineError> {
        Err(ConfineError::NotLinux)
    }
}
