use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Plan;
use super::execute::execute;
use crate::{Answer, Error, ErrorKind, Event};

/// The events of a run that is under way, and then its answer.
///
/// The run never waits for a reader: events queue without a limit. They end when the run does, however it does.
#[must_use = "dropping the stream cancels the run"]
pub struct RunStream<T = ()> {
    events: mpsc::UnboundedReceiver<Event>,
    running: Running,
    data: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> RunStream<T> {
    pub(super) fn start(mut plan: Plan) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        // A plugin may keep a listener for longer than the run lasts, so only the run holds the channel open.
        let weak = sender.downgrade();
        plan.listeners.add(move |event| drop(weak.upgrade().map(|sender| sender.send(event.clone()))));
        Self { events, running: Running::holding(plan, Some(sender)), data: PhantomData }
    }

    /// The next event, or `None` once the run has ended.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Waits for the run's end, and skips the events that were not read.
    ///
    /// # Errors
    ///
    /// If the run gave no answer.
    pub async fn answer(self) -> Result<Answer<T>, Error> {
        drop(self.events);
        self.running.answer().await
    }
}

impl<T> Stream for RunStream<T> {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.get_mut().events.poll_recv(context)
    }
}

impl<T> fmt::Debug for RunStream<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunStream").finish_non_exhaustive()
    }
}

/// A run on its own task, so that it can wind down after its caller has gone.
pub(super) struct Running {
    task: JoinHandle<Result<Answer<Value>, Error>>,
    _abandon_on_drop: DropGuard,
}

impl Running {
    pub fn start(plan: Plan) -> Self {
        Self::holding(plan, None)
    }

    fn holding(plan: Plan, events: Option<mpsc::UnboundedSender<Event>>) -> Self {
        let abandoned = CancellationToken::new();
        let _abandon_on_drop = abandoned.clone().drop_guard();
        let task = tokio::spawn(async move {
            let _events = events;
            execute(plan, abandoned).await
        });
        Self { task, _abandon_on_drop }
    }

    pub async fn answer<T: DeserializeOwned>(mut self) -> Result<Answer<T>, Error> {
        match (&mut self.task).await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(answer) => answer?.typed(),
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(Error::new(ErrorKind::Cancelled, "cancelled", "the run's runtime was shut down")),
        }
    }
}
