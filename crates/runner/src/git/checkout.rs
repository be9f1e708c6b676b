use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Remote, branch_ref, commit_id, step};
use crate::error::Result;
use crate::process::Process;
use crate::{Access, Job, Phase, RunnerError, folders};

#[derive(Clone, Debug, PartialEq)]
pub enum Revision {
    Branch(String),
    /// The head of a pull request, which the base repository has even for a fork.
    Pull(u64),
    Commit(String),
}

/// The commits that a job is pinned to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    pub head: String,
    pub base: Option<String>,
    pub merge_base: Option<String>,
}

impl Revision {
    fn source(&self) -> Result<String> {
        match self {
            Self::Branch(name) => branch_ref(name),
            Self::Pull(number) => Ok(format!("refs/pull/{number}/head")),
            Self::Commit(id) => commit_id(id).map(str::to_owned),
        }
    }
}

impl Job {
    /// Fetches both revisions with their history, and makes a fresh work tree at `head`. The home folder, Codex's
    /// thread and the logs stay.
    pub async fn prepare(&self, remote: &Remote, head: &Revision, base: Option<&Revision>) -> Result<Checkout> {
        let (head, base) = (head.source()?, base.map(Revision::source).transpose()?.unwrap_or_default());
        let mut call = self.call(Phase::Prepare).await?;
        self.forget_checkout().await?;
        for name in ["tree", "marks"] {
            folders::remove(&self.folder.join(name)).await?;
        }
        for name in ["git", "tree", "marks", "home", "codex"] {
            folders::create(&self.folder.join(name)).await?;
        }

        call.note(&format!("Fetching {}\n", [head.as_str(), &base].join(" ").trim_end())).await?;
        let pinned = call.remote_git(remote, step(&["fetch", &head, &base], vec![self.history(Access::Write)])).await?;
        let pinned = String::from_utf8_lossy(&pinned);
        let mut ids = pinned.lines().map(str::to_owned);
        let checkout = Checkout { head: ids.next().unwrap_or_default(), base: ids.next(), merge_base: ids.next() };

        let mounts = vec![self.history(Access::ReadOnly), self.tree(Access::Write)];
        call.git(step(&["check_out", commit_id(&checkout.head)?], mounts)).await?;
        call.note(&format!("Checked out {}\n", checkout.head)).await?;
        folders::replace(&self.checkout_file(), &serde_json::to_vec(&checkout).map_err(io::Error::from)?).await?;
        Ok(checkout)
    }

    /// What the last [`Self::prepare`] pinned, if it finished and the folder is still on this machine.
    pub async fn checkout(&self) -> Option<Checkout> {
        serde_json::from_slice(&tokio::fs::read(self.checkout_file()).await.ok()?).ok()
    }

    pub(crate) async fn head(&self) -> Result<String> {
        self.checkout().await.map(|checkout| checkout.head).ok_or(RunnerError::NotPrepared)
    }

    pub(crate) async fn forget_checkout(&self) -> io::Result<()> {
        folders::remove(&self.checkout_file()).await
    }

    pub(crate) fn in_throwaway_tree(&self, at: &str, words: &[&str]) -> Result<Process<'static>> {
        Ok(step(&[&["visit", commit_id(at)?], words].concat(), vec![self.history(Access::ReadOnly)]))
    }

    fn checkout_file(&self) -> PathBuf {
        self.folder.join("checkout.json")
    }
}
