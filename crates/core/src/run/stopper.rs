use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::Fault;

/// Stops a run from outside. Clones stop the same run.
#[derive(Clone, Default)]
pub struct Stopper {
    pub(super) cancel: CancellationToken,
    pub(super) suspend: CancellationToken,
}

impl Stopper {
    /// Ends the run for good. Its tools are told to stop, and their calls get `interrupted` results.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Puts the run down at once, to be resumed as after a crash.
    pub fn suspend(&self) {
        self.suspend.cancel();
    }

    /// One that stops with this one, and can also be cancelled alone.
    pub(super) fn child(&self) -> Self {
        Self { cancel: self.cancel.child_token(), suspend: self.suspend.clone() }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Waits for either kind of stop.
    pub async fn stopped(&self) -> Fault {
        tokio::select! {
            () = self.cancel.cancelled() => Fault::cancelled(),
            () = self.suspend.cancelled() => Fault::suspended(),
        }
    }

    /// Runs `work` unless the run is cancelled first.
    pub(crate) fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Result<T, Fault>> {
        // Unboxed, each future that it passes through would have room for a copy.
        let work = Box::pin(work);
        async { self.cancel.run_until_cancelled(work).await.ok_or_else(Fault::cancelled) }
    }

    /// Runs `work`, dropping it if it is still going `grace` after the run was cancelled.
    pub(super) async fn with_grace<T>(&self, grace: Duration, work: impl Future<Output = T>) -> Option<T> {
        let overdue = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            biased;
            done = work => Some(done),
            () = overdue => None,
        }
    }
}
