/// Why a build failed. The last good snapshot stays current.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("the repository is too large to index: {0}")]
    TooLarge(String),
    #[error("the repository's archive is not valid: {0}")]
    InvalidArchive(String),
    #[error("indexing took more than ten minutes")]
    TimedOut,
    #[error("indexing was cancelled")]
    Cancelled,
    #[error("the repository cannot be read: {0}")]
    Source(String),
    #[error("the index cannot be stored: {0}")]
    Storage(#[from] std::io::Error),
}

impl IndexError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::TooLarge(_) => "index_too_large",
            Self::InvalidArchive(_) => "index_archive_invalid",
            Self::TimedOut => "index_timed_out",
            Self::Cancelled => "index_cancelled",
            Self::Source(_) => "index_source_unavailable",
            Self::Storage(_) => "index_storage_failed",
        }
    }
}

/// Why a tool gave no result. The message is for the model.
#[derive(Debug, thiserror::Error)]
#[error("{code}: {message}")]
pub struct CallError {
    pub code: &'static str,
    pub message: String,
}

impl CallError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid_arguments", message)
    }
}
