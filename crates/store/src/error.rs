use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot write to {}: the disk is full", .0.display())]
    DiskFull(PathBuf),
    #[error("the database server's disk is full: {0}")]
    ServerDiskFull(String),
    #[error("cannot use the data folder {}: {cause}", folder.display())]
    Unusable { folder: PathBuf, cause: String },
    #[error("{place} was written by a newer Pier (format {found}; this one reads up to {known})")]
    TooNew { place: String, found: i64, known: i64 },
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the database's URL is unusable: {0}")]
    BadUrl(String),
    /// Nothing was written.
    #[error("cannot reach the database: {0}")]
    Unavailable(String),
    /// The transaction may have been written, and is not tried again.
    #[error("the database went away during a commit: {0}")]
    CommitUnknown(String),
    #[error("there is no workspace {0}")]
    NoSuchWorkspace(String),
    #[error("there is no run {0}")]
    NoSuchRun(String),
    #[error("run {0} is no longer this process's to write")]
    LeaseLost(String),
    #[error("another process has taken over the channel")]
    SeatLost,
}

impl StoreError {
    /// A failure to read or write. SQLite reports a full disk in many ways, so the disk itself is asked.
    pub(crate) fn io(folder: &Path, cause: impl Display) -> Self {
        let disk = folder.ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
        match disk {
            Some(disk) if disk.f_blocks > 0 && disk.f_bavail == 0 => Self::DiskFull(folder.to_owned()),
            _ => Self::Unusable { folder: folder.to_owned(), cause: cause.to_string() },
        }
    }

    pub(crate) fn sqlite(folder: &Path, error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Self::DiskFull(folder.to_owned()),
            _ => Self::io(folder, error),
        }
    }
}
