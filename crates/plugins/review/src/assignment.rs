//! What one of the bot's tasks stores.

use jiff::Timestamp;
use pier_codex::{Task, TaskState, Tasks};
use pier_service::ServiceError;
use serde::{Deserialize, Serialize};

use crate::pull::{Comment, Place};
use crate::report::Report;

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// The pull request's.
    pub number: u64,
    pub goal: Goal,
    /// It is an automatic review that anyone could have started.
    #[serde(default)]
    pub is_for_stranger: bool,
    /// The comments that authorise it, oldest first. An automatic review has none.
    pub requests: Vec<Request>,
    /// Of the bot's settings and of the GitHub connection.
    pub revisions: (i64, i64),
    /// Its place in the pull request's line.
    pub queued_at: Timestamp,
    /// How often the head has moved under it.
    pub restarts: u8,
    pub progress: Progress,
    pub cancelled_by: Option<Cause>,
    /// A review that is ready to be posted.
    pub report: Option<Report>,
    /// The branch that a fix was made for.
    pub branch: Option<String>,
    /// What its comment says of the review or the commit that it published.
    pub result: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Goal {
    /// Of this one commit, which a push from `before` may have brought.
    AutomaticReview {
        head: String,
        before: Option<String>,
    },
    Review,
    Answer,
    Fix,
    /// Posts the task's summary and nothing else: a status, or a refusal.
    Reply,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub place: Place,
    pub comment: Comment,
    /// The bot's question that it replies to.
    pub question: Option<String>,
}

/// The task's one comment.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Progress {
    Unposted,
    Posted {
        id: u64,
        text: String,
    },
    /// Deleted, or sent and never found. It is not posted again.
    Lost,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Maintainer,
    NewerCommit,
    Closed,
    Drafted,
    Settings,
    Uninstalled,
}

impl Goal {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::AutomaticReview { .. } | Self::Review => "review",
            Self::Answer => "answer",
            Self::Fix => "fix",
            Self::Reply => "reply",
        }
    }

    pub fn is_automatic(&self) -> bool {
        matches!(self, Self::AutomaticReview { .. })
    }
}

impl Cause {
    pub fn code(self) -> &'static str {
        match self {
            Self::Maintainer => "review_cancelled",
            Self::NewerCommit => "review_superseded",
            Self::Closed => "review_pull_closed",
            Self::Drafted => "review_pull_draft",
            Self::Settings => "review_configuration_changed",
            Self::Uninstalled => "review_uninstalled",
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::Maintainer => "a maintainer cancelled it",
            Self::NewerCommit => "the pull request has a newer commit",
            Self::Closed => "the pull request is closed",
            Self::Drafted => "the pull request is a draft",
            Self::Settings => "Review Bot's settings or the GitHub connection changed",
            Self::Uninstalled => "the GitHub App lost the repository",
        }
    }
}

/// The work on one pull request, newest first. Replies are not work: they neither wait nor are waited for.
pub async fn work_on(
    tasks: &Tasks<Assignment>,
    repository: u64,
    number: u64,
) -> Result<Vec<Task<Assignment>>, ServiceError> {
    let mut all = tasks.all().await?;
    all.retain(|task| is_on(task, repository, number));
    Ok(all)
}

pub fn is_on(task: &Task<Assignment>, repository: u64, number: u64) -> bool {
    task.repository.id == repository && task.work.number == number && task.work.goal != Goal::Reply
}

/// Cancels the chosen tasks that are unfinished, and counts them.
pub async fn cancel(
    tasks: &Tasks<Assignment>,
    cause: Cause,
    is_chosen: impl Fn(&Task<Assignment>) -> bool + Send + Sync,
) -> Result<usize, ServiceError> {
    let is_due = |task: &Task<Assignment>| {
        (task.state.is_active() || task.state == TaskState::Waiting) && !task.cancel_requested && is_chosen(task)
    };
    let mut count = 0;
    for task in tasks.all().await? {
        let change = |task: &mut Task<Assignment>| {
            let is_due = is_due(task);
            if is_due {
                task.work.cancelled_by = Some(cause);
                task.cancel();
            }
            is_due
        };
        if is_due(&task) && tasks.update(&task.id, change).await? == Some(true) {
            count += 1;
        }
    }
    Ok(count)
}
