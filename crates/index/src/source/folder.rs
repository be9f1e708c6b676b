use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use xxhash_rust::xxh3::Xxh3;

use super::git;
use crate::build::{Intake, check_file_count};
use crate::limits::MAX_PATH_DEPTH;
use crate::progress::Watch;
use crate::{IndexError, Revision};

/// A working folder's files, less those that git ignores and does not track.
pub struct Listing {
    root: PathBuf,
    entries: BTreeMap<PathBuf, std::fs::Metadata>,
    pub revision: Revision,
    pub fingerprint: u64,
}

/// `.env` and its variants, which hold secrets even where nothing ignores them.
fn holds_secrets(name: &str) -> bool {
    let is_pattern = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    (name.ends_with(".env") || name.starts_with(".env.") || name == ".envrc") && !is_pattern
}

/// Lists `root`, leaving out the `index` if it lies inside.
pub fn list(root: &Path, index: &Path, watch: Watch) -> Result<Listing, IndexError> {
    let unreadable = |cause| IndexError::Source(format!("{}: {cause}", root.display()));
    let (root, index) = (root.canonicalize().map_err(unreadable)?, index.canonicalize()?);
    root.read_dir().map_err(unreadable)?;
    let in_git = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(&root);
    walk.hidden(false).parents(in_git).require_git(in_git).max_depth(Some(MAX_PATH_DEPTH));
    walk.filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != index);

    let tracked = if in_git { git::tracked_though_ignored(&root, watch).unwrap_or_default() } else { Vec::new() };
    // A folder on the way may have become a link since git saw it.
    let tracked = tracked.into_iter().map(|path| root.join(path));
    let tracked = tracked.filter(|path| path.canonicalize().is_ok_and(|real| real == *path));
    let mut entries = BTreeMap::new();
    // What cannot be read, or has just been removed, is not there.
    for path in walk.build().flatten().map(DirEntry::into_path).chain(tracked) {
        watch.check()?;
        if let Some(about) = path.symlink_metadata().ok().filter(|about| !about.is_dir()) {
            entries.insert(path, about);
            check_file_count(entries.len() as u64)?;
        }
    }
    let mut hash = Xxh3::new();
    for (path, about) in &entries {
        hash.update(path.as_os_str().as_encoded_bytes());
        hash.update(bytemuck::cast_slice(&[
            about.size() as i64,
            about.ino() as i64,
            about.ctime(),
            about.ctime_nsec(),
        ]));
    }
    let fingerprint = hash.digest();
    let revision = in_git.then(|| git::checked_out(&root, watch).ok()).flatten();
    let revision =
        revision.unwrap_or_else(|| Revision { branch: String::new(), commit: format!("folder-{fingerprint:016x}") });
    Ok(Listing { root, entries, revision, fingerprint })
}

impl Listing {
    pub fn read(&self, intake: &mut Intake) -> Result<(), IndexError> {
        for (file, about) in &self.entries {
            let path = file.strip_prefix(&self.root).ok().and_then(Path::to_str);
            let path = path.filter(|path| about.is_file() && !holds_secrets(crate::path::name(path)));
            intake.offer(path, about.size(), || Ok(read_listed(file, about)))?;
        }
        Ok(())
    }
}

/// Reads a file, unless a link or anything else has taken its place since it was listed.
fn read_listed(path: &Path, listed: &std::fs::Metadata) -> Option<Vec<u8>> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    file.metadata().ok().filter(|now| now.is_file() && (now.dev(), now.ino()) == (listed.dev(), listed.ino()))?;
    let mut bytes = Vec::with_capacity(listed.size() as usize);
    file.take(listed.size()).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
