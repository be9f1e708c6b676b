//! Folders that sandboxes have written to.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A folder that is removed in the background when this is dropped.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub async fn within(parent: &Path) -> io::Result<Self> {
        let parent = parent.to_owned();
        let create = move || tempfile::Builder::new().prefix(".scratch-").tempdir_in(parent);
        Ok(Self(tokio::task::spawn_blocking(create).await??.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays behind goes with its job.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let path = std::mem::take(&mut self.0);
            runtime.spawn_blocking(move || remove_now(&path));
        }
    }
}

/// Whether `name` is safe as one part of a path.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=100).contains(&name.len()) && !name.starts_with('.') && name.bytes().all(is_plain)
}

pub(crate) async fn create(path: &Path) -> io::Result<()> {
    tokio::fs::DirBuilder::new().recursive(true).mode(0o700).create(path).await
}

/// Removes a file or a folder, if it is there. Follows no link.
pub(crate) async fn remove(path: &Path) -> io::Result<()> {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || remove_now(&path)).await?
}

/// A crash leaves the old content or the new.
pub(crate) async fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    tokio::fs::write(&draft, content).await?;
    tokio::fs::rename(draft, path).await
}

fn remove_now(path: &Path) -> io::Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    };
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Go's module cache, for one, makes its folders read-only.
fn unlock(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let entries = fs::set_permissions(&folder, Permissions::from_mode(0o700)).and_then(|()| fs::read_dir(&folder));
        let inner = entries.into_iter().flatten().flatten();
        folders
            .extend(inner.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()));
    }
}
