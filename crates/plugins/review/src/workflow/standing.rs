//! Whether a task still stands, as GitHub has things now. Asked before the work, and again before it is published.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pier_codex::{Stop, Task, TaskState};
use pier_github::{Access, Account, Operation, Permission};
use pier_runner::{Checkout, Revision};

use super::Driver;
use crate::assignment::{Assignment, Cause, Goal, Request};
use crate::pull::{Comment, Pull};

const MOST_RESTARTS: u8 = 5;
/// For how long after a push's webhook GitHub's API may still name the commit before it.
const LAG: SignedDuration = SignedDuration::from_secs(30);
const PAUSE: Duration = Duration::from_secs(3);

/// The pull request, if it is open, still calls for this task, and has the task's comments as they were written.
pub async fn pull(driver: &Driver, task: &Task<Assignment>) -> Result<Pull, Stop> {
    let access = driver.access(Operation::Review).await?;
    for request in &task.work.requests {
        check_request(&access, request, task.work.goal == Goal::Fix).await?;
    }
    let pull: Pull = access.get(&format!("/pulls/{}", task.work.number), &[]).await?;
    let cause = match &task.work.goal {
        _ if !pull.is_open() => Cause::Closed,
        Goal::AutomaticReview { .. } if pull.draft => Cause::Drafted,
        Goal::AutomaticReview { head, before } if *head != pull.head.sha => {
            let is_fresh = Timestamp::now().duration_since(task.created_at) < LAG;
            if before.as_ref() == Some(&pull.head.sha) && is_fresh && task.state != TaskState::Publishing {
                return Err(Stop::later(PAUSE));
            }
            Cause::NewerCommit
        }
        _ => return Ok(pull),
    };
    driver.update(|task| task.work.cancelled_by = Some(cause)).await?;
    Err(cause.into())
}

async fn check_request(access: &Access, request: &Request, must_push: bool) -> Result<(), Stop> {
    let now = match access.get::<Comment>(&request.place.path(request.comment.id), &[]).await {
        Err(error) if error.code == "github_not_found" => None,
        found => Some(found?),
    };
    let author = request.comment.person().map(|user| user.id);
    let user = (now.as_ref().filter(|now| now.body == request.comment.body))
        .and_then(Comment::person)
        .filter(|user| Some(user.id) == author)
        .ok_or_else(|| Stop::cancelled("review_request_changed", "the comment that asked was edited or deleted"))?;
    let account = Account { id: user.id, login: user.login.clone() };
    if must_push && access.permission_of(&account).await? < Permission::Write {
        return Err(Stop::failed("review_push_access_required", "only someone who can push may ask for a fix"));
    }
    Ok(())
}

/// Checks out the base repository's ref of the pull request, which covers forks.
pub async fn check_out(driver: &Driver, pull: &Pull) -> Result<Checkout, Stop> {
    let base = Revision::Commit(pull.base.sha.clone());
    let checkout = driver.check_out(&Revision::Pull(pull.heading.number), Some(&base)).await?;
    if checkout.head != pull.head.sha {
        start_over(driver).await?;
        return Err(Stop::later(PAUSE));
    }
    Ok(checkout)
}

/// Drops what was made for a commit that is no longer the head.
pub async fn start_over(driver: &Driver) -> Result<(), Stop> {
    let reset = |task: &mut Task<Assignment>| {
        task.state = TaskState::Working;
        task.work.report = None;
        task.work.restarts += 1;
        task.work.restarts
    };
    if driver.update(reset).await? > MOST_RESTARTS {
        return Err(Stop::failed("coding_head_moved", "the pull request kept changing; ask again once it is still"));
    }
    Ok(())
}
