//! What was made from source files, on disk. Whatever goes wrong here, it is simply made again.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, io, process};

use rustix::process::{Resource, getrlimit};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// Tells this executable from any other, whose compiler or QuickJS may differ.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    let executable = env::current_exe().and_then(fs::metadata).ok()?;
    Some(format!("{:?}", (env!("CARGO_PKG_VERSION"), executable.len(), executable.mtime(), executable.mtime_nsec())))
});

/// Without a folder, it keeps nothing.
#[derive(Clone, Default)]
pub struct Cache(pub Option<PathBuf>);

/// The place of one thing, which each new version of it takes over. It holds the content, then a checksum.
pub struct Slot {
    path: PathBuf,
    /// Has read all that the content was made from, so the checksum fits only the same input and intact content.
    key: Xxh3,
}

impl Cache {
    /// The place in the subfolder `kind` for what is called `name` and is made from `inputs`.
    pub fn slot(&self, kind: &str, name: &str, inputs: &[&str]) -> Option<Slot> {
        let path = self.0.as_ref()?.join(kind).join(format!("{:032x}", xxh3_128(name.as_bytes())));
        let mut key = Xxh3::new();
        for part in [BUILD.as_deref()?, name].iter().chain(inputs) {
            key.update(&part.len().to_le_bytes());
            key.update(part.as_bytes());
        }
        Some(Slot { path, key })
    }
}

impl Slot {
    /// What this executable wrote for the same inputs.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut stored = fs::read(&self.path).ok()?;
        let (content, _) = stored.split_last_chunk().filter(|(content, sum)| **sum == self.checksum(content))?;
        stored.truncate(content.len());
        Some(stored)
    }

    pub fn write(&self, content: &[u8]) {
        let stored = [content, &self.checksum(content)].concat();
        // Writing past this limit would end the process with a signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| stored.len() as u64 > limit) {
            return;
        }
        let draft = self.path.with_extension(process::id().to_string());
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(self.path.with_file_name(""))?;
            fs::write(&draft, stored)?;
            fs::rename(&draft, &self.path)
        };
        if write().is_err() {
            fs::remove_file(&draft).ok();
        }
    }

    fn checksum(&self, content: &[u8]) -> [u8; 16] {
        let mut sum = self.key.clone();
        sum.update(content);
        sum.digest128().to_le_bytes()
    }
}
