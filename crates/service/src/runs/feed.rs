//! What a run has to show beyond its stored entries. It is in memory only, in the process that executes the run.
//!
//! The run writes to its feed and goes on. Each reader keeps only its own place, so a slow one costs nothing.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

use super::RunEvent;

/// A reader that is further behind than this misses the oldest passing events.
const MOST_RECENT: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Feeds(Arc<Mutex<HashMap<String, Weak<Feed>>>>);

pub(crate) struct Feed {
    run: String,
    feeds: Feeds,
    live: Mutex<Live>,
    changed: Notify,
}

/// Everything here has a place: the number of entries that the thread had when it happened.
#[derive(Default)]
pub(crate) struct Live {
    /// The reply that is arriving, or the last that did.
    pub draft: Draft,
    pub recent: VecDeque<Passing>,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub place: u32,
    pub text: String,
    pub thinking: String,
}

pub(crate) struct Passing {
    /// Counts from one.
    pub number: u64,
    pub place: u32,
    pub event: RunEvent,
}

impl Feeds {
    /// The run's feed, which lasts while its writer or a reader holds it.
    pub fn of(&self, run: &str) -> Arc<Feed> {
        let mut feeds = self.0.lock();
        feeds.get(run).and_then(Weak::upgrade).unwrap_or_else(|| {
            let feed =
                Feed { run: run.to_owned(), feeds: self.clone(), live: Mutex::default(), changed: Notify::new() };
            let feed = Arc::new(feed);
            feeds.insert(run.to_owned(), Arc::downgrade(&feed));
            feed
        })
    }
}

impl Feed {
    pub fn has_readers(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1
    }

    pub fn write(&self, change: impl FnOnce(&mut Draft)) {
        change(&mut self.live.lock().draft);
        self.changed.notify_waiters();
    }

    pub fn post(&self, place: u32, event: RunEvent) {
        let mut live = self.live.lock();
        let number = live.recent.back().map_or(1, |last| last.number + 1);
        if live.recent.len() == MOST_RECENT {
            live.recent.pop_front();
        }
        live.recent.push_back(Passing { number, place, event });
        drop(live);
        self.changed.notify_waiters();
    }

    pub fn read(&self) -> MutexGuard<'_, Live> {
        self.live.lock()
    }

    /// Ends at the first change after this call.
    pub fn changed(&self) -> Notified<'_> {
        self.changed.notified()
    }
}

impl Live {
    pub fn latest_place(&self) -> u32 {
        self.recent.back().map_or(0, |last| last.place).max(self.draft.place)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        let mut feeds = self.feeds.0.lock();
        // A successor may have taken the name since the last holder let go.
        if feeds.get(&self.run).is_some_and(|feed| feed.strong_count() == 0) {
            feeds.remove(&self.run);
        }
    }
}
