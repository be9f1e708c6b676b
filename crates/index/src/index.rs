use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::build::{Intake, build};
use crate::progress::Watch;
use crate::source::{folder, git, tarball};
use crate::{IndexError, Progress, Snapshot};

const CURRENT: &str = "current";
const PREVIOUS: &str = "previous";
/// Holds all that a build has not published yet.
const SCRATCH: &str = "scratch";

#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub branch: String,
    pub commit: String,
}

/// The folder of one repository's snapshots.
///
/// Builds take turns, across processes too, and one that fails changes nothing. The last two snapshots have names;
/// an older one lasts while it is mapped.
#[derive(Clone, Debug)]
pub struct Index {
    folder: PathBuf,
}

impl Index {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The index in `cache` of the repository that `key` stands for. The key may hold a secret.
    pub fn cached(cache: &Path, key: &[u8]) -> Self {
        Self::at(cache.join(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(key))))
    }

    /// The newest snapshot that can be read.
    pub fn current(&self) -> Option<Snapshot> {
        [CURRENT, PREVIOUS].iter().find_map(|name| Snapshot::open(&self.folder.join(name)))
    }

    /// Indexes a `.tar.gz` that has one top folder, as GitHub serves it.
    pub fn build_from_tarball(
        &self,
        tar_gz: impl Read + Send,
        revision: Revision,
        progress: &Progress,
    ) -> Result<Snapshot, IndexError> {
        let turn = Turn::take(self, progress)?;
        turn.publish(revision, None, |intake| tarball::read_gzipped(tar_gz, intake, turn.watch))
    }

    /// Indexes a folder's files as they are now, unless none has changed.
    pub fn build_from_folder(&self, root: &Path, progress: &Progress) -> Result<Snapshot, IndexError> {
        let turn = Turn::take(self, progress)?;
        let listing = folder::list(root, &self.folder, turn.watch)?;
        match turn.last_at(&listing.revision, Some(listing.fingerprint)) {
            Some(last) => Ok(last),
            None => turn.publish(listing.revision.clone(), Some(listing.fingerprint), |intake| listing.read(intake)),
        }
    }

    /// Indexes the default branch at a git URL, unless it has not moved.
    pub fn build_from_git(&self, url: &str, progress: &Progress) -> Result<Snapshot, IndexError> {
        let turn = Turn::take(self, progress)?;
        let remote = git::Remote { url, scratch: &turn.scratch, watch: turn.watch };
        if let Some(last) = turn.last_at(&remote.head()?, None) {
            return Ok(last);
        }
        turn.publish(remote.download()?, None, |intake| remote.read(intake))
    }
}

/// The sole right to build in an index.
struct Turn<'a> {
    folder: &'a Path,
    scratch: PathBuf,
    watch: Watch<'a>,
    last: Option<Snapshot>,
    _lock: File,
}

impl<'a> Turn<'a> {
    fn take(index: &'a Index, progress: &'a Progress) -> Result<Self, IndexError> {
        let (folder, watch) = (index.folder.as_path(), Watch::start(progress));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        while let Err(refusal) = lock.try_lock() {
            if let TryLockError::Error(cause) = refusal {
                return Err(cause.into());
            }
            watch.check()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        // A build that was killed left its own behind.
        let scratch = std::path::absolute(folder.join(SCRATCH))?;
        unless_missing(fs::remove_dir_all(&scratch))?;
        fs::create_dir(&scratch)?;
        Ok(Self { folder, scratch, watch, last: index.current().filter(Snapshot::is_intact), _lock: lock })
    }

    fn last_at(&self, revision: &Revision, fingerprint: Option<u64>) -> Option<Snapshot> {
        self.last.clone().filter(|last| {
            let summary = last.summary();
            summary.commit == revision.commit
                && summary.branch == revision.branch
                && last.footer().fingerprint == fingerprint
        })
    }

    fn publish(
        &self,
        revision: Revision,
        fingerprint: Option<u64>,
        source: impl FnOnce(&mut Intake) -> Result<(), IndexError>,
    ) -> Result<Snapshot, IndexError> {
        let (draft, current) = (self.scratch.join("snapshot"), self.folder.join(CURRENT));
        build(File::create_new(&draft)?, self.last.as_ref(), self.watch, source)?.finish(revision, fingerprint)?;
        let snapshot = Snapshot::open(&draft).ok_or_else(|| io::Error::other("the new snapshot cannot be opened"))?;
        // A link, so that `current` is never missing. A file system without links keeps one snapshot.
        let link = self.scratch.join(PREVIOUS);
        if Snapshot::open(&current).is_some() && fs::hard_link(&current, &link).is_ok() {
            fs::rename(link, self.folder.join(PREVIOUS))?;
        }
        fs::rename(draft, current)?;
        File::open(self.folder)?.sync_all()?;
        Ok(snapshot)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // The next turn tries again.
        let _ = fs::remove_dir_all(&self.scratch);
    }
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
