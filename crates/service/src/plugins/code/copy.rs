//! A guest runs a copy of the pinned code, so that no later edit reaches it, whichever engine loads it and whenever.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pier_config::Env;
use pier_core::TemporaryFolder;
use ring::digest::Digest;

use super::sources::{Content, MOST_BYTES};
use super::{CodeError, Sources, temporary_folder};

/// Holds each file under its whole original path, so that imports resolve as they did. Dropping it removes it.
///
/// It cannot lie in the data folder, which is closed to confined guests.
pub struct CodeFolder(TemporaryFolder);

pub struct Copied {
    /// In the copy.
    pub entry: PathBuf,
    originals: Vec<Original>,
}

struct Original {
    path: PathBuf,
    /// From before it was read.
    stamp: Option<(u64, SystemTime)>,
    hash: Digest,
}

impl CodeFolder {
    pub fn new(env: &Env) -> Result<Self, CodeError> {
        let parent = temporary_folder(env);
        TemporaryFolder::new(&parent, "pier-code-").map(Self).map_err(CodeError::at(&parent))
    }

    pub fn place_of(&self, original: &Path) -> PathBuf {
        self.root().join(original.strip_prefix("/").unwrap_or(original))
    }

    pub fn root(&self) -> PathBuf {
        self.0.path().join("root")
    }

    /// For what is compiled from the copy, which is of no use once that has gone.
    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    /// After an error, nothing in the folder may be run.
    pub fn add(&self, sources: &Sources, pin: &str) -> Result<Copied, CodeError> {
        let stamps: Vec<_> = sources.own_imports.iter().map(|path| (path, stamp(path))).collect();
        let (mut stamps, mut originals) = (stamps.into_iter().peekable(), Vec::new());
        let digest = sources.read(|Content { path, bytes, hash, is_executable }| {
            // Both are in the order of their paths.
            if let Some((_, stamp)) = stamps.next_if(|(own, _)| *own == path) {
                originals.push(Original { path: path.to_owned(), stamp, hash });
            }
            self.write(path, &bytes, is_executable).map(drop)
        })?;
        if digest != pin {
            return Err(CodeError::Changed);
        }
        for (link, target) in &sources.links {
            let place = self.place_of(link);
            if !place.is_symlink() {
                make_parent(&place)
                    .and_then(|()| symlink(self.place_of(target), &place))
                    .map_err(CodeError::at(&place))?;
            }
        }
        Ok(Copied { entry: self.place_of(&sources.entry), originals })
    }

    /// Returns its place. Plugins may share a file, if they were pinned with the same one.
    pub fn write(&self, original: &Path, bytes: &[u8], is_executable: bool) -> Result<PathBuf, CodeError> {
        let (place, mode) = (self.place_of(original), if is_executable { 0o500 } else { 0o400 });
        let created =
            make_parent(&place).and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(&place));
        match created.and_then(|mut file| file.write_all(bytes)) {
            Ok(()) => Ok(place),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(CodeError::at(&place)(error)),
            Err(_) if fs::read(&place).is_ok_and(|shared| shared == bytes) => Ok(place),
            Err(_) => Err(CodeError::Changed),
        }
    }
}

impl Copied {
    /// Whether the plugin's own files still are what was copied. It is cheap enough to ask before each factory.
    pub fn is_current(&self) -> bool {
        self.originals.iter().all(|Original { path, stamp: then, hash }| {
            stamp(path) == *then || Content::read(path, MOST_BYTES).is_ok_and(|now| now.hash.as_ref() == hash.as_ref())
        })
    }
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    file.metadata().and_then(|status| Ok((status.len(), status.modified()?))).ok()
}

pub(super) fn make_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}
