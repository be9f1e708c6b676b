//! Compiled files on disk. Whatever goes wrong here, the file is simply compiled again.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::{env, io, process};

use rquickjs::{Ctx, Module};
use rustix::process::{Resource, getrlimit};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

pub struct Cache {
    folder: PathBuf,
    /// Tells this executable from any other, whose compiler or QuickJS may differ.
    build: Option<String>,
}

/// The place of one source file, which each new version of it takes over. It holds a checksum, then bytecode.
pub struct Slot {
    path: PathBuf,
    /// Has read all that the bytecode was made from, so the checksum fits only the same input and intact bytecode.
    key: Xxh3,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        let build = env::current_exe().and_then(fs::metadata).ok().map(|executable| {
            format!("{:?}", (env!("CARGO_PKG_VERSION"), executable.len(), executable.mtime(), executable.mtime_nsec()))
        });
        Self { folder: folder.join("bytecode"), build }
    }

    pub fn slot(&self, file: &str, scope: &str, text: &str) -> Option<Slot> {
        let mut key = Xxh3::new();
        for part in [self.build.as_deref()?, file, scope, text] {
            key.update(&part.len().to_le_bytes());
            key.update(part.as_bytes());
        }
        Some(Slot { path: self.folder.join(format!("{:032x}", xxh3_128(file.as_bytes()))), key })
    }
}

impl Slot {
    pub fn load<'js>(&self, ctx: &Ctx<'js>) -> Option<Module<'js>> {
        let stored = fs::read(&self.path).ok()?;
        let (_, bytecode) = stored.split_first_chunk().filter(|(sum, bytecode)| **sum == self.checksum(bytecode))?;
        // SAFETY: by the checksum, this executable wrote these very bytes. QuickJS copies what it keeps of them.
        #[expect(unsafe_code, reason = "QuickJS does not verify bytecode")]
        let module = unsafe { Module::load(ctx.clone(), bytecode) };
        module.map_err(|_| ctx.catch()).ok()
    }

    pub fn store(&self, bytecode: &[u8]) {
        let content = [&self.checksum(bytecode), bytecode].concat();
        // Writing past this limit would end the process with a signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| content.len() as u64 > limit) {
            return;
        }
        let draft = self.path.with_extension(process::id().to_string());
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(self.path.with_file_name(""))?;
            fs::write(&draft, content)?;
            fs::rename(&draft, &self.path)
        };
        if write().is_err() {
            fs::remove_file(&draft).ok();
        }
    }

    fn checksum(&self, bytecode: &[u8]) -> [u8; 16] {
        let mut sum = self.key.clone();
        sum.update(bytecode);
        sum.digest128().to_le_bytes()
    }
}
