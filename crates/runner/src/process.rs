//! Describes a process, and lays out the files and sockets that its sandbox needs.

use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use tokio::net::UnixListener;
use tokio::task::JoinSet;

use crate::error::Result;
use crate::folders::{self, Scratch};
use crate::init::{MEMORY, SOCKETS};
use crate::job::{HOME, WORK};
use crate::runner::Host;
use crate::{Access, INIT_ARGUMENT, Mount, RunnerError, Sandbox, egress};

const PIER: &str = "/pier/bin/pier";
const EGRESS_PORT: u16 = 31280;
pub(crate) const MODEL_PORT: u16 = 31281;
/// The kernel's limit on one argument.
const LONGEST_WORD: usize = (128 << 10) - 1;

#[derive(Default)]
pub(crate) struct Process<'a> {
    /// Its `folder` is the work tree, where that is mounted.
    pub sandbox: Sandbox,
    /// Read-only, by path and content.
    pub files: Vec<(String, &'a str)>,
    pub has_egress: bool,
    /// Served at [`MODEL_PORT`].
    pub model: Option<axum::Router>,
}

/// A sandbox that is ready to start. Dropping this stops its servers and removes its temporary files.
pub(crate) struct Stage {
    pub sandbox: Sandbox,
    servers: JoinSet<io::Result<()>>,
    scratch: Scratch,
}

impl Process<'_> {
    pub fn new(words: &[&str], mounts: Vec<Mount>) -> Self {
        let words = words.iter().map(|word| (*word).to_owned()).collect();
        Self { sandbox: Sandbox { words, mounts, ..Sandbox::default() }, ..Self::default() }
    }

    pub async fn stage(self, host: &Host, folder: &Path) -> Result<Stage> {
        let Self { mut sandbox, files, has_egress, model } = self;
        if sandbox.words.iter().any(|word| word.contains('\0') || word.len() > LONGEST_WORD) {
            return Err(RunnerError::Invalid("a command holds a NUL, or is longer than 128 KiB".into()));
        }
        sandbox.words.splice(..0, [PIER.to_owned(), INIT_ARGUMENT.to_owned()]);
        sandbox.mounts.push(Mount::new(&host.pier, PIER, Access::ReadOnly));
        sandbox.folder = if sandbox.mounts.iter().any(|mount| mount.target == WORK) { WORK } else { "/tmp" };
        let common = [("HOME", HOME), ("USER", "pier"), ("LANG", "C.UTF-8"), ("CI", "1"), ("NO_COLOR", "1")];
        sandbox.env.extend(common.map(|(name, value)| (name, value.to_owned())));
        sandbox.env.extend(host.memory_mib.map(|mib| (MEMORY, (u64::from(mib) << 20).to_string())));

        let mut stage = Stage { sandbox, servers: JoinSet::new(), scratch: Scratch::within(folder).await? };
        stage.add_folder("/tmp").await?;
        stage.add_folder(HOME).await?;
        for &(target, text) in host.isolation.files() {
            stage.add_file(target, text).await?;
        }
        for (target, text) in files {
            stage.add_file(&target, text).await?;
        }
        if has_egress {
            let listener = stage.listen(EGRESS_PORT)?;
            stage.servers.spawn(egress::serve(listener, host.trust.clone()));
            stage.sandbox.env.extend(egress::variables(EGRESS_PORT));
        }
        if let Some(model) = model {
            let listener = stage.listen(MODEL_PORT)?;
            stage.servers.spawn(axum::serve(listener, model).into_future());
        }
        Ok(stage)
    }
}

impl Stage {
    /// An empty folder, unless something is mounted there.
    async fn add_folder(&mut self, target: &str) -> io::Result<()> {
        if self.sandbox.mounts.iter().any(|mount| mount.target == target) {
            return Ok(());
        }
        let name = self.mount(target, Access::Write);
        folders::create(&self.scratch.path().join(name)).await
    }

    async fn add_file(&mut self, target: &str, text: &str) -> io::Result<()> {
        let name = self.mount(target, Access::ReadOnly);
        tokio::fs::write(self.scratch.path().join(name), text).await
    }

    fn listen(&mut self, port: u16) -> io::Result<UnixListener> {
        let name = self.mount(&format!("{SOCKETS}/{port}"), Access::ReadOnly);
        // A socket's address has room for 107 bytes, which the folder's own path may pass.
        let folder = std::fs::File::open(self.scratch.path())?;
        UnixListener::bind(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))
    }

    /// Gives the name, in the scratch folder, of what will be at `target`.
    fn mount(&mut self, target: &str, access: Access) -> String {
        let name = self.sandbox.mounts.len().to_string();
        self.sandbox.mounts.push(Mount::new(self.scratch.path().join(&name), target, access));
        name
    }
}
