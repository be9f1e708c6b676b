//! Plugins' messages for a thread's next run. They wait in the store, so any process may be the one to take them.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::run::Run;
use crate::{Control, Delivery, Fault, Input};

const MOST_WAITING: u32 = 100;

#[derive(Default)]
pub(crate) struct Waiting {
    /// Whether a message was left that the next run's claim may have missed. Locked while one is being left.
    is_unclaimed: tokio::sync::Mutex<bool>,
    /// The store forgets such a thread after each run.
    thread_is_kept_elsewhere: AtomicBool,
}

impl Waiting {
    pub fn forbid(&self) {
        self.thread_is_kept_elsewhere.store(true, Ordering::Relaxed);
    }

    pub fn is_possible(&self) -> bool {
        !self.thread_is_kept_elsewhere.load(Ordering::Relaxed)
    }
}

impl Control {
    /// As [`Self::send`], but if no run takes the message, this returns once it is on disk for the next.
    /// One that asked for a reply will then only join the thread, ahead of that run's own input.
    pub async fn send_or_leave(&self, input: Input) -> Result<(), String> {
        let state = &self.state;
        let mut is_unclaimed = state.waiting.is_unclaimed.lock().await;
        let sent = self.send(input.clone());
        let is_last_run = state.has_quit() && state.run().is_some();
        if sent.is_ok() || is_last_run || !state.waiting.is_possible() {
            return sent;
        }

        let delivery = if input.delivery == Delivery::NextTurn { Delivery::NextTurn } else { Delivery::Aside };
        let mut input = Input { delivery, source: None, ..input };
        state.redact_message(&mut input.message);
        let body = serde_json::to_string(&input).map_err(|error| error.to_string())?;
        *is_unclaimed = true;
        match state.engine.store.leave_message(&state.info.workspace, &state.info.name, body, MOST_WAITING).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("{MOST_WAITING} messages are already waiting for the thread's next run")),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl Run {
    /// For a run that has entered its session, so that the session leaves no more.
    pub(crate) async fn take_waiting_messages(&self) -> Result<(), Fault> {
        let state = &self.state;
        let mut is_unclaimed = state.waiting.is_unclaimed.lock().await;
        if std::mem::take(&mut *is_unclaimed) || self.journal.has_waiting_messages {
            for message in state.engine.store.waiting_messages(&state.info.workspace, &state.info.name).await? {
                if self.send(serde_json::from_str(&message.body).map_err(Fault::corrupt)?) {
                    self.journal.take_message(message.id);
                }
            }
        }
        Ok(())
    }
}
