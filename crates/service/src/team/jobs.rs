//! Hands each record that is due to its built-in. Every worker may try, and the store lets one hold it.

use std::collections::HashMap;
use std::convert::Infallible;

use pier_store::{JobKey, JobSurvey, StoreError, Subscription, Topic};
use tokio::sync::Mutex;
use tokio::task::{AbortHandle, Id, JoinSet};

use super::Records;
use crate::worker::sleep_until;
use crate::{Service, ServiceError};

const MOST_JOBS: usize = 64;
/// How long a job rests after it has failed, or has saved nothing.
const REST_MS: i64 = 5_000;
/// How soon the death of another process is noticed, while any job is due.
const WATCH_MS: i64 = 1_000;

/// A record that is due, in this process's hands.
pub struct Job {
    pub service: Service,
    pub workspace: String,
    pub kind: String,
    pub key: String,
    /// Their writes fail once another process has the job.
    pub records: Records,
    changes: Mutex<[Subscription; 2]>,
}

/// Dropping it drops their futures.
#[derive(Default)]
struct Running {
    /// Each yields whether it succeeded.
    tasks: JoinSet<bool>,
    /// With the revision at which each was claimed.
    claims: HashMap<JobKey, (AbortHandle, i64)>,
}

impl Job {
    /// Returns once the record or the workspace may have changed since this last returned. Cancel-safe.
    pub async fn changed(&self) {
        let [record, workspace] = &mut *self.changes.lock().await;
        tokio::select! {
            () = record.changed() => {}
            () = workspace.changed() => {}
        }
    }

    fn new(service: &Service, job: &JobKey) -> Self {
        let JobKey { workspace, kind, key } = job.clone();
        let mut records = service.team().records(&workspace);
        records.job = Some(job.clone());
        let changes = [Topic::Jobs, Topic::Workspace(workspace.clone())].map(|topic| service.store.subscribe(topic));
        Self { service: service.clone(), workspace, kind, key, records, changes: Mutex::new(changes) }
    }

    async fn run(self) -> bool {
        let (name, plugins) = (self.kind.split('.').next(), self.service.team().all());
        let done = match plugins.iter().find(|plugin| Some(plugin.declaration().name) == name) {
            Some(plugin) => plugin.work(&self).await,
            None => Err(ServiceError::not_found("built-in")),
        };
        if let Err(error) = &done {
            tracing::warn!(
                workspace = self.workspace,
                code = &*error.code,
                "{} {} will be tried again",
                self.kind,
                self.key
            );
        }
        done.is_ok()
    }
}

impl Service {
    /// With nothing due, it sleeps until something is.
    pub(crate) async fn keep_doing_jobs(&self) -> Infallible {
        let (mut changes, mut running) = (self.store.subscribe(Topic::Jobs), Running::default());
        loop {
            let next = running.refresh(self).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "Cannot read the jobs");
                Some(pier_model::now_ms() + WATCH_MS)
            });
            tokio::select! {
                () = changes.changed() => {}
                () = sleep_until(next) => {}
                Some(ended) = running.tasks.join_next_with_id() => {
                    let (task, has_succeeded) = ended.unwrap_or_else(|error| (error.id(), false));
                    running.release(self, task, has_succeeded).await;
                }
            }
        }
    }
}

impl Running {
    /// Drops the jobs that it has lost, starts those that it can claim, and returns when to look again.
    async fn refresh(&mut self, service: &Service) -> Result<Option<i64>, StoreError> {
        let JobSurvey { free, held, is_busy, next_ms } = service.store.survey_jobs().await?;
        self.claims.iter().filter(|(job, _)| !held.contains(job)).for_each(|(_, (task, _))| task.abort());
        for job in free {
            if self.claims.len() < MOST_JOBS
                && !self.claims.contains_key(&job.key)
                && let Some(revision) = service.store.claim_job(&job).await?
            {
                let task = self.tasks.spawn(Job::new(service, &job.key).run());
                self.claims.insert(job.key, (task, revision));
            }
        }
        Ok(next_ms.into_iter().chain(is_busy.then(|| pier_model::now_ms() + WATCH_MS)).min())
    }

    async fn release(&mut self, service: &Service, task: Id, has_succeeded: bool) {
        let ended = self.claims.extract_if(|_, (handle, _)| handle.id() == task).next();
        let Some((job, (_, claimed))) = ended else { return };
        // If this fails the job stays this process's, which may claim it again.
        let rests_up_to = if has_succeeded { claimed } else { i64::MAX };
        if let Err(error) = service.store.release_job(job, rests_up_to, REST_MS).await {
            tracing::warn!(%error, "Cannot release a job");
        }
    }
}
