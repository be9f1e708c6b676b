use std::path::{Path, PathBuf};

/// A setting that Pier cannot use. The message says where it is, and never repeats a secret.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("{name}: {problem}")]
    Variable { name: String, problem: String },
}

impl ConfigError {
    pub fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub fn variable(name: &str, problem: impl ToString) -> Self {
        Self::Variable { name: name.to_owned(), problem: problem.to_string() }
    }
}
