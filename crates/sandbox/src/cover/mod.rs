//! Hides Pier's private paths from a command that otherwise has all the user's access.

#[cfg(target_os = "linux")]
mod mounts;

#[cfg(not(target_os = "linux"))]
use std::{io, path::Path, path::PathBuf};

#[cfg(target_os = "linux")]
pub use mounts::Cover;

#[cfg(not(target_os = "linux"))]
pub enum Cover {}

#[cfg(not(target_os = "linux"))]
impl Cover {
    pub fn plan(_private: &[PathBuf], _cwd: &Path) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "only Linux has mount namespaces"))
    }

    pub fn enter(&self) -> io::Result<()> {
        match *self {}
    }
}
