//! Reading, admitting and changing tasks. Every write is a compare-and-swap.

use std::marker::PhantomData;

use jiff::Timestamp;
use pier_service::team::{Batch, Record, Records, Stored};
use pier_service::{Actor, ErrorKind, Service, ServiceError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Task, TaskState};
use crate::Workflow;

const MOST_KEPT: usize = 200;

/// One built-in's tasks in one workspace.
pub struct Tasks<W> {
    pub(crate) records: Records,
    plugin: String,
    work: PhantomData<fn() -> W>,
}

/// Every admission saves it, so that no two of them count the same tasks.
#[derive(Serialize, Deserialize)]
struct Turnstile {}

impl Stored for Turnstile {
    const KIND: &'static str = "codex.turnstile";
}

impl<W: Serialize + DeserializeOwned + Send> Stored for Task<W> {
    const KIND: &'static str = "codex.task";
}

impl<W> Tasks<W> {
    pub(crate) fn new(records: Records, plugin: &str) -> Self {
        Self { records, plugin: plugin.into(), work: PhantomData }
    }

    pub(super) fn key(&self, id: &str) -> String {
        format!("{}:{id}", self.plugin)
    }
}

impl<W: Workflow> Tasks<W> {
    pub fn of(service: &Service, workspace_id: &str) -> Self {
        Self::new(service.team().records(workspace_id), W::PLUGIN)
    }

    /// Commits the task together with `with`. False if its id is taken or another writer got between.
    pub async fn admit(&self, task: Task<W>, with: Batch) -> Result<bool, ServiceError> {
        let turnstile = self.records.get::<Turnstile>(W::PLUGIN).await?;
        let mut batch = with.save(&turnstile.unwrap_or_else(|| Record::new(W::PLUGIN, Turnstile {})));
        let kept = self.with_room(task.work.most_active()).await?;
        if kept.len() >= MOST_KEPT {
            let oldest = |states: fn(TaskState) -> bool| kept.iter().rfind(|record| states(record.value.state));
            let ended = oldest(|state| !state.is_active() && state != TaskState::Waiting);
            if let Some(dropped) = ended.or_else(|| oldest(|state| !state.is_active())) {
                batch = self.without_attachments(&dropped.value.id, batch.delete(dropped)).await?;
            }
        }
        self.save(Record::new(self.key(&task.id), task).due_now(), batch).await
    }

    /// All the tasks, provided that fewer than `most` are active.
    pub(crate) async fn with_room(&self, most: usize) -> Result<Vec<Record<Task<W>>>, ServiceError> {
        let kept = self.page(None, MOST_KEPT as u32).await?;
        if kept.iter().filter(|record| record.value.state.is_active()).count() >= most {
            let cause = format!("the workspace has {most} tasks under way already");
            return Err(ServiceError::new(ErrorKind::TooMany, "coding_capacity_reached", cause));
        }
        Ok(kept)
    }
}

impl<W: Serialize + DeserializeOwned + Send> Tasks<W> {
    pub async fn get(&self, id: &str) -> Result<Option<Task<W>>, ServiceError> {
        Ok(self.record(id).await?.map(|record| record.value))
    }

    /// Newest first.
    pub async fn all(&self) -> Result<Vec<Task<W>>, ServiceError> {
        Ok(self.page(None, MOST_KEPT as u32).await?.into_iter().map(|record| record.value).collect())
    }

    /// Also wakes the task, if it is then active. `None` if there is no such task.
    pub async fn update<T>(
        &self,
        id: &str,
        mut change: impl FnMut(&mut Task<W>) -> T + Send,
    ) -> Result<Option<T>, ServiceError> {
        self.revise(id, |record| {
            let result = change(&mut record.value);
            wake(record);
            result
        })
        .await
    }

    /// One attempt at [`Self::update`], together with `with`.
    pub async fn update_with(
        &self,
        id: &str,
        change: impl FnOnce(&mut Task<W>) + Send,
        with: Batch,
    ) -> Result<bool, ServiceError> {
        let mut record = self.record(id).await?.ok_or_else(|| ServiceError::not_found("task"))?;
        change(&mut record.value);
        wake(&mut record);
        self.save(record, with).await
    }

    /// Returns the task as it then is. The caller has checked that `by` may.
    pub(crate) async fn cancel(&self, by: &Actor, id: &str) -> Result<Task<W>, ServiceError> {
        loop {
            let task = self.get(id).await?.ok_or_else(|| ServiceError::not_found("task"))?;
            if task.cancel_requested || !(task.state.is_active() || task.state.is_open()) {
                return Ok(task);
            }
            let entry = by.audit(&format!("{}.task.cancelled", self.plugin), id);
            self.update_with(id, Task::cancel, Batch::default().audit(entry)).await?;
        }
    }

    /// Deletes those at rest since `before`, each together with its logs and patches, and counts them.
    pub(crate) async fn expire(&self, before: Timestamp) -> Result<usize, ServiceError> {
        let mut deleted = 0;
        for record in self.page(None, MOST_KEPT as u32).await? {
            if record.due_at.is_none() && record.value.rested_at.is_some_and(|at| at < before) {
                let (id, batch) = (record.value.id.clone(), Batch::default().delete(&record));
                deleted += usize::from(self.records.commit(self.without_attachments(&id, batch).await?).await?);
            }
        }
        Ok(deleted)
    }

    pub(crate) async fn revise<T>(
        &self,
        id: &str,
        mut change: impl FnMut(&mut Record<Task<W>>) -> T + Send,
    ) -> Result<Option<T>, ServiceError> {
        while let Some(mut record) = self.record(id).await? {
            let result = change(&mut record);
            if self.save(record, Batch::default()).await? {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    pub(crate) async fn page(&self, before: Option<&str>, limit: u32) -> Result<Vec<Record<Task<W>>>, ServiceError> {
        let before = before.map(|id| self.key(id));
        self.records.list(&self.key(""), before.as_deref(), limit).await
    }

    pub(crate) async fn record(&self, id: &str) -> Result<Option<Record<Task<W>>>, ServiceError> {
        let is_id = id.len() <= 100 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if is_id { self.records.get(&self.key(id)).await } else { Ok(None) }
    }

    pub(crate) async fn save(&self, mut record: Record<Task<W>>, mut batch: Batch) -> Result<bool, ServiceError> {
        let task = &mut record.value;
        // Only a driver ends a task, so one that is cancelled at rest goes to a driver once more.
        if task.cancel_requested && task.state.is_open() {
            task.state = TaskState::Queued;
        }
        for notice in std::mem::take(&mut task.notices) {
            if let Some(origin) = &task.origin {
                task.notices_sent += 1;
                batch = batch.notice(origin, &format!("{}:{}", record.key, task.notices_sent), notice);
            }
        }
        if task.state.is_active() {
            record.due_at.get_or_insert_with(Timestamp::now);
            task.rested_at = None;
        } else {
            task.rested_at.get_or_insert_with(Timestamp::now);
        }
        self.records.commit(batch.save(&record)).await
    }
}

fn wake<W>(record: &mut Record<Task<W>>) {
    if record.value.state.is_active() {
        let now = Timestamp::now();
        record.due_at = Some(record.due_at.map_or(now, |due| due.min(now)));
    }
}
