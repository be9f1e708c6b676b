//! A built-in's durable state, as typed records of one workspace.

use std::time::Duration;

use jiff::Timestamp;
use pier_store::{Audit, JobKey, RecordBatch, StoreError, StoredRecord};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Notice, Origin, Team};
use crate::runs::to_json;
use crate::{Service, ServiceError, Workspace};

/// In bytes.
const LONGEST_KEY: usize = 1_024;

pub trait Stored: Serialize + DeserializeOwned + Send {
    /// `PLUGIN.what`. The built-in that it names works on those that are due.
    const KIND: &'static str;
}

#[derive(Clone, Debug)]
pub struct Record<T> {
    pub key: String,
    pub value: T,
    /// 0 for one that is not stored yet, which can be saved only if there is none with its key.
    pub revision: i64,
    /// From then on it is a [`Job`](super::Job).
    pub due_at: Option<Timestamp>,
    /// From then on it is absent.
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone)]
pub struct Records {
    service: Service,
    workspace: String,
    /// Writes fail once this has changed hands.
    pub(super) job: Option<JobKey>,
}

/// Changes of which all are made or none.
#[derive(Default)]
#[must_use]
pub struct Batch {
    stored: RecordBatch,
    notices: Vec<(String, Notice)>,
    failure: Option<ServiceError>,
}

impl<T> Record<T> {
    pub fn new(key: impl Into<String>, value: T) -> Self {
        Self { key: key.into(), value, revision: 0, due_at: None, expires_at: None }
    }

    pub fn due_now(self) -> Self {
        Self { due_at: Some(Timestamp::now()), ..self }
    }

    pub fn lasting(self, time: Duration) -> Self {
        Self { expires_at: Timestamp::now().checked_add(time).ok(), ..self }
    }
}

impl<T: Serialize + DeserializeOwned> Record<T> {
    pub(super) fn read(
        StoredRecord { key, revision, body, due_at, expires_at }: StoredRecord,
    ) -> Result<Self, ServiceError> {
        let value = serde_json::from_str(&body).map_err(ServiceError::internal)?;
        Ok(Self { key, value, revision, due_at: due_at.map(crate::time), expires_at: expires_at.map(crate::time) })
    }

    pub(super) fn stored(&self) -> Result<StoredRecord, ServiceError> {
        if !is_key(&self.key) {
            return Err(ServiceError::invalid(format!("an id must be text of at most {LONGEST_KEY} bytes")));
        }
        Ok(StoredRecord {
            key: self.key.clone(),
            revision: self.revision,
            body: to_json(&self.value)?,
            due_at: self.due_at.map(Timestamp::as_millisecond),
            expires_at: self.expires_at.map(Timestamp::as_millisecond),
        })
    }
}

impl Team<'_> {
    pub fn records(self, workspace: &str) -> Records {
        Records { service: self.0.clone(), workspace: workspace.to_owned(), job: None }
    }
}

impl Records {
    pub async fn get<T: Stored>(&self, key: &str) -> Result<Option<Record<T>>, ServiceError> {
        if !is_key(key) {
            return Ok(None);
        }
        self.service.store.record(&self.workspace, T::KIND, key).await?.map(Record::read).transpose()
    }

    /// Those whose keys start with `prefix`, the greatest key first.
    pub async fn list<T: Stored>(
        &self,
        prefix: &str,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Record<T>>, ServiceError> {
        let stored =
            self.service.store.list_records(&self.workspace, T::KIND, prefix, before.map(Into::into), limit).await?;
        stored.into_iter().map(Record::read).collect()
    }

    /// Raises its revision once it is on disk. False if the stored one has another revision.
    pub async fn save<T: Stored>(&self, record: &mut Record<T>) -> Result<bool, ServiceError> {
        let batch = Batch::default().save(record);
        let is_saved = self.commit(batch).await?;
        record.revision += i64::from(is_saved);
        Ok(is_saved)
    }

    /// Reads, changes and saves it until no other writer comes between. `change` returns false to save nothing.
    pub async fn update<T: Stored>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut Record<T>) -> bool + Send,
    ) -> Result<Option<Record<T>>, ServiceError> {
        loop {
            let Some(mut record) = self.get(key).await? else { return Ok(None) };
            if !change(&mut record) || self.save(&mut record).await? {
                return Ok(Some(record));
            }
        }
    }

    /// Deletes it. Only one caller gets it.
    pub async fn take<T: Stored>(&self, key: &str) -> Result<Option<T>, ServiceError> {
        loop {
            let Some(record) = self.get::<T>(key).await? else { return Ok(None) };
            let batch = Batch::default().delete(&record);
            if self.commit(batch).await? {
                return Ok(Some(record.value));
            }
        }
    }

    /// True once it is on disk. False if any revision is not the expected one.
    pub async fn commit(&self, Batch { mut stored, notices, failure }: Batch) -> Result<bool, ServiceError> {
        failure.map_or(Ok(()), Err)?;
        if !notices.is_empty() {
            let workspace = self.service.workspaces.snapshot(&self.workspace).await?;
            for (thread, notice) in notices {
                stored.notices.push(notice.addressed(&workspace, &thread)?);
            }
        }
        stored.job = self.job.clone();
        match self.service.store.commit_records(&self.workspace, stored).await {
            Err(StoreError::NoSuchWorkspace(_)) => Err(ServiceError::not_found("workspace")),
            done => Ok(done?),
        }
    }
}

impl Batch {
    /// It is stored with the next revision.
    pub fn save<T: Stored>(mut self, record: &Record<T>) -> Self {
        match record.stored() {
            Ok(record) => self.stored.saves.push((T::KIND.into(), record)),
            Err(error) => self.failure = Some(error),
        }
        self
    }

    pub fn delete<T: Stored>(mut self, record: &Record<T>) -> Self {
        self.stored.deletions.push((T::KIND.into(), record.key.clone(), record.revision));
        self
    }

    pub fn audit(mut self, entry: Audit) -> Self {
        self.stored.entries.push(entry);
        self
    }

    /// Only while the settings and members are those of this snapshot.
    pub fn if_unchanged(mut self, workspace: &Workspace) -> Self {
        self.stored.workspace_revision = Some(workspace.revision);
        self
    }

    /// Tells the thread, once for each `id`.
    pub fn notice(mut self, to: &Origin, id: &str, markdown: impl Into<String>) -> Self {
        self.notices.push((to.thread.clone(), Notice { id: id.into(), text: markdown.into(), at: Timestamp::now() }));
        self
    }
}

/// PostgreSQL can neither hold a NUL nor index long text.
fn is_key(key: &str) -> bool {
    key.len() <= LONGEST_KEY && !key.contains('\0')
}
