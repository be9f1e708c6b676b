//! The steps of the bot's tasks. Codex's driver stores them, resumes them and stops them.

mod answer;
mod briefing;
mod fix;
mod planning;
mod progress;
mod review;
mod standing;

use std::time::Duration;

use async_trait::async_trait;
use pier_codex::{Stop, Target, Task, TaskError, TaskState, Tasks, Workflow};
use pier_github::member_of;
use pier_service::Workspace;

pub use progress::headline;

use crate::assignment::{self, Assignment, Cause, Goal, Request, is_on, work_on};
use crate::settings::ReviewSettings;

type Driver = pier_codex::Driver<Assignment>;

/// The name of the write that posts a review.
pub const REVIEW: &str = "review";
/// A task that ends wakes those behind it, so this wait runs out only if that was missed.
const WAIT_IN_LINE: Duration = Duration::from_secs(15);
/// Behind tasks that are being cancelled, which often end before this one has begun to wait.
const BRIEF_WAIT: Duration = Duration::from_millis(500);

#[async_trait]
impl Workflow for Assignment {
    const PLUGIN: &'static str = crate::NAME;
    const MOST_ACTIVE: usize = 20;

    /// Strangers leave half the room to the team.
    fn most_active(&self) -> usize {
        if self.is_for_stranger { Self::MOST_ACTIVE / 2 } else { Self::MOST_ACTIVE }
    }

    fn permits(task: &Task<Self>, workspace: &Workspace, target: &Target) -> Result<(), Stop> {
        let settings = workspace.settings::<ReviewSettings>()?;
        let is_allowed = (settings.value.repository(target.repository.id))
            .is_some_and(|policy| task.work.goal != Goal::Fix || policy.takes_fixes(target));
        if !is_allowed || task.work.revisions != (settings.revision, target.connection.revision) {
            return Err(Cause::Settings.into());
        }
        let is_theirs = |request: &Request| {
            request.comment.person().and_then(|user| member_of(workspace, user.id)).as_ref() == Some(&task.member)
        };
        if !task.work.requests.iter().all(is_theirs) {
            return Err(Stop::cancelled("review_account_unlinked", "the requester's GitHub account was unlinked"));
        }
        Ok(())
    }

    async fn advance(driver: &Driver) -> Result<(), Stop> {
        let task = driver.task().await?;
        match (&task.work.goal, task.state) {
            (Goal::Reply, _) => {
                progress::show(driver, &task, false).await?;
                finish(driver, task.summary.unwrap_or_default()).await
            }
            (Goal::Fix, TaskState::Publishing) => fix::publish(driver, &task).await,
            (_, TaskState::Publishing) => review::publish(driver, &task).await,
            (goal, _) => {
                take_turn(driver, &task).await?;
                match goal {
                    Goal::Fix => fix::implement(driver, &task).await,
                    Goal::Answer => answer::write(driver, &task).await,
                    _ => review::write(driver, &task).await,
                }
            }
        }
    }

    async fn rested(driver: &Driver) -> Result<(), Stop> {
        let (mut task, tasks) = (driver.task().await?, tasks(driver));
        if let (TaskState::Cancelled, Some(cause)) = (task.state, task.work.cancelled_by) {
            task.error = Some(TaskError { code: cause.code().into(), message: cause.message().into() });
            tasks.update(&task.id, |stored| stored.error.clone_from(&task.error)).await?;
        }
        let line = work_on(&tasks, task.repository.id, task.work.number).await?;
        if let Some(next) = line.iter().filter(|other| other.state.is_active()).min_by(|a, b| place(a).cmp(&place(b))) {
            tasks.update(&next.id, |_| ()).await?;
        }
        progress::conclude(driver, &task, &line).await
    }
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Self {
        Self::cancelled(cause.code(), cause.message())
    }
}

/// Fails with `Stop::later` while earlier work on the pull request is active.
async fn take_turn(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let (tasks, repository, number) = (tasks(driver), task.repository.id, task.work.number);
    if let Goal::AutomaticReview { head, .. } = &task.work.goal {
        // Deliveries come in any order, so only the task that finds its commit at the head supersedes the others.
        standing::pull(driver, task).await?;
        let is_outdated = |other: &Task<Assignment>| {
            is_on(other, repository, number)
                && place(other) < place(task)
                && matches!(&other.work.goal, Goal::AutomaticReview { head: theirs, .. } if theirs != head)
        };
        assignment::cancel(&tasks, Cause::NewerCommit, is_outdated).await?;
    }
    let line = work_on(&tasks, repository, number).await?;
    let ahead = line.iter().filter(|other| other.state.is_active() && place(other) < place(task));
    let wait = ahead.map(|other| if other.cancel_requested { BRIEF_WAIT } else { WAIT_IN_LINE }).max();
    progress::show(driver, task, wait.is_some()).await?;
    wait.map_or(Ok(()), |wait| Err(Stop::later(wait)))
}

fn place(task: &Task<Assignment>) -> (jiff::Timestamp, &str) {
    (task.work.queued_at, &task.id)
}

fn tasks(driver: &Driver) -> Tasks<Assignment> {
    Tasks::of(&driver.service, &driver.workspace)
}

async fn finish(driver: &Driver, summary: String) -> Result<(), Stop> {
    let finish = |task: &mut Task<Assignment>| {
        task.summary = Some(summary.clone());
        task.state = TaskState::Succeeded;
    };
    driver.update(finish).await
}
