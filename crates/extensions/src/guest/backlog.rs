//! Bounds what a guest can make the host hold: results that nobody has taken yet, requests that are being worked
//! on, and answers that the guest does not read. The host cannot simply stop reading, since it may be waiting for a
//! reply that is behind them.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// In bytes.
const LARGEST: usize = 512 << 20;
/// What an item takes beside its own bytes.
const OVERHEAD: usize = 1 << 10;

pub struct Backlog(Arc<Semaphore>);

/// Room in the backlog, until it is dropped.
pub type Charge = OwnedSemaphorePermit;

impl Backlog {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(LARGEST)))
    }

    pub fn unbounded() -> Self {
        Self(Arc::new(Semaphore::new(Semaphore::MAX_PERMITS)))
    }

    pub fn charge(&self, bytes: usize) -> Option<Charge> {
        self.0.clone().try_acquire_many_owned((bytes + OVERHEAD).try_into().ok()?).ok()
    }
}
