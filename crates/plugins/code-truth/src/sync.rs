//! One sync: it asks GitHub for the default branch's head, and indexes that commit's archive if it is new.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_github::{Github, GithubError};
use pier_index::{Index, MAX_ARCHIVE_BYTES, Progress, Revision, Snapshot};
use tokio::sync::Semaphore;

use crate::source::Source;
use crate::status::{CodeTruthFailure, CodeTruthProgress};

const INDEX: &str = "index";

/// Dropping it stops the indexing, and deletes the archive.
pub struct Attempt<'a> {
    source: &'a Source,
    stage: Mutex<CodeTruthProgress>,
    indexing: Arc<Progress>,
    /// Keeps the other processes of this data folder from the archive.
    lock: Mutex<Option<File>>,
}

pub fn snapshot_of(source: &Source) -> Option<Snapshot> {
    index_of(source).current()
}

fn index_of(source: &Source) -> Index {
    Index::at(source.folder.join(INDEX))
}

impl<'a> Attempt<'a> {
    pub fn new(source: &'a Source) -> Self {
        let stage = Mutex::new(CodeTruthProgress::Checking);
        Self { source, stage, indexing: Arc::default(), lock: Mutex::default() }
    }

    /// It takes one of `slots` only if there is something to index.
    pub async fn run(&self, github: &Github, slots: &Semaphore) -> Result<(), CodeTruthFailure> {
        let folder = self.source.folder.clone();
        let lock = blocking(move || lock(&folder)).await?.map_err(unstorable)?;
        *self.lock.lock() = Some(lock);

        let access = self.source.access(github).await?;
        let branch = access.default_branch().await?;
        let revision = Revision { commit: access.head(&branch).await?, branch };
        let is_current =
            |it: Snapshot| it.summary().branch == revision.branch && it.summary().commit == revision.commit;
        if snapshot_of(self.source).is_some_and(is_current) {
            return Ok(());
        }

        *self.stage.lock() = CodeTruthProgress::Waiting;
        let _slot = slots.acquire().await;
        *self.stage.lock() = CodeTruthProgress::Downloading { bytes: 0 };
        access.download_tarball(&revision.commit, &self.archive(), MAX_ARCHIVE_BYTES).await?;

        *self.stage.lock() = CodeTruthProgress::Indexing { files: 0, percent: 0 };
        let archive = BufReader::new(File::open(self.archive()).map_err(unstorable)?);
        let (index, progress) = (index_of(self.source), self.indexing.clone());
        let built = blocking(move || index.build_from_tarball(archive, revision, &progress)).await?;
        built.map(drop).map_err(|error| CodeTruthFailure::new(error.code(), error))
    }

    pub async fn delete_index(&self) {
        match tokio::fs::remove_dir_all(self.source.folder.join(INDEX)).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => tracing::warn!(%error, "Cannot delete an index"),
            _ => {}
        }
    }

    pub fn progress(&self) -> CodeTruthProgress {
        let (stage, bytes) = (*self.stage.lock(), fs::metadata(self.archive()).map_or(0, |file| file.len()));
        match stage {
            CodeTruthProgress::Downloading { .. } => CodeTruthProgress::Downloading { bytes },
            CodeTruthProgress::Indexing { .. } => {
                let percent = (100 * self.indexing.bytes() / bytes.max(1)).min(100);
                CodeTruthProgress::Indexing { files: self.indexing.files(), percent }
            }
            other => other,
        }
    }

    fn archive(&self) -> PathBuf {
        self.source.folder.join("download.tar.gz")
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.indexing.cancel();
        if self.lock.get_mut().is_some() {
            // One that stays is overwritten by the next.
            fs::remove_file(self.archive()).ok();
        }
    }
}

impl From<GithubError> for CodeTruthFailure {
    fn from(error: GithubError) -> Self {
        Self::new(error.code, error.message)
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let file = File::create(folder.join("lock"))?;
    file.lock().map(|()| file)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, CodeTruthFailure> {
    tokio::task::spawn_blocking(work).await.map_err(|_| unstorable(io::Error::other("the work was cut off")))
}

fn unstorable(error: io::Error) -> CodeTruthFailure {
    CodeTruthFailure::new("index_storage_failed", format!("cannot write the index: {error}"))
}
