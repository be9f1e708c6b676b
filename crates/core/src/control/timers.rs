//! Durable timers. A plugin sets one in a tool call, and is asked in [`Plugin::wake`] what to run when it is due.
//!
//! [`Plugin::wake`]: crate::Plugin::wake

use jiff::Timestamp;
use pier_store::{Store, Timer, TimerScope};

use crate::{CallKey, Control};

/// What becomes of a timer that is due.
#[derive(Debug, PartialEq, Eq)]
pub struct Wakeup {
    /// Starts a run in the timer's thread, on behalf of the member who set it.
    pub prompt: String,
    /// Names the run in lists of runs.
    pub request_id: String,
    /// When it is due again.
    pub next: Option<Timestamp>,
}

/// A thread's timers of one kind, for one tool call. Errors are the store's.
pub struct Timers {
    store: Store,
    scope: TimerScope,
}

impl Control {
    /// A call with a key sets or cancels one timer at most, however often a crash repeats it.
    pub fn timers(&self, kind: &str, call: Option<CallKey>) -> Result<Timers, String> {
        let run = self.current_run().ok_or("The thread has no run under way")?.id;
        let (workspace, thread) = (self.state.info.workspace.clone(), self.state.info.name.clone());
        let call = call.map(|CallKey { run, step, position }| (run, step, position));
        let scope = TimerScope { workspace, thread, kind: kind.to_owned(), run, call };
        Ok(Timers { store: self.state.engine.store.clone(), scope })
    }
}

impl Timers {
    /// The timer that this call set or cancelled before a crash.
    pub async fn receipt(&self) -> Result<Option<Timer>, String> {
        self.store.timer_receipt(self.scope.clone()).await.map_err(|error| error.to_string())
    }

    /// `None` if the thread already has `most`.
    pub async fn set(&self, due: Timestamp, body: String, most: u32) -> Result<Option<Timer>, String> {
        let set = self.store.set_timer(self.scope.clone(), due.as_millisecond(), body, most);
        set.await.map_err(|error| error.to_string())
    }

    /// `None` if the thread has no such timer.
    pub async fn cancel(&self, id: &str) -> Result<Option<Timer>, String> {
        self.store.cancel_timer(self.scope.clone(), id.to_owned()).await.map_err(|error| error.to_string())
    }

    /// Soonest first.
    pub async fn pending(&self) -> Result<Vec<Timer>, String> {
        self.store.pending_timers(self.scope.clone()).await.map_err(|error| error.to_string())
    }
}
