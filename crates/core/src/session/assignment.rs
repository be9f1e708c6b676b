//! A run that a worker has claimed from the queue.

use std::sync::Arc;

use pier_store::{DueRun, Store};

use super::ThreadState;
use crate::run::{Run, Watch, listen};
use crate::{Engine, Fault, Guard, RunReport, Session, SessionOptions, Stopper};

pub struct Assignment {
    store: Store,
    due: Box<DueRun>,
    watch: Watch,
    stopper: Stopper,
}

impl Assignment {
    pub fn new(store: &Store, due: Box<DueRun>, guard: Arc<dyn Guard>, stopper: Stopper) -> Self {
        Self { store: store.clone(), due, watch: Watch::new(guard), stopper }
    }

    pub fn due(&self) -> &DueRun {
        &self.due
    }

    /// Whether the run may start. It must be asked before a session is used for it.
    pub async fn check(&self) -> Result<(), Fault> {
        self.unless_stopped(self.judge()).await
    }

    /// Opens a session for the run, unless the run is stopped before or while its plugins load.
    pub async fn open(&self, engine: &Engine, options: SessionOptions) -> Result<Session, Fault> {
        self.check().await?;
        self.unless_stopped(Session::open(engine, options)).await
    }

    /// As [`Session::execute`], or with `then_quit` as [`Session::execute_last`].
    ///
    /// After `Suspended` the session is still fit for use. After any other error it is ahead of the store.
    pub async fn execute(self, session: &Session, then_quit: bool) -> Result<RunReport, Fault> {
        Box::pin(self.restore(&session.state)).await?.execute(then_quit).await
    }

    /// Ends the run with `fault` and without any plugin, or puts it down again if the fault allows for another try.
    /// A prompt that no model has seen stays out of the thread.
    pub async fn refuse(self, engine: &Engine, options: &SessionOptions, fault: Fault) -> Result<RunReport, Fault> {
        self.restore(&ThreadState::new(engine, options, None)).await?.refuse(fault).await
    }

    async fn judge(&self) -> Result<(), Fault> {
        self.watch.judge(&self.due.run.lease).await
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            done = work => done,
            fault = self.stopper.stopped() => Err(fault),
            fault = listen(&self.store, &self.due.run.lease, || self.judge()) => Err(fault),
        }
    }

    async fn restore(mut self, state: &Arc<ThreadState>) -> Result<Arc<Run>, Fault> {
        let known_entries = state.history().next_seq();
        self.due.load_entries(known_entries).await?;
        Run::restore_watched(state, self.due.run, self.stopper, self.due.member, Some(self.watch))
    }
}
