use serde::{Deserialize, Serialize};

use super::patch::LARGEST_PATCH;
use super::{PATCH_FILE, Patch, Remote, branch_ref, commit_id, split_names, step};
use crate::error::Result;
use crate::folders::Scratch;
use crate::init::INPUT;
use crate::{Access, Job, Mount, Phase, RunnerError};

/// Everything that decides a commit's id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub parent: String,
    pub patch: Patch,
    pub message: String,
    pub author: String,
    pub email: String,
    /// Seconds since 1970.
    pub time: i64,
}

/// Where a branch must be for a push to move it. Neither lets a push discard a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    NewBranch,
    AtParent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Landing {
    /// The branch has the commit, perhaps below later ones.
    Landed,
    /// The branch is as it was leased.
    Absent,
    /// Somebody else has moved the branch here, or deleted it.
    Moved(Option<String>),
}

/// A commit in a clean clone, which lasts as long as this does.
pub struct Commit {
    job: Job,
    clone: Scratch,
    id: String,
    parent: String,
}

impl Job {
    /// Makes the commit without writing to `remote`. It needs no checkout, and a change always gives the same commit.
    pub async fn commit(&self, remote: &Remote, change: &Change) -> Result<Commit> {
        if change.patch.is_empty() {
            return Err(RunnerError::PatchEmpty);
        } else if change.patch.text.len() > LARGEST_PATCH {
            return Err(RunnerError::PatchTooLarge);
        }
        let mut call = self.call(Phase::Publish).await?;
        let clone = Scratch::within(&self.folder).await?;
        let message = format!("{}\n", change.message.replace('\0', "").trim());
        let mut process = step(&["commit", commit_id(&change.parent)?], mounts(&clone));
        process.files = vec![(PATCH_FILE.into(), &change.patch.text), (INPUT.into(), &message)];
        let time = format!("@{} +0000", change.time);
        for (names, value) in [
            (["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], &change.author),
            (["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], &change.email),
            (["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], &time),
        ] {
            process.sandbox.env.extend(names.map(|name| (name, value.clone())));
        }

        // These names are git's own account of the commit. The patch's list could lie.
        let output = call.remote_git(remote, process).await?;
        let (files, id) = split_names(&output);
        if let Some(file) = files.iter().find(|file| is_protected(file)) {
            return Err(RunnerError::ProtectedPath(file.clone()));
        } else if files.is_empty() {
            return Err(RunnerError::PatchEmpty);
        }
        let id = commit_id(String::from_utf8_lossy(id).trim())?.to_owned();
        call.note(&format!("Committed {id} on {}\n", change.parent)).await?;
        Ok(Commit { job: self.clone(), clone, id, parent: change.parent.clone() })
    }

    pub async fn branch_head(&self, remote: &Remote, branch: &str) -> Result<Option<String>> {
        let name = branch_ref(branch)?;
        let listed = self.call(Phase::Publish).await?.remote_git(remote, step(&["list", &name], Vec::new())).await?;
        let listed = String::from_utf8_lossy(&listed);
        // git lists every ref that ends in the name.
        let found = listed.lines().filter_map(|line| line.split_once('\t')).find(|(_, listed)| *listed == name);
        found.map(|(id, _)| commit_id(id).map(str::to_owned)).transpose()
    }
}

impl Commit {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Writes nothing if the commit has landed, so it may be repeated whenever its outcome is unknown.
    pub async fn push(&self, remote: &Remote, branch: &str, lease: Lease) -> Result<()> {
        let mut landing = self.landing(remote, branch, lease).await?;
        if landing == Landing::Absent {
            let words = ["push", &self.id, &branch_ref(branch)?, self.leased(lease).unwrap_or_default()];
            let Err(error) = self.git(remote, &words).await else { return Ok(()) };
            // The reply may have been lost, or the lease.
            landing = match self.landing(remote, branch, lease).await {
                Ok(Landing::Absent) | Err(_) => return Err(error),
                Ok(landing) => landing,
            };
        }
        if landing == Landing::Landed { Ok(()) } else { Err(RunnerError::HeadMoved) }
    }

    /// Only reads.
    pub async fn landing(&self, remote: &Remote, branch: &str, lease: Lease) -> Result<Landing> {
        let head = self.job.branch_head(remote, branch).await?;
        if head.as_deref() == self.leased(lease) {
            return Ok(Landing::Absent);
        }
        let Some(id) = &head else { return Ok(Landing::Moved(None)) };
        let has_landed = *id == self.id || self.git(remote, &["lacks", id, &self.id]).await?.is_empty();
        Ok(if has_landed { Landing::Landed } else { Landing::Moved(head) })
    }

    fn leased(&self, lease: Lease) -> Option<&str> {
        (lease == Lease::AtParent).then_some(self.parent.as_str())
    }

    async fn git(&self, remote: &Remote, words: &[&str]) -> Result<Vec<u8>> {
        self.job.call(Phase::Publish).await?.remote_git(remote, step(words, mounts(&self.clone))).await
    }
}

fn mounts(clone: &Scratch) -> Vec<Mount> {
    vec![Mount::new(clone.path(), "/pier/git", Access::Write)]
}

/// Workflows there run with the repository's secrets.
fn is_protected(file: &str) -> bool {
    file.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(".github"))
}
