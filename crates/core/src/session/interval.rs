//! The time between two runs of a session. Plugins' timers go on in it, though only a run can change the thread.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Control, Delivery, Input};

const MOST_WAITING: usize = 100;

#[derive(Default)]
pub(crate) struct Interval {
    /// The runs that the front end is about to execute, one right after another.
    expected: AtomicUsize,
    is_scripted: AtomicBool,
    changed: Notify,
    /// For the next run. They are in memory alone.
    waiting: Mutex<Vec<Input>>,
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

    /// A message that asked for a reply will only join the thread, ahead of the next run's own input.
    pub fn keep(&self, input: Input) -> Result<(), String> {
        let mut waiting = self.waiting.lock();
        if waiting.len() >= MOST_WAITING {
            return Err(format!("{MOST_WAITING} messages are already waiting for the thread's next run"));
        }
        let delivery = if input.delivery == Delivery::NextTurn { Delivery::NextTurn } else { Delivery::Aside };
        waiting.push(Input { delivery, source: None, ..input });
        Ok(())
    }

    /// A run has begun. Gives the messages that waited for it.
    pub fn end(&self) -> Vec<Input> {
        self.expect_runs(self.expected.load(Ordering::Relaxed).saturating_sub(1));
        std::mem::take(&mut self.waiting.lock())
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
