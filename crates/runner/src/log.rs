//! A phase's log: a file that keeps its end.

use std::io;
use std::path::{Path, PathBuf};

use tokio::fs::File;
use tokio::io::AsyncWriteExt;

use crate::folders;

const KEPT_BYTES: usize = 256 << 10;

pub(crate) struct Log {
    path: PathBuf,
    file: File,
    size: usize,
}

impl Log {
    pub async fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(&path).await?;
        Ok(Self { size: file.metadata().await?.len() as usize, path, file })
    }

    pub async fn append(&mut self, text: &str) -> io::Result<()> {
        let text = tail(text, KEPT_BYTES);
        self.file.write_all(text.as_bytes()).await?;
        self.file.flush().await?;
        self.size += text.len();
        if self.size > 2 * KEPT_BYTES {
            folders::replace(&self.path, read(&self.path).await.as_bytes()).await?;
            *self = Self::open(self.path.clone()).await?;
        }
        Ok(())
    }
}

pub(crate) async fn read(path: &Path) -> String {
    let bytes = tokio::fs::read(path).await.unwrap_or_default();
    tail(&String::from_utf8_lossy(&bytes), KEPT_BYTES).to_owned()
}

/// The whole characters among the last `bytes` bytes.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
