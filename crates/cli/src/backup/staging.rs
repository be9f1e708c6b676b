//! A backup is written under a hidden name, and gets its own only once it is whole and on disk.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::failure::Failure;

/// Dropping it removes what has been written.
pub struct Staging {
    draft: TempDir,
    destination: PathBuf,
}

impl Staging {
    pub fn new(destination: &Path, data: &Path) -> Result<Self, Failure> {
        let destination: PathBuf = std::path::absolute(destination)?.components().collect();
        if destination.symlink_metadata().is_ok() {
            return Err(cannot(&destination, "it exists, and a backup replaces nothing"));
        }
        let parent = destination.parent().unwrap_or(&destination).canonicalize();
        let parent = parent.map_err(|error| cannot(&destination, format!("the folder above it: {error}")))?;
        if data.canonicalize().is_ok_and(|data| parent.starts_with(data)) {
            return Err(cannot(&destination, "it is inside the data folder"));
        }
        let mut builder = tempfile::Builder::new();
        let draft = builder.prefix(".pier-backup-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
        Ok(Self { draft: draft.map_err(|error| cannot(&destination, error))?, destination })
    }

    pub fn path(&self) -> &Path {
        self.draft.path()
    }

    /// If the name has been taken meanwhile, this fails: a folder can be renamed over nothing but an empty one.
    pub fn publish(mut self) -> Result<(), Failure> {
        let failed = |error| cannot(&self.destination, error);
        sync_all_in(self.draft.path()).and_then(|()| fs::rename(&self.draft, &self.destination)).map_err(failed)?;
        self.draft.disable_cleanup(true);
        self.destination.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all()).map_err(failed)
    }
}

/// One call for the whole file system costs far less than one for each file.
#[cfg(target_os = "linux")]
fn sync_all_in(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_all_in(folder: &Path) -> io::Result<()> {
    rustix::fs::sync();
    File::open(folder)?.sync_all()
}

fn cannot(destination: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot back up to {}: {cause}", destination.display()))
}
