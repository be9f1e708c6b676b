use std::io;
use std::time::Duration;

use crate::Failure;

pub(crate) type Result<T, E = RunnerError> = std::result::Result<T, E>;

/// No message holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum RunnerError {
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the repository is not checked out on this machine")]
    NotPrepared,
    /// From a push, this leaves the outcome unknown.
    #[error("git failed: {0}")]
    Git(String),
    #[error("the set-up failed: {0}")]
    SetupFailed(Failure),
    #[error("Codex failed: {0}")]
    Codex(String),
    #[error("the model's provider refused the key")]
    KeyRefused,
    #[error("{0}")]
    BudgetSpent(String),
    #[error("Codex's answer was not accepted, even after a correction: {0}")]
    MalformedOutput(String),
    #[error("a command printed more than 8 MiB")]
    OutputTooLarge,
    #[error("the patch is larger than 5 MiB")]
    PatchTooLarge,
    #[error("the patch changes nothing")]
    PatchEmpty,
    #[error("the patch does not apply: {0}")]
    PatchConflict(String),
    #[error("the patch changes {0}, and nothing under .github/ is published")]
    ProtectedPath(String),
    #[error("the branch is no longer where the change started")]
    HeadMoved,
    #[error("the phase was stopped after {} seconds", .0.as_secs())]
    TimedOut(Duration),
    #[error("the job was cancelled")]
    Cancelled,
    #[error("the runner cannot use its files: {0}")]
    Io(#[from] io::Error),
}

impl RunnerError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unavailable(_) => "coding_runner_unavailable",
            Self::Invalid(_) => "coding_input_invalid",
            Self::NotPrepared => "coding_not_prepared",
            Self::Git(_) => "coding_git_failed",
            Self::SetupFailed(_) => "coding_setup_failed",
            Self::Codex(_) => "coding_codex_failed",
            Self::KeyRefused => "coding_auth_required",
            Self::BudgetSpent(_) => "coding_budget_exhausted",
            Self::MalformedOutput(_) => "coding_output_invalid",
            Self::OutputTooLarge => "coding_output_too_large",
            Self::PatchTooLarge => "coding_patch_too_large",
            Self::PatchEmpty => "coding_patch_empty",
            Self::PatchConflict(_) => "coding_patch_conflict",
            Self::ProtectedPath(_) => "coding_path_protected",
            Self::HeadMoved => "coding_head_moved",
            Self::TimedOut(_) => "coding_timed_out",
            Self::Cancelled => "coding_cancelled",
            Self::Io(_) => "coding_runner_failed",
        }
    }
}
