use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::runner::Host;
use crate::{Access, Mount, folders, log};

/// A file whose time says when a call last started.
pub(crate) const LAST_USE: &str = "last-use";
/// Where sandboxes find the work tree.
pub(crate) const WORK: &str = "/work";
pub(crate) const HOME: &str = "/pier/home";

/// What a log is kept for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Prepare,
    Setup,
    Implement,
    Check,
    Export,
    Publish,
}

impl Phase {
    pub const ALL: [Self; 6] = [Self::Prepare, Self::Setup, Self::Implement, Self::Check, Self::Export, Self::Publish];

    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Setup => "setup",
            Self::Implement => "implement",
            Self::Check => "check",
            Self::Export => "export",
            Self::Publish => "publish",
        }
    }
}

/// One task's folder. Make one call at a time; each may be repeated after a crash, and dropping one stops its processes.
///
/// Repository code writes to `tree`, `home` and `codex`, so Pier never opens a path in them. It can read `git`.
#[derive(Clone)]
pub struct Job {
    pub(crate) host: Arc<Host>,
    pub(crate) folder: PathBuf,
    pub(crate) cancel: CancellationToken,
    pub(crate) time_cap: Duration,
}

impl Job {
    pub(crate) fn new(host: Arc<Host>, folder: PathBuf) -> Self {
        Self { host, folder, cancel: CancellationToken::new(), time_cap: Duration::from_secs(30 * 60) }
    }

    /// Once `token` is cancelled, a call ends its processes and then fails with `Cancelled`.
    pub fn cancelled_by(self, token: CancellationToken) -> Self {
        Self { cancel: token, ..self }
    }

    /// The wait for a free slot does not count.
    pub fn time_cap(self, each_call: Duration) -> Self {
        Self { time_cap: each_call, ..self }
    }

    /// The end of what the phase has printed so far, redacted.
    pub async fn log(&self, phase: Phase) -> String {
        log::read(&self.log_file(phase)).await
    }

    pub async fn remove(&self) -> Result<()> {
        // What a crash leaves of the folder must not pass for a checkout.
        self.forget_checkout().await?;
        Ok(folders::remove(&self.folder).await?)
    }

    pub(crate) fn log_file(&self, phase: Phase) -> PathBuf {
        self.folder.join(format!("{}.log", phase.name()))
    }

    /// The fetched history, whose objects the work tree borrows.
    pub(crate) fn history(&self, access: Access) -> Mount {
        Mount::new(self.folder.join("git"), "/pier/git", access)
    }

    pub(crate) fn tree(&self, access: Access) -> Mount {
        Mount::new(self.folder.join("tree"), WORK, access)
    }

    /// What repository code sees of the job.
    pub(crate) fn workplace(&self, access: Access) -> Vec<Mount> {
        let home = Mount::new(self.folder.join("home"), HOME, Access::Write);
        vec![self.history(Access::ReadOnly), self.tree(access), home]
    }
}
