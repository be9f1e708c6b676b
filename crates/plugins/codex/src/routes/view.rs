//! A task as the API shows it.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::tasks::{KeptPatch, Step};
use crate::{Link, Task, TaskError, TaskState};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSummary {
    pub id: String,
    /// Such as `reviewed` or `direct`.
    kind: String,
    title: String,
    /// The id of the maintainer who answers for it.
    member: String,
    /// `owner/name`.
    repository: String,
    state: TaskState,
    cancel_requested: bool,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    issue: Option<Link>,
    pull: Option<Link>,
    /// Model requests that are in flight, or were cut off, count at their reservations.
    cost_usd: f64,
}

#[derive(Serialize, ToSchema)]
pub struct TaskDetails {
    #[serde(flatten)]
    task: TaskSummary,
    question: Option<String>,
    /// Markdown.
    summary: Option<String>,
    error: Option<TaskError>,
    /// Why it waits to be tried again.
    setback: Option<String>,
    /// The latest 200, oldest first.
    steps: Vec<Step>,
}

#[derive(Serialize, ToSchema)]
pub struct TaskPatch {
    /// Null until it is pushed.
    commit: Option<String>,
    files: Vec<String>,
    /// As `git diff` prints it.
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct TaskLog {
    /// The last 64 KiB.
    pub text: String,
}

impl<W> From<&Task<W>> for TaskSummary {
    fn from(task: &Task<W>) -> Self {
        Self {
            id: task.id.clone(),
            kind: task.kind.clone(),
            title: task.title.clone(),
            member: task.member.clone(),
            repository: task.repository.full_name.clone(),
            state: task.state,
            cancel_requested: task.cancel_requested,
            created_at: task.created_at,
            issue: task.issue.clone(),
            pull: task.pull.clone(),
            cost_usd: task.spent as f64 / 1e6,
        }
    }
}

impl<W> From<Task<W>> for TaskDetails {
    fn from(whole: Task<W>) -> Self {
        let task = TaskSummary::from(&whole);
        let Task { question, summary, error, setback, steps, .. } = whole;
        Self { task, question, summary, error, setback, steps: steps.all }
    }
}

impl From<KeptPatch> for TaskPatch {
    fn from(KeptPatch { patch, commit }: KeptPatch) -> Self {
        Self { commit, files: patch.files, text: patch.text }
    }
}
