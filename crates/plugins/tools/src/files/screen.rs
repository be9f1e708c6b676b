use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pier_sandbox::admit;

/// [`admit`] for the many entries below a folder that was admitted. Most cost no further system call.
pub(crate) struct Screen {
    private: Vec<PathBuf>,
    /// Device and inode.
    private_ids: Vec<(u64, u64)>,
    device: Option<u64>,
}

impl Screen {
    pub(super) fn new(folder: &Path, private: Vec<PathBuf>) -> Self {
        let private_ids =
            private.iter().flat_map(|path| path.metadata()).map(|found| (found.dev(), found.ino())).collect();
        Self { private, private_ids, device: folder.metadata().ok().map(|folder| folder.dev()) }
    }

    /// `found` describes the entry itself, not what it may link to. Its folder has been admitted.
    pub fn admits(&self, path: &Path, found: &Metadata) -> bool {
        let is_ordinary = Some(found.dev()) == self.device
            && (found.is_dir() || (found.is_file() && found.nlink() == 1))
            && !self.private_ids.contains(&(found.dev(), found.ino()));
        is_ordinary || admit(path, &self.private).is_ok()
    }
}
