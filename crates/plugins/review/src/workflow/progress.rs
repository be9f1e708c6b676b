//! A task's one comment, which is posted once and then edited in place. An automatic review has one only if it fails.

use pier_codex::{Stop, Task, TaskState};
use pier_github::{Operation, Written, marked};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Driver;
use crate::assignment::{Assignment, Goal, Progress};
use crate::inert::inert;

const WRITE: &str = "comment";
const COMMENTS_SEARCHED: usize = 3_000;

#[derive(Serialize, Deserialize)]
struct Posted {
    id: u64,
}

/// Brings the comment of an active task up to date.
pub async fn show(driver: &Driver, task: &Task<Assignment>, is_in_line: bool) -> Result<(), Stop> {
    let text = match &task.work.goal {
        Goal::AutomaticReview { .. } => return Ok(()),
        Goal::Reply => task.summary.clone().unwrap_or_default(),
        _ if is_in_line => format!("{} queued behind other work on this pull request.", subject(task)),
        _ => format!("{} in progress.", subject(task)),
    };
    match write(driver, task, &text).await {
        // A review or a fix is worth having without its comment.
        Err(stop) if stop.code == "coding_outcome_unknown" && matches!(task.work.goal, Goal::Review | Goal::Fix) => {
            keep(driver, Progress::Lost).await
        }
        written => written,
    }
}

/// Says how the task ended, or asks its question. `line` is the work on its pull request, newest first.
pub async fn conclude(driver: &Driver, task: &Task<Assignment>, line: &[Task<Assignment>]) -> Result<(), Stop> {
    if task.work.goal == Goal::Reply || !(task.has_begun(WRITE) || is_new_failure(task, line)) {
        return Ok(());
    }
    let detail = match task.state {
        TaskState::Waiting => {
            let tag = driver.target().await?.connection.app_slug;
            let question = task.question.as_deref().unwrap_or_default();
            format!("Reply on a line that starts with `@{tag}`, and I will go on.\n\n{question}")
        }
        TaskState::Succeeded => task.work.result.clone().or_else(|| task.summary.clone()).unwrap_or_default(),
        _ => match task.error.as_ref().filter(|error| error.code != "coding_cancelled") {
            Some(error) if error.code.starts_with("review_") => format!("Reason: {}.", error.message),
            // Other messages may hold a provider's words or a machine's paths.
            Some(error) => format!("Reason: `{}`. The task's page in Pier has the details.", error.code),
            None => String::new(),
        },
    };
    write(driver, task, &format!("{}\n\n{detail}", headline(task))).await
}

/// Silence would pass for a review without findings. But a fault that lasts is not told again at every push.
fn is_new_failure(task: &Task<Assignment>, line: &[Task<Assignment>]) -> bool {
    let code = |task: &Task<Assignment>| task.error.as_ref().map(|error| error.code.clone());
    let mut earlier = line.iter().filter(|other| other.id < task.id && other.work.goal.is_automatic());
    let last = earlier.find(|other| matches!(other.state, TaskState::Succeeded | TaskState::Failed));
    task.work.goal.is_automatic() && task.state == TaskState::Failed && last.and_then(code) != code(task)
}

/// What the task is and how it stands, in one line.
pub fn headline(task: &Task<Assignment>) -> String {
    let state = match task.state {
        state if task.cancel_requested && state.is_active() => "being cancelled",
        TaskState::Queued => "queued",
        TaskState::Waiting => "waiting for a reply",
        TaskState::Succeeded => "done",
        TaskState::Failed => "failed",
        TaskState::Cancelled => "cancelled",
        TaskState::Unknown => "sent, but not confirmed by GitHub, and it will not be sent again",
        _ => "in progress",
    };
    format!("{} {state}.", subject(task))
}

fn subject(task: &Task<Assignment>) -> String {
    let request = task.work.requests.first().map_or("", |request| &request.comment.html_url);
    match &task.work.goal {
        Goal::AutomaticReview { head, .. } => format!("**Review** of {head}:"),
        Goal::Review => format!("**Review** for [this request]({request}):"),
        Goal::Fix => format!("**Fix** for [this request]({request}):"),
        Goal::Answer | Goal::Reply => format!("**Answer** to [this question]({request}):"),
    }
}

async fn write(driver: &Driver, task: &Task<Assignment>, text: &str) -> Result<(), Stop> {
    let text = marked(&inert(text), &task.id);
    let id = match &task.work.progress {
        Progress::Lost => return Ok(()),
        Progress::Posted { text: shown, .. } if *shown == text => return Ok(()),
        Progress::Posted { id, .. } => *id,
        Progress::Unposted => {
            let id = post(driver, task, &text).await?;
            // One that was found, and not sent just now, may say something older.
            if !task.has_begun(WRITE) {
                return keep(driver, Progress::Posted { id, text }).await;
            }
            id
        }
    };
    let access = driver.access(Operation::Review).await?;
    match access.patch::<Posted>(&format!("/issues/comments/{id}"), &json!({"body": text})).await {
        Written::Done(_) => keep(driver, Progress::Posted { id, text }).await,
        Written::Refused(error) if error.code == "github_not_found" => keep(driver, Progress::Lost).await,
        Written::Refused(error) => Err(error.into()),
        // An edit can be repeated.
        Written::Unknown => Err(unconfirmed().into()),
    }
}

async fn post(driver: &Driver, task: &Task<Assignment>, text: &str) -> Result<u64, Stop> {
    let access = driver.access(Operation::Review).await?;
    let (path, comment) = (format!("/issues/{}/comments", task.work.number), json!({"body": text}));
    let find = async {
        let all: Vec<Value> = access.list(&path, &[], COMMENTS_SEARCHED).await?;
        Ok(all.iter().find(|comment| access.is_marked(comment, &task.id)).and_then(|own| Posted::deserialize(own).ok()))
    };
    Ok(driver.once(WRITE, access.post::<Posted>(&path, &comment), find).await?.id)
}

async fn keep(driver: &Driver, progress: Progress) -> Result<(), Stop> {
    driver.update(|task| task.work.progress = progress.clone()).await
}

fn unconfirmed() -> pier_github::GithubError {
    let message = "GitHub did not confirm the edit of the comment".into();
    pier_github::GithubError { code: "github_unavailable", status: None, retry_after: None, message }
}
