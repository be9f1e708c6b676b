//! The time between two runs of a session. Plugins' timers go on in it, though only a run can change the thread.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tokio::sync::Notify;

use crate::Control;

#[derive(Default)]
pub(crate) struct Interval {
    /// The runs that the front end is about to execute, one right after another.
    expected: AtomicUsize,
    is_scripted: AtomicBool,
    changed: Notify,
}

impl Interval {
    pub fn expect_runs(&self, count: usize) {
        self.expected.store(count, Ordering::Relaxed);
        self.is_scripted.fetch_or(count > 0, Ordering::Relaxed);
        self.changed.notify_waiters();
    }

    pub fn expects_run(&self) -> bool {
        self.expected.load(Ordering::Relaxed) > 0
    }

    /// A run has begun.
    pub fn end(&self) {
        self.expect_runs(self.expected.load(Ordering::Relaxed).saturating_sub(1));
    }
}

impl Control {
    /// Whether the front end has all its prompts from the start, as Pi's print mode has.
    pub fn is_scripted(&self) -> bool {
        self.state.interval.is_scripted.load(Ordering::Relaxed)
    }

    /// Whether a change would be refused now, and accepted in a moment.
    pub fn is_between_runs(&self) -> bool {
        self.state.interval.expects_run() && self.state.run().is_none_or(|run| run.inbox.is_closed())
    }

    /// Waits while [`Self::is_between_runs`]. That never depends on a plugin, so a guest may block on it.
    pub async fn until_next_run(&self) {
        loop {
            let changed = self.state.interval.changed.notified();
            if !self.is_between_runs() {
                return;
            }
            changed.await;
        }
    }
}
