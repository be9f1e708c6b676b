//! How a run hears of what is decided elsewhere: a cancel, a steer, or a change to its workspace.
//!
//! Every commit brings back the run's standing, and a commit precedes each model request, each tool and the answer.
//! So no change is missed, whichever process made it, and a workspace that has not changed costs nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use pier_store::{Lease, Store, Topic};

use super::Run;
use crate::{Fault, FaultCode};

/// An order that was given just before the run began to listen is noticed after this long, if no commit has by then.
const FIRST_LOOK: Duration = Duration::from_secs(1);

/// Decides whether a run may go on.
#[async_trait]
pub trait Guard: Send + Sync {
    /// Asked before the plugins attach, and again whenever the workspace's revision has moved. A fault ends the run.
    async fn check(&self, revision: i64) -> Result<(), Fault>;
}

pub(crate) struct Watch {
    guard: Arc<dyn Guard>,
    /// The latest revision that the guard has passed.
    approved: AtomicI64,
}

impl Watch {
    pub fn new(guard: Arc<dyn Guard>) -> Self {
        Self { guard, approved: AtomicI64::new(i64::MIN) }
    }

    pub fn approved(&self) -> i64 {
        self.approved.load(Ordering::Relaxed)
    }

    /// Whether the run may go on, by the standing that its lease last learned.
    pub async fn judge(&self, lease: &Lease) -> Result<(), Fault> {
        let standing = lease.standing();
        if let Some(reason) = standing.cancelled {
            return Err(Fault::new(FaultCode::Cancelled, reason));
        }
        if standing.revision > self.approved() {
            self.guard.check(standing.revision).await?;
            self.approved.fetch_max(standing.revision, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Has `heed` look at a fresh standing whenever it may have changed between commits. Ends only by failing.
pub(crate) async fn listen<F>(store: &Store, lease: &Lease, heed: impl Fn() -> F) -> Fault
where
    F: Future<Output = Result<(), Fault>>,
{
    let mut orders = store.subscribe(Topic::Orders(lease.run_id().to_owned()));
    let mut workspace = store.subscribe(Topic::Workspace(lease.workspace().to_owned()));
    let (mut first_look, mut has_looked) = (std::pin::pin!(tokio::time::sleep(FIRST_LOOK)), false);
    loop {
        tokio::select! {
            () = orders.changed() => {}
            () = workspace.changed() => {}
            () = &mut first_look, if !has_looked => {}
        }
        has_looked = true;
        let look = async {
            lease.refresh().await?;
            heed().await
        };
        if let Err(fault) = Box::pin(look).await {
            return fault;
        }
    }
}

impl Run {
    /// Acts on the standing. A run that may not go on winds down as a cancelled one does, so nothing more starts.
    pub(super) async fn heed(&self) {
        match self.journal.judge().await {
            Ok(()) => self.inbox.take_steers().unwrap_or_else(|fault| self.fail(fault)),
            Err(fault) => self.fail(fault),
        }
    }

    /// For a step that no commit precedes.
    pub(super) async fn consult_guard(&self) {
        let Some(lease) = self.journal.watched_lease() else { return };
        match lease.refresh().await {
            Ok(_) => self.heed().await,
            Err(error) => self.fail(error.into()),
        }
    }

    /// Heeds what happens during a long request or call. Ends only by failing.
    pub(super) async fn keep_watch(&self) -> Fault {
        let Some(lease) = self.journal.watched_lease() else { return std::future::pending().await };
        let heed = || async {
            self.heed().await;
            Ok(())
        };
        listen(&self.state.engine.store, lease, heed).await
    }
}
