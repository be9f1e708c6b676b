//! From a session's start, or the end of the agent's work, to the next model request.
//!
//! Pi covers that stretch in one task of its event loop, so no timer fires in it. Extensions rely on that: a timer of
//! no delay in `agent_end` is how they wait until the agent is idle. The guest therefore holds such timers back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

/// No request may follow at all.
const LONGEST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Lull {
    is_on: AtomicBool,
    ended: Notify,
}

impl Lull {
    pub fn begin(&self) {
        self.is_on.store(true, Ordering::SeqCst);
    }

    /// Whether it was on.
    pub fn end(&self) -> bool {
        let was_on = self.is_on.swap(false, Ordering::SeqCst);
        if was_on {
            self.ended.notify_waiters();
        }
        was_on
    }

    pub async fn until_over(&self) {
        let ended = self.ended.notified();
        if self.is_on.load(Ordering::SeqCst) {
            tokio::time::timeout(LONGEST, ended).await.ok();
        }
    }
}
