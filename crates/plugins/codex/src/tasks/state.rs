use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Queued,
    CreatingIssue,
    Working,
    Publishing,
    /// For the answer to its question.
    Waiting,
    /// It has done what was asked, and takes follow-ups.
    Review,
    Succeeded,
    Failed,
    Cancelled,
    /// A write to GitHub may or may not have had its effect.
    Unknown,
}

impl TaskState {
    /// A driver has work to do.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Queued | Self::Working) || self.is_writing()
    }

    /// It is not interrupted, so that it learns what came of a write.
    pub(crate) fn is_writing(self) -> bool {
        matches!(self, Self::CreatingIssue | Self::Publishing)
    }

    /// It rests until a person speaks.
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Review)
    }

    /// Any other state stays as it is.
    pub(crate) fn shift(&mut self, from: Self, to: Self) {
        if *self == from {
            *self = to;
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::CreatingIssue => "creating_issue",
            Self::Working => "working",
            Self::Publishing => "publishing",
            Self::Waiting => "waiting",
            Self::Review => "review",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
        }
    }
}
