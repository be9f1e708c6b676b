//! Confines the calling process, and all that it starts, for good.

#[cfg(target_os = "linux")]
mod files;
mod jail;
#[cfg(target_os = "linux")]
mod own_code;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod syscalls;

use std::io;
#[cfg(target_os = "linux")]
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use jail::Jail;
use serde::{Deserialize, Serialize};

use crate::Trust;

#[derive(Debug, thiserror::Error)]
pub enum ConfineError {
    #[error("only Linux can confine a plugin")]
    NotLinux,
    #[error("confining a plugin takes Linux 6.12 or later with Landlock turned on, and this kernel lacks that")]
    OldKernel,
    #[error("a process that has started threads cannot be confined")]
    Threads,
    #[error("cannot give up the terminal and the inherited descriptors: {0}")]
    Inherited(io::Error),
    #[error("cannot open the granted path {}: {source}", path.display())]
    Granted { path: PathBuf, source: io::Error },
    #[cfg(target_os = "linux")]
    #[error("cannot limit access to files: {0}")]
    Landlock(#[from] landlock::RulesetError),
    #[cfg(target_os = "linux")]
    #[error("cannot filter system calls: {0}")]
    Seccomp(#[from] seccompiler::Error),
    #[error("cannot give up privileges: {0}")]
    Privileges(#[from] rustix::io::Errno),
}

/// All that a guest needs to know to confine itself. The host makes it, and every path is absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub trust: Trust,
    /// The files and package folders that were named as plugins.
    pub plugins: Vec<PathBuf>,
    pub scratch: PathBuf,
    /// The user's, which no plugin owns.
    pub home: PathBuf,
    /// Closed, whatever contains them. They need not exist.
    pub private: Vec<PathBuf>,
}

#[cfg(target_os = "linux")]
impl Confinement {
    /// Fails for what would make [`Self::apply`] fail and can be known beforehand. It confines nothing.
    pub fn check(&self) -> Result<(), ConfineError> {
        files::check(self)
    }

    /// Call it before any plugin code runs and before any thread starts. After an error, run no plugin code.
    /// The process also loses its terminal, and the descriptors beyond the standard three that it was started with.
    ///
    /// `imports` are the files that the plugins seem to import: those that are their own code stay readable.
    /// `engine` is the program that this process is about to become, if any.
    pub fn apply(&self, imports: &[PathBuf], engine: Option<&Path>) -> Result<(), ConfineError> {
        process::require_one_thread()?;
        process::leave_terminal().and_then(|()| process::close_inherited()).map_err(ConfineError::Inherited)?;
        files::plan(self, imports, engine)?.restrict_self()?;
        process::give_up_privileges()?;
        let filters = syscalls::filters(&self.trust, engine.is_some())?;
        Ok(filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter))?)
    }

    /// Has `command` start confined, for a process that is not. Call it last: the child can then no longer change its
    /// session.
    pub fn confine(mut self, command: &mut Command) -> Result<(), ConfineError> {
        // It would name this process, not its child.
        self.private.push("/proc/self".into());
        let mut ruleset = Some(files::plan(&self, &[], None)?);
        let filters = syscalls::filters(&self.trust, false)?;
        let enter = move || -> io::Result<()> {
            process::close_on_exec()?;
            ruleset.take().ok_or(io::ErrorKind::Other)?.restrict_self().map_err(|_| io::Error::last_os_error())?;
            process::give_up_privileges()?;
            filters
                .iter()
                .try_for_each(|filter| seccompiler::apply_filter(filter))
                .map_err(|_| io::Error::last_os_error())
        };
        #[expect(unsafe_code, reason = "a child must be confined between fork and exec")]
        // SAFETY: the rules and the filters are ready, so `enter` makes only async-signal-safe system calls.
        unsafe {
            command.pre_exec(enter)
        };
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
impl Confinement {
    pub fn check(&self) -> Result<(), ConfineError> {
        Err(ConfineError::NotLinux)
    }

    pub fn apply(&self, _imports: &[PathBuf], _engine: Option<&Path>) -> Result<(), ConfineError> {
        self.check()
    }

    pub fn confine(self, _command: &mut Command) -> Result<(), ConfineError> {
        self.check()
    }
}
