//! Work that holds its thread. A small machine's service has one thread for all its tasks.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::runtime::{Handle, RuntimeFlavor};

/// Does `work` here and now, while another thread takes over the other tasks, where the runtime can have one.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    let can_hand_over =
        Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    if can_hand_over { tokio::task::block_in_place(work) } else { work() }
}

/// A private folder that a plugin may fill with any number of files. Dropping it removes them.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    pub fn new(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(prefix)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .map(TempDir::keep)
            .map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        blocking(|| std::fs::remove_dir_all(&self.0).ok());
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_go_on_while_one_holds_the_only_thread() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let waiting = tokio::spawn(async move {
            tokio::spawn(async move { sender.send("heard").unwrap() });
            super::blocking(|| receiver.recv_timeout(std::time::Duration::from_secs(60)))
        });
        assert_eq!(waiting.await.unwrap(), Ok("heard"));
    }
}
