//! Keeps the file tools away from Pier's secrets.
//!
//! Nothing here opens a private file: closing a descriptor of the database would release this process's locks on it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

/// These show the environment, the memory and the open files of processes.
const PROCESS_FOLDERS: [&str; 2] = ["/proc", "/dev/fd"];
const MOST_LINKS: usize = 40;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("Access denied: {} may hold Pier's secrets, so tools cannot open it.", .0.display())]
    Private(PathBuf),
    #[error(transparent)]
    Links(#[from] Errno),
}

/// Where the absolute `path` really leads, if tools may go there.
pub fn admit(path: &Path, private: &[PathBuf]) -> Result<PathBuf, Refusal> {
    let real = follow_links(path)?;
    // By identity as well as by name, for bind mounts and file systems that ignore case.
    let folders: Vec<_> = real.ancestors().filter_map(|folder| folder.metadata().ok()).collect();
    let linked = real.metadata().ok().filter(|file| file.is_file() && file.nlink() > 1);
    let covers = |private: PathBuf| {
        real.starts_with(&private)
            || private.metadata().is_ok_and(|private| folders.iter().any(|folder| same_file(folder, &private)))
            || linked.as_ref().is_some_and(|file| holds(&private, file))
    };
    if in_process_folder(&real) || on_procfs(&real) || private.iter().flat_map(|path| follow_links(path)).any(covers) {
        return Err(Refusal::Private(path.to_owned()));
    }
    Ok(real)
}

/// Resolves every symbolic link, also one whose target does not exist yet. Stops on entering a process folder,
/// where links lead to whatever a process has open.
fn follow_links(path: &Path) -> Result<PathBuf, Errno> {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    while !in_process_folder(&real) {
        let mut components = rest.components();
        match components.next() {
            None => break,
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) => drop(real.pop()),
            Some(name) => real.push(name),
        }
        rest = match real.read_link() {
            Ok(_) if links == MOST_LINKS => return Err(Errno::LOOP),
            Ok(target) => {
                links += 1;
                real.pop();
                target.join(components)
            }
            Err(_) => components.as_path().to_owned(),
        };
    }
    Ok(real)
}

fn in_process_folder(path: &Path) -> bool {
    PROCESS_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// Containers and chroots mount it in other places too.
#[cfg(target_os = "linux")]
fn on_procfs(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| system.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn on_procfs(_path: &Path) -> bool {
    false
}

/// Whether some name under `folder` is a hard link to `file`.
fn holds(folder: &Path, file: &Metadata) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        entry.metadata().is_ok_and(|found| same_file(&found, file) || (found.is_dir() && holds(&entry.path(), file)))
    })
}

fn same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
