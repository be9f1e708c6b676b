//! Takes a task through its workflow. All that it knows is in the task's record, so resuming is the ordinary path.

mod guard;
mod implement;
mod lifecycle;
mod model;
mod phases;
mod stop;
mod writes;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_github::{Access, Operation};
use pier_runner::{Remote, Revision};
use pier_service::team::{Record, Records};
use pier_service::{Service, ServiceError, Workspace};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

pub use implement::Outcome;
pub(crate) use lifecycle::drive;
pub(crate) use model::provider;
pub use stop::Stop;

use crate::{Codex, CodexSettings, Target, Task, Tasks};

/// A kind of task, implemented by the data that such a task carries.
#[async_trait]
pub trait Workflow: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The built-in whose tasks these are.
    const PLUGIN: &'static str;
    /// In one workspace.
    const MOST_ACTIVE: usize;

    /// This task is admitted only while fewer are active.
    fn most_active(&self) -> usize {
        Self::MOST_ACTIVE
    }

    /// Whether new input can take the task up again once it has failed, so that its folder is worth keeping.
    fn outlives_failure(&self) -> bool {
        false
    }

    /// Asked at every change to the task or the workspace, and before each write. A refusal stops the processes.
    /// Cancellation, pauses and the maintainer's grant have been checked.
    fn permits(task: &Task<Self>, workspace: &Workspace, target: &Target) -> Result<(), Stop>;

    /// Does the next step and records it. It is called for as long as the task is active, and again after a crash.
    async fn advance(driver: &Driver<Self>) -> Result<(), Stop>;

    /// Called at least once after the task stops being active, for whatever reason.
    async fn rested(_driver: &Driver<Self>) -> Result<(), Stop> {
        Ok(())
    }
}

/// The one process's hold on a task.
pub struct Driver<W> {
    pub service: Service,
    /// They refuse writes once another process has the task.
    pub records: Records,
    pub job: pier_runner::Job,
    /// Its id.
    pub workspace: String,
    codex: Arc<Codex>,
    tasks: Tasks<W>,
    id: String,
    /// Set while the tree is exactly this revision with the kept patch.
    restored: Mutex<Option<Revision>>,
    /// Held from the first phase to the end of the attempt.
    slot: OnceLock<OwnedSemaphorePermit>,
}

impl<W: Workflow> Driver<W> {
    pub async fn task(&self) -> Result<Task<W>, Stop> {
        Ok(self.record().await?.value)
    }

    /// A checkpoint. To finish, set a state that is not active.
    pub async fn update<T>(&self, mut change: impl FnMut(&mut Task<W>) -> T + Send) -> Result<T, Stop> {
        self.note(|task| {
            (task.attempts, task.setback) = (1, None);
            change(task)
        })
        .await
    }

    /// The task's repository, as it is configured now.
    pub async fn target(&self) -> Result<Target, Stop> {
        let task = self.task().await?;
        guard::target_of(&task, &*self.workspace().await?)
    }

    pub async fn access(&self, operation: Operation) -> Result<Access, Stop> {
        let Target { connection, repository, .. } = self.target().await?;
        Ok(self.codex.github.access(&connection, repository.id, operation).await?)
    }

    /// Fails if Codex could not run here, or has no model.
    pub(crate) async fn check_readiness(&self) -> Result<(), Stop> {
        provider(&self.service, &*self.workspace().await?).await?;
        self.take_slot().await?;
        self.codex.workshop(&self.service)?.runner.probe().await?;
        Ok(())
    }

    /// As it is now.
    pub async fn workspace(&self) -> Result<Arc<Workspace>, ServiceError> {
        self.service.workspaces.snapshot(&self.workspace).await
    }

    async fn settings(&self) -> Result<CodexSettings, ServiceError> {
        Ok(self.workspace().await?.settings::<CodexSettings>()?.value)
    }

    async fn remote(&self, operation: Operation) -> Result<Remote, Stop> {
        let access = self.access(operation).await?;
        Ok(Remote { url: access.git_url(), token: access.token().to_owned() })
    }

    async fn record(&self) -> Result<Record<Task<W>>, ServiceError> {
        self.tasks.record(&self.id).await?.ok_or_else(|| ServiceError::not_found("task"))
    }

    /// A change that is no progress.
    async fn note<T>(&self, mut change: impl FnMut(&mut Task<W>) -> T + Send) -> Result<T, Stop> {
        let result = self.tasks.revise(&self.id, |record| change(&mut record.value)).await?;
        Ok(result.ok_or_else(|| ServiceError::not_found("task"))?)
    }
}
