//! A queue for each thread, so that a thread's work is in order and holds up no other's.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub struct Lanes<T>(Mutex<HashMap<String, UnboundedSender<T>>>);

impl<T> Lanes<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// Returns the queue if it is new. The caller must then have a task work through it.
    pub fn push(&self, thread: &str, item: T) -> Option<UnboundedReceiver<T>> {
        let mut queue = None;
        let mut lanes = self.0.lock();
        let lane = lanes.entry(thread.to_owned()).or_insert_with(|| {
            let (lane, receiver) = unbounded_channel();
            queue = Some(receiver);
            lane
        });
        // A task lets go of its queue only once that is removed, or when all are abandoned.
        lane.send(item).ok();
        queue
    }

    /// Removes the queue if it is empty, after which its task must end.
    pub fn next(&self, thread: &str, queue: &mut UnboundedReceiver<T>) -> Option<T> {
        let mut lanes = self.0.lock();
        queue.try_recv().inspect_err(|_| drop(lanes.remove(thread))).ok()
    }
}
