//! Deletes what has outlived its workspace's retention. Any number of workers may do so at once.

use std::convert::Infallible;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::chats::received_files;
use crate::{Service, ServiceError};

const INTERVAL: Duration = Duration::from_secs(60 * 60);

impl Service {
    /// Applies every workspace's retention as of `now`. One that fails is logged, and does not hold up the others.
    pub async fn apply_retention(&self, now: Timestamp) -> Result<(), ServiceError> {
        self.team().tidy().await;
        for workspace in self.store.workspace_ids().await? {
            match self.expire(&workspace, now).await {
                Ok(0) => {}
                Ok(deleted) => tracing::info!(workspace, deleted, "Applied retention"),
                Err(error) => tracing::warn!(workspace, %error, "Cannot apply retention"),
            }
        }
        Ok(())
    }

    pub(crate) async fn keep_applying_retention(&self) -> Infallible {
        loop {
            // The failure has been logged, and the next round starts afresh.
            self.apply_retention(Timestamp::now()).await.ok();
            tokio::time::sleep(INTERVAL).await;
        }
    }

    async fn expire(&self, workspace: &str, now: Timestamp) -> Result<usize, ServiceError> {
        self.logs.trim(workspace, now).await?;
        self.chats().forget_traffic(workspace, now).await?;
        self.store.forget_expired_records(workspace, now.as_millisecond()).await?;
        let snapshot = self.workspaces.snapshot(workspace).await?;
        let Some(days) = snapshot.general.retention_days else { return Ok(0) };
        let before = now.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MIN);
        let mut deleted = self.team().expire(&snapshot, before).await?;
        while let batch @ 1.. = self.store.expire(workspace, before.as_millisecond()).await? {
            deleted += batch;
        }
        // The default workspace's folder is the owner's own, and an `inbox` there need not be Pier's.
        if !snapshot.is_default() {
            let files = tokio::task::spawn_blocking(move || received_files::forget(&snapshot.folder, before)).await;
            deleted += files.map_err(ServiceError::internal)?.map_err(ServiceError::internal)?;
        }
        Ok(deleted)
    }
}
