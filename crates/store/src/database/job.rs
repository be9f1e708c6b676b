//! A transaction on its way to a connection's thread, and its result on the way back.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::tx::Driver;
use super::{Durability, Outcome, Tx};
use crate::wakes::Wakes;
use crate::{StoreError, Topic};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Read,
    Write(Durability),
}

pub(super) trait Job: Send {
    fn access(&self) -> Access;
    /// Replaces the result of any earlier try.
    fn run(&mut self, driver: &dyn Driver) -> Result<(), StoreError>;
    fn answer(self: Box<Self>, commit: Result<(), StoreError>);
}

pub(super) fn new<T, W>(access: Access, wakes: Arc<Wakes>, work: W) -> (Box<dyn Job>, impl Outcome<T>)
where
    T: Send + 'static,
    W: Fn(&Tx) -> Result<T, StoreError> + Send + 'static,
{
    let (reply, result) = oneshot::channel();
    let job = Transaction { access, work, result: None, announced: Vec::new(), wakes, reply };
    let stopped = |_| Err(StoreError::Database("its connection's thread has stopped".into()));
    (Box::new(job), async move { result.await.unwrap_or_else(stopped) })
}

struct Transaction<T, W> {
    access: Access,
    work: W,
    result: Option<Result<T, StoreError>>,
    announced: Vec<Topic>,
    wakes: Arc<Wakes>,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<T: Send, W: Fn(&Tx) -> Result<T, StoreError> + Send> Job for Transaction<T, W> {
    fn access(&self) -> Access {
        self.access
    }

    fn run(&mut self, driver: &dyn Driver) -> Result<(), StoreError> {
        // An earlier try's leases must be gone before the next looks for runs to claim.
        self.result = None;
        let tx = Tx::new(driver);
        let result = self.result.insert((self.work)(&tx));
        self.announced = tx.into_announced();
        result.as_ref().map(drop).map_err(Clone::clone)
    }

    fn answer(self: Box<Self>, commit: Result<(), StoreError>) {
        // What the work holds is let go before the caller hears of it.
        drop(self.work);
        let Some(result) = commit.err().map(Err).or(self.result) else { return };
        if result.is_ok() {
            self.announced.into_iter().for_each(|topic| self.wakes.announce(topic));
        }
        // The caller may have stopped waiting.
        let _ = self.reply.send(result);
    }
}
