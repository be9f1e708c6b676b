//! A plugin's code: which files it is, their digest, and the private copy that a guest runs.

mod copy;
mod export;
mod parts;
mod sources;

use std::io;
use std::path::{Path, PathBuf};

use pier_config::Env;

pub use copy::{CodeFolder, Copied};
pub use parts::{ChangedFile, Parts};
pub use sources::Sources;

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} may hold Pier's secrets", .0.display())]
    Private(PathBuf),
    #[error("its imports cannot be read: {0}")]
    Scan(String),
    #[error("{} imports {specifier}, and an absolute import cannot be pinned", file.display())]
    AbsoluteImport { file: PathBuf, specifier: String },
    #[error("its code is more than {} files or {} MiB", sources::MOST_FILES, sources::MOST_BYTES >> 20)]
    TooLarge,
    #[error("its code is not what was pinned")]
    Changed,
}

impl CodeError {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// Without symbolic links.
pub fn temporary_folder(env: &Env) -> PathBuf {
    let folder = env.get("TMPDIR").map_or_else(std::env::temp_dir, Into::into);
    folder.canonicalize().unwrap_or(folder)
}

pub fn hexadecimal(digest: ring::digest::Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
