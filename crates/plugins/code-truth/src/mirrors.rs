//! The indexes in this process's data folder: when each is synced, and when it is deleted.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use pier_github::Github;
use pier_index::{REFRESH_AFTER, Target};
use pier_service::team::Records;
use pier_service::{ErrorKind, Service, ServiceError};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use crate::source::{CACHE, Source, folder_of};
use crate::status::{CodeTruthFailure, Standing};
use crate::sync::{Attempt, snapshot_of};

/// How many repositories are downloaded and indexed at once.
const SLOTS: usize = 2;
/// After a failure that left nothing to answer from.
const RETRY_AFTER: Duration = Duration::from_secs(30);
const REPORT_EVERY: Duration = Duration::from_secs(1);

pub struct Mirrors {
    github: Github,
    slots: Semaphore,
    /// By folder.
    all: Mutex<HashMap<PathBuf, Arc<Mirror>>>,
}

#[derive(Default)]
struct Mirror {
    /// Held by the sync under way.
    turn: tokio::sync::Mutex<()>,
    /// When the last sync ended, and why it failed.
    last: Mutex<Option<(Instant, Option<CodeTruthFailure>)>>,
}

impl Mirrors {
    pub fn new(service: &Service) -> Self {
        Self { github: Github::new(service.config.env.clone()), slots: Semaphore::new(SLOTS), all: Mutex::default() }
    }

    /// The source as the tools are to see it now.
    pub fn target(&self, source: &Source) -> Target {
        let failure = self.mirror(source).last.lock().as_ref().and_then(|(_, failure)| failure.clone());
        let snapshot = snapshot_of(source);
        let error = failure.map(|CodeTruthFailure { code, message }| format!("{code}: {message}"));
        let error = error.or_else(|| snapshot.is_none().then(|| "it is still being indexed: ask again shortly".into()));
        Target { name: source.name.clone(), description: source.description.clone(), snapshot, error }
    }

    pub fn is_due(&self, source: &Source) -> bool {
        let last = self.mirror(source).last.lock().clone();
        let Some((at, failure)) = last else { return true };
        match snapshot_of(source) {
            Some(_) => at.elapsed() >= REFRESH_AFTER,
            None => failure.is_none() || at.elapsed() >= RETRY_AFTER,
        }
    }

    /// Syncs after any sync under way, if it is due by then or `is_forced`. It goes on if nobody waits.
    pub fn sync(self: &Arc<Self>, service: &Service, source: &Source, is_forced: bool) -> JoinHandle<()> {
        let (mirrors, service, source) = (self.clone(), service.clone(), source.clone());
        tokio::spawn(async move {
            let mirror = mirrors.mirror(&source);
            let _turn = mirror.turn.lock().await;
            if is_forced || mirrors.is_due(&source) {
                // A failure of storage is in the log, and the next sync makes up for it.
                mirrors.attempt(&service, &source, &mirror).await.ok();
                mirrors.tidy(&service, &source.workspace).await;
            }
        })
    }

    /// Prunes, or deletes all the indexes of a workspace that is gone.
    pub async fn tidy(&self, service: &Service, workspace: &str) {
        if let Err(ServiceError { kind: ErrorKind::NotFound, .. }) = self.prune(service, workspace).await {
            let root = workspaces_folder(service).join(workspace).join(CACHE);
            self.all.lock().retain(|folder, _| !folder.starts_with(&root));
            tokio::fs::remove_dir_all(root).await.ok();
        }
    }

    /// For what another process has changed, and what has left the GitHub connection.
    pub async fn tidy_all(&self, service: &Service) {
        for entry in std::fs::read_dir(workspaces_folder(service)).into_iter().flatten().flatten() {
            if entry.path().join(CACHE).is_dir() {
                self.tidy(service, &entry.file_name().to_string_lossy()).await;
            }
        }
    }

    /// Deletes what is kept of the sources that the workspace no longer has.
    pub async fn prune(&self, service: &Service, workspace: &str) -> Result<(), ServiceError> {
        let (records, workspace) = (service.team().records(workspace), service.workspaces.snapshot(workspace).await?);
        let (sources, root) = (Source::all(&workspace)?, folder_of(&workspace));
        let is_stale = |folder: &PathBuf| folder.starts_with(&root) && sources.iter().all(|it| it.folder != *folder);
        self.all.lock().retain(|folder, _| !is_stale(folder));
        for entry in std::fs::read_dir(&root).into_iter().flatten().flatten() {
            if is_stale(&entry.path())
                && let Err(error) = tokio::fs::remove_dir_all(entry.path()).await
            {
                tracing::warn!(workspace = workspace.id, %error, "Cannot delete an index");
            }
        }
        for record in records.list::<Standing>("", None, u32::MAX).await? {
            if is_stale(&root.join(&record.key)) {
                records.take::<Standing>(&record.key).await?;
            }
        }
        Ok(())
    }

    async fn attempt(&self, service: &Service, source: &Source, mirror: &Mirror) -> Result<(), ServiceError> {
        let (records, attempt) = (service.team().records(&source.workspace), Attempt::new(source));
        let failure = tokio::select! {
            done = attempt.run(&self.github, &self.slots) => done.err(),
            () = report_while_wanted(service, &records, source, &attempt) => return Ok(()),
        };
        if failure.as_ref().is_some_and(CodeTruthFailure::ends_access) {
            attempt.delete_index().await;
        }
        drop(attempt);
        if let Some(CodeTruthFailure { code, .. }) = &failure {
            tracing::warn!(workspace = source.workspace, code, "Cannot sync {}", source.name);
        }
        *mirror.last.lock() = Some((Instant::now(), failure.clone()));
        let index = snapshot_of(source).map(|snapshot| snapshot.summary().into());
        let ended = |standing: &mut Standing| {
            let checked_at = Some(Timestamp::now());
            *standing = Standing { index: index.clone(), error: failure.clone(), checked_at, progress: None };
        };
        Standing::change(&records, &source.key, ended).await
    }

    fn mirror(&self, source: &Source) -> Arc<Mirror> {
        self.all.lock().entry(source.folder.clone()).or_default().clone()
    }
}

fn workspaces_folder(service: &Service) -> PathBuf {
    service.config.paths.data.join("workspaces")
}

/// Returns once the workspace no longer has the source.
async fn report_while_wanted(service: &Service, records: &Records, source: &Source, attempt: &Attempt<'_>) {
    loop {
        match service.workspaces.snapshot(&source.workspace).await.and_then(|workspace| Source::all(&workspace)) {
            Ok(sources) if sources.iter().all(|it| it.key != source.key) => return,
            Err(error) if error.kind == ErrorKind::NotFound => return,
            _ => {}
        }
        let progress = Some((attempt.progress(), Timestamp::now()));
        Standing::change(records, &source.key, |standing| standing.progress = progress).await.ok();
        tokio::time::sleep(REPORT_EVERY).await;
    }
}
