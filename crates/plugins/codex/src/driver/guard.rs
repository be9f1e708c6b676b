//! Whether a task may go on.

use std::time::Duration;

use pier_service::Workspace;
use pier_service::team::Job;

use super::{Driver, Stop, Workflow};
use crate::{CodexSettings, Target, Task};

pub(super) fn target_of<W>(task: &Task<W>, workspace: &Workspace) -> Result<Target, Stop> {
    let target = Target::of(workspace, task.repository.id).filter(|it| it.connection.web_url == task.web_url);
    target.ok_or_else(|| Stop::cancelled("coding_configuration_changed", "Codex may no longer work on the repository"))
}

pub(super) fn authorize<W: Workflow>(task: &Task<W>, workspace: &Workspace) -> Result<(), Stop> {
    if task.cancel_requested {
        return Err(Stop::cancelled("coding_cancelled", "the task was cancelled"));
    }
    let target = target_of(task, workspace)?;
    if workspace.member(&task.member).is_none() || !target.is_maintainer(&task.member) {
        let cause = "the member who asked no longer maintains the repository";
        return Err(Stop::cancelled("coding_maintainer_required", cause));
    }
    W::permits(task, workspace, &target)?;
    Ok(workspace.check_pauses()?)
}

impl<W: Workflow> Driver<W> {
    /// Returns once the work must be interrupted.
    pub(super) async fn watch(&self, job: &Job) -> Stop {
        loop {
            match self.time_left().await {
                Ok(left) => _ = tokio::time::timeout(left, job.changed()).await,
                Err(stop) => return stop,
            }
        }
    }

    /// How long it may go on, if nothing changes.
    pub(super) async fn time_left(&self) -> Result<Duration, Stop> {
        let (task, workspace) = (self.task().await?, self.workspace().await?);
        let limit = Duration::from_secs(workspace.settings::<CodexSettings>()?.value.time_limit_seconds);
        if task.state.is_writing() || !task.state.is_active() {
            return Ok(limit);
        }
        authorize(&task, &workspace)?;
        let left = limit.checked_sub(task.steps.worked());
        left.ok_or_else(|| Stop::failed("coding_timed_out", format!("it took more than {} seconds", limit.as_secs())))
    }
}
