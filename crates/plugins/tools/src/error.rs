use std::io;
use std::path::{Path, PathBuf};

use pier_config::MASK;
use rustix::io::Errno;

use crate::edit::Mismatch;
use crate::truncation::Size;

/// A call that failed. The model reads the message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    /// A hook may edit arguments after they were validated.
    #[error("Invalid arguments: {0}")]
    Arguments(#[from] serde_json::Error),
    #[error("Operation aborted")]
    Aborted,
    #[error("The tool failed unexpectedly: {0}")]
    Crashed(#[from] tokio::task::JoinError),

    #[error("The sandbox is unavailable: {0}")]
    Confinement(#[from] pier_sandbox::ConfineError),

    #[error("{0} is not the URL of a local file")]
    FileUrl(String),
    #[error(transparent)]
    Private(pier_sandbox::Refusal),
    #[error("{} is a device, a pipe or a socket. Only regular files can be opened.", .0.display())]
    Special(PathBuf),
    /// Worded as Node words it, which is what Pi's tools report.
    #[error("{}: {}, {call} '{}'", code(source), reason(source), path.display())]
    Io { call: &'static str, path: PathBuf, source: io::Error },
    #[error("Could not finish writing {}: {source}. Its old content is in {}.", path.display(), backup.display())]
    Torn { path: PathBuf, backup: PathBuf, source: io::Error },

    #[error("Offset {offset} is beyond end of file ({lines} lines total)")]
    BeyondEnd { offset: u64, lines: u64 },

    #[error(
        "Did not write {0}: it holds a secret that was shown to you as {MASK}, and this content would replace the \
         secret with that mask. Use edit on the other parts of the file."
    )]
    Masked(String),

    #[error("Path not found: {}", .0.display())]
    PathNotFound(PathBuf),
    #[error("Not a directory: {}", .0.display())]
    NotFolder(PathBuf),
    #[error("Invalid pattern: {0}")]
    Pattern(Box<dyn std::error::Error + Send + Sync>),

    #[error("Edit tool input is invalid. edits must contain at least one replacement.")]
    NoEdits,
    #[error("Could not edit file: {shown}. Error code: {}.", code(source))]
    Uneditable { shown: String, source: io::Error },
    #[error("Could not edit file: {0}. It is not UTF-8 text, and an edit would corrupt it.")]
    NotText(String),
    #[error("Could not edit file: {shown}. It is larger than {limit}; use bash.")]
    TooLarge { shown: String, limit: Size },
    #[error(transparent)]
    Mismatch(#[from] Mismatch),

    #[error("Invalid timeout: must be a finite number of seconds")]
    Timeout,
    #[error("Working directory does not exist: {}\nCannot execute bash commands.", .0.display())]
    NoWorkingFolder(PathBuf),
    #[error("Could not run {}: {source}", shell.display())]
    Shell { shell: PathBuf, source: io::Error },
}

impl ToolError {
    pub fn pattern(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Pattern(error.into())
    }

    /// For `map_err`: names the system call that failed and its path.
    pub fn io<E: Into<io::Error>>(call: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |source| Self::Io { call, path: path.to_owned(), source: source.into() }
    }
}

fn code(error: &io::Error) -> &'static str {
    match Errno::from_io_error(error) {
        Some(Errno::ACCESS) => "EACCES",
        Some(Errno::DQUOT) => "EDQUOT",
        Some(Errno::EXIST) => "EEXIST",
        Some(Errno::FBIG) => "EFBIG",
        Some(Errno::ISDIR) => "EISDIR",
        Some(Errno::LOOP) => "ELOOP",
        Some(Errno::NAMETOOLONG) => "ENAMETOOLONG",
        Some(Errno::NOENT) => "ENOENT",
        Some(Errno::NOSPC) => "ENOSPC",
        Some(Errno::NOTDIR) => "ENOTDIR",
        Some(Errno::PERM) => "EPERM",
        Some(Errno::ROFS) => "EROFS",
        _ => "UNKNOWN",
    }
}

fn reason(error: &io::Error) -> String {
    let text = error.to_string().to_lowercase();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}
