//! Ends the guests that no thread uses.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Guest;

const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Across all workspaces. Those that were used last are kept.
const MOST_IDLE: usize = 32;

/// It owns no guest: catalogs do, and the threads that are in one.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Weak<Guest>>>);

impl Pool {
    pub(super) fn add(&self, guest: &Arc<Guest>) {
        self.0.lock().push(Arc::downgrade(guest));
    }

    /// This blocks while it removes their code.
    pub fn end_idle_guests(&self) {
        let guests: Vec<_> = {
            let mut known = self.0.lock();
            known.retain(|guest| guest.strong_count() > 0);
            known.iter().filter_map(Weak::upgrade).collect()
        };
        let mut idle: Vec<_> = guests.iter().filter_map(|guest| Some((guest.idle_since()?, guest))).collect();
        idle.sort_by_key(|(since, _)| Reverse(*since));
        for (rank, (since, guest)) in idle.into_iter().enumerate() {
            if rank >= MOST_IDLE || since.elapsed() > LONGEST_IDLE {
                guest.end_if_idle_since(since);
            }
        }
    }
}

impl Guest {
    fn idle_since(&self) -> Option<Instant> {
        let mut running = self.running.try_lock().ok()?;
        let (extensions, used) = running.as_mut()?;
        if extensions.is_in_use() || Arc::strong_count(extensions) > 1 {
            *used = Instant::now();
            return None;
        }
        Some(*used)
    }

    fn end_if_idle_since(&self, since: Instant) {
        let ended = self.running.try_lock().map(|mut running| running.take_if(|(_, used)| *used == since));
        drop(ended);
    }
}
