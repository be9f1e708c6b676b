//! Takes runs from the queue and executes them. `job.rs` follows one run from its claim to its end.

mod guard;
mod job;
mod outfit;
mod relay;
mod sessions;
mod timers;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pier_config::{ConfigError, Env};
use pier_core::Stopper;
use pier_store::{DEFAULT_WORKSPACE, DueRun, Topic};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

pub(crate) use guard::{RunGuard, check_pauses};
pub(crate) use outfit::blank_session;
pub(crate) use timers::sleep_until;

use crate::Service;
use sessions::{OpenSession, Sessions};

/// Small, so that workers that wake together share what is due.
const CLAIMED_AT_ONCE: usize = 16;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How long suspended runs have to say so to the store, and then plugins to shut down.
const WINDING_UP: Duration = Duration::from_secs(3);

pub(crate) struct WorkerOptions {
    most_runs: usize,
    most_open_threads: usize,
    longest_idle: Duration,
}

pub(crate) struct Worker {
    options: WorkerOptions,
    slots: Arc<Semaphore>,
    is_working: AtomicBool,
    jobs: TaskTracker,
    closing: TaskTracker,
    /// Shared by all its runs.
    stopper: Stopper,
    sessions: Sessions,
}

/// Room for one run.
pub(crate) struct Slot(OwnedSemaphorePermit);

impl WorkerOptions {
    pub fn from_env(env: &Env) -> Result<Self, ConfigError> {
        Ok(Self {
            // Twice a workspace's default limit, so that one alone cannot fill the worker.
            most_runs: env.parse("PIER_WORKER_RUNS")?.map_or(4_000, NonZeroUsize::get).min(Semaphore::MAX_PERMITS),
            most_open_threads: env.parse("PIER_OPEN_THREADS")?.unwrap_or(256),
            longest_idle: Duration::from_secs(env.parse::<u32>("PIER_THREAD_IDLE_SECONDS")?.unwrap_or(1_800).into()),
        })
    }
}

impl Worker {
    /// It takes no run until [`Service::work`].
    pub fn new(options: WorkerOptions) -> Self {
        let (is_working, jobs, closing, stopper, sessions) = Default::default();
        Self {
            slots: Arc::new(Semaphore::new(options.most_runs)),
            options,
            is_working,
            jobs,
            closing,
            stopper,
            sessions,
        }
    }

    /// For a run that can be claimed as it is admitted. There is none while runs wait for room, so none is overtaken.
    pub fn free_slot(&self) -> Option<Slot> {
        self.is_working().then(|| self.slots.clone().try_acquire_owned().ok().map(Slot))?
    }

    pub fn is_working(&self) -> bool {
        self.is_working.load(Ordering::Relaxed)
    }

    pub fn run_count(&self) -> usize {
        self.jobs.len()
    }

    pub fn open_thread_count(&self) -> usize {
        self.sessions.idle_count()
    }

    /// Shuts the session's plugins down without keeping anyone waiting.
    fn close(&self, open: OpenSession) {
        self.closing.spawn(open.session.close());
    }

    /// Lets runs finish for `grace`, suspends the rest for any worker to resume, and shuts the plugins down.
    async fn wind_up(&self, grace: Duration) {
        self.jobs.close();
        if tokio::time::timeout(grace, self.jobs.wait()).await.is_err() {
            tracing::info!(runs = self.run_count(), "Suspending unfinished runs");
        }
        self.stopper.suspend();
        tokio::time::timeout(WINDING_UP, self.jobs.wait()).await.ok();
        self.sessions.take_all().into_iter().for_each(|open| self.close(open));
        self.closing.close();
        tokio::time::timeout(WINDING_UP, self.closing.wait()).await.ok();
    }
}

impl Slot {
    pub fn start(self, service: &Service, due: Box<DueRun>) -> JoinHandle<()> {
        let (owned, Self(slot)) = (service.clone(), self);
        service.worker.jobs.spawn(async move {
            job::execute(&owned, due).await;
            drop(slot);
        })
    }
}

impl Service {
    /// Executes runs, fires timers, does jobs and applies retention until `stop`. Then runs have `grace` to finish before they are suspended.
    pub async fn work(&self, stop: impl Future<Output = ()>, grace: Duration) {
        let worker = &self.worker;
        worker.is_working.store(true, Ordering::Relaxed);
        tokio::spawn(self.clone().load_plugins());
        let take_runs = async {
            self.take_runs().await;
            worker.wind_up(grace).await;
        };
        let stop = async {
            tokio::select! {
                () = stop => {}
                never = self.keep_applying_retention() => match never {},
                never = self.keep_firing_timers() => match never {},
                never = self.keep_doing_jobs() => match never {},
            }
            worker.is_working.store(false, Ordering::Relaxed);
            worker.slots.close();
            self.store.announce(Topic::Work);
        };
        tokio::join!(take_runs, stop);
    }

    /// So that the first run need not wait for them, and their problems are told at once.
    async fn load_plugins(self) {
        if let Ok(workspace) = self.workspaces.snapshot(DEFAULT_WORKSPACE).await
            && let Err(fault) = self.plugins.catalog(&self, &workspace).await
        {
            tracing::error!(
                code = fault.code.name(),
                error = fault.message,
                "Cannot load the default workspace's plugins"
            );
        }
    }

    /// Ends once the slots are closed. A claim is never dropped halfway, which would count as a crash of its runs.
    async fn take_runs(&self) {
        let (slots, mut work) = (&self.worker.slots, self.store.subscribe(Topic::Work));
        while let Ok(first) = slots.clone().acquire_owned().await {
            let more = std::iter::from_fn(|| slots.clone().try_acquire_owned().ok());
            let room: Vec<_> = std::iter::once(first).chain(more).take(CLAIMED_AT_ONCE).map(Slot).collect();
            match self.store.claim_next(room.len()).await {
                Ok(due) if due.is_empty() => {
                    drop(room);
                    work.changed().await;
                }
                Ok(due) => room.into_iter().zip(due).for_each(|(slot, due)| drop(slot.start(self, due.into()))),
                Err(error) => {
                    drop(room);
                    tracing::warn!(%error, "Cannot read the queue");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}
