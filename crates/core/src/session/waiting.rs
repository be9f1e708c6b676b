//! Plugins' messages for a thread's next run. They wait in the store, so any process may be the one to take them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pier_store::WaitingMessage;

use crate::run::Run;
use crate::{Control, Delivery, Fault, Input};

const MOST_WAITING: usize = 1_000;

pub(crate) struct Waiting {
    /// False if the store's thread will have no other run.
    is_possible: AtomicBool,
    /// Whether a message may have been left since the next run was claimed: by this session, or at first by the one
    /// that it replaced. Locked while a message is left and while a run enters, which keeps them in order.
    may_be_late: tokio::sync::Mutex<bool>,
}

impl Waiting {
    pub fn new(is_possible: bool) -> Self {
        Self { is_possible: is_possible.into(), may_be_late: true.into() }
    }

    pub fn forbid(&self) {
        self.is_possible.store(false, Ordering::Relaxed);
    }

    pub fn is_possible(&self) -> bool {
        self.is_possible.load(Ordering::Relaxed)
    }
}

impl Control {
    /// Gives the message to the run under way. [`Self::send_or_leave`] needs none.
    pub fn send(&self, input: Input) -> Result<(), String> {
        let run = self.run()?;
        if input.delivery == Delivery::NextTurn && run.inbox.pending(Delivery::NextTurn).len() >= MOST_WAITING {
            return Err(too_many());
        }
        if run.send(input) { Ok(()) } else { Err("The run is ending, and takes no more messages".into()) }
    }

    /// As [`Self::send`], but once a run has ended, this returns when the message is on disk for the next.
    /// One that asked for a reply will then only join the thread, ahead of that run's own input.
    pub async fn send_or_leave(&self, input: Input) -> Result<(), String> {
        let state = &self.state;
        let mut may_be_late = state.waiting.may_be_late.lock().await;
        let Err(refusal) = self.send(input.clone()) else { return Ok(()) };
        let may_wait = state.waiting.is_possible() && state.run().is_none_or(|run| run.inbox.is_closed());
        let thread_id = state.history().thread_id.clone().filter(|_| may_wait).ok_or(refusal)?;

        let delivery = if input.delivery == Delivery::NextTurn { Delivery::NextTurn } else { Delivery::Aside };
        let mut input = Input { delivery, source: None, ..input };
        state.redact_message(&mut input.message);
        let message = WaitingMessage::new(serde_json::to_string(&input).map_err(|error| error.to_string())?);
        *may_be_late = true;
        let left = state.engine.store.leave_message(&state.info.workspace, &thread_id, message, MOST_WAITING).await;
        left.map_err(|error| error.to_string())?.then_some(()).ok_or_else(too_many)
    }
}

impl Run {
    /// Becomes its session's run, with the messages that waited for it ahead of any new one.
    pub(crate) async fn enter(self: &Arc<Self>) {
        let state = &self.state;
        let mut may_be_late = state.waiting.may_be_late.lock().await;
        let is_new_thread = state.history().next_seq() == 0;
        let is_worth_a_look = std::mem::take(&mut *may_be_late) && !is_new_thread && state.waiting.is_possible();
        self.record_selection();
        if (is_worth_a_look || self.journal.has_waiting_messages)
            && let Err(fault) = Box::pin(self.take_waiting_messages()).await
        {
            self.fail(fault);
        }
        state.enter_run(self);
        state.interval.end();
    }

    async fn take_waiting_messages(&self) -> Result<(), Fault> {
        let state = &self.state;
        for message in state.engine.store.waiting_messages(&state.info.workspace, self.journal.thread_id()).await? {
            if self.send(serde_json::from_str(&message.body).map_err(Fault::corrupt)?) {
                self.journal.take_message(message.id);
            }
        }
        Ok(())
    }
}

fn too_many() -> String {
    format!("{MOST_WAITING} messages are already waiting for the thread's next run")
}
