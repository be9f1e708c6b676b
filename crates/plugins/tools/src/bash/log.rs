use std::io;
use std::path::PathBuf;

use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use crate::truncation::Size;

const LARGEST_LOG: usize = 128 * 1024 * 1024;

/// The file that holds the output of a command that printed more than a result shows. Only its owner can read it.
pub(super) struct Log {
    file: File,
    pub path: PathBuf,
    offered: usize,
}

impl Log {
    pub async fn create(folder: PathBuf) -> io::Result<Self> {
        let create = || tempfile::Builder::new().prefix("pier-bash-").suffix(".log").tempfile_in(folder);
        let (file, path) = tokio::task::spawn_blocking(create).await??.keep()?;
        Ok(Self { file: file.into(), path, offered: 0 })
    }

    /// Text past the size limit is dropped. After a failure the file is gone, so that it fills no disk.
    pub async fn append(&mut self, text: &str) -> io::Result<()> {
        let fitting = &text.as_bytes()[..text.floor_char_boundary(LARGEST_LOG.saturating_sub(self.offered))];
        self.offered += text.len();
        if fitting.is_empty() {
            return Ok(());
        }
        let written = self.file.write_all(fitting).await.and(self.file.flush().await);
        if written.is_err() {
            let _ = tokio::fs::remove_file(&self.path).await;
        }
        written
    }

    pub fn notice(&self) -> String {
        match self.offered > LARGEST_LOG {
            true => format!("First {} of the output: {}", Size(LARGEST_LOG as u64), self.path.display()),
            false => format!("Full output: {}", self.path.display()),
        }
    }
}
