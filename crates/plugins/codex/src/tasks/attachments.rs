//! A task's large parts, each a record of its own. They are in the database so that every process can show them.

use pier_runner::{Patch, Phase};
use pier_service::ServiceError;
use pier_service::team::{Batch, Record, Stored};
use serde::{Deserialize, Serialize};

use super::Tasks;

/// More than a task can have of either.
const ALL: u32 = 1_000;

/// The end of what a phase has printed.
#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub text: String,
}

/// One commit's worth of change.
#[derive(Default, Serialize, Deserialize)]
pub struct KeptPatch {
    pub patch: Patch,
    /// Set once it has been pushed.
    pub commit: Option<String>,
}

impl Stored for Log {
    const KIND: &'static str = "codex.log";
}

impl Stored for KeptPatch {
    const KIND: &'static str = "codex.patch";
}

impl<W> Tasks<W> {
    pub(crate) async fn log(&self, id: &str, phase: Phase) -> Result<Record<Log>, ServiceError> {
        self.attachment(id, phase.name()).await
    }

    /// The one that follows so many pushes.
    pub(crate) async fn patch(&self, id: &str, pushes: u32) -> Result<Record<KeptPatch>, ServiceError> {
        self.attachment(id, &format!("{pushes:03}")).await
    }

    /// Newest first.
    pub(crate) async fn patches(&self, id: &str, most: u32) -> Result<Vec<Record<KeptPatch>>, ServiceError> {
        self.records.list(&self.folder(id), None, most).await
    }

    pub(super) async fn without_attachments(&self, id: &str, batch: Batch) -> Result<Batch, ServiceError> {
        let logs = self.records.list::<Log>(&self.folder(id), None, ALL).await?;
        let batch = logs.iter().fold(batch, |batch, log| batch.delete(log));
        Ok(self.patches(id, ALL).await?.iter().fold(batch, |batch, patch| batch.delete(patch)))
    }

    /// One that was never saved is empty.
    async fn attachment<T: Stored + Default>(&self, id: &str, name: &str) -> Result<Record<T>, ServiceError> {
        let key = format!("{}{name}", self.folder(id));
        let stored = self.records.get(&key).await?;
        Ok(stored.unwrap_or_else(|| Record::new(key, T::default())))
    }

    fn folder(&self, id: &str) -> String {
        format!("{}/", self.key(id))
    }
}
