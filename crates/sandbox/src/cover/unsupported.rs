use std::io;
use std::path::{Path, PathBuf};

pub enum Mounts {}

impl Mounts {
    pub fn plan(_private: &[PathBuf], _cwd: &Path) -> io::Result<Self> {
        Err(io::Error::other("only Linux has mount namespaces"))
    }

    pub fn enter(&self) -> io::Result<()> {
        match *self {}
    }
}
