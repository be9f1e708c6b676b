//! Waits for what another thread or process brings about. Each fails its test if that never comes.

use std::panic::Location;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// For a debug build on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Looks until there is something to find.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(next_pause(began, PATIENCE, what)).await;
    }
}

#[track_caller]
pub fn until(mut holds: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    let what = condition_at_caller();
    async move { eventually(&what, async || holds().await.then_some(())).await }
}

/// [`until`] for a test without a runtime.
#[track_caller]
pub fn block_until(mut holds: impl FnMut() -> bool) {
    block_up_to(PATIENCE, &condition_at_caller(), || holds().then_some(()));
}

/// [`eventually`] for a test without a runtime.
pub fn block_up_to<T>(patience: Duration, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(next_pause(began, patience, what));
    }
}

/// Until the result is dropped, no timer fires in a test with `start_paused`. Tokio would otherwise skip to the next
/// one whenever it is idle, which it does not do while a blocking task runs.
#[must_use]
pub fn hold_paused_clock() -> impl Sized {
    let (hold, released) = mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || released.recv());
    hold
}

#[track_caller]
fn condition_at_caller() -> String {
    format!("the condition at {}", Location::caller())
}

/// Short at first, so that what comes soon is seen soon.
fn next_pause(began: Instant, patience: Duration, what: &str) -> Duration {
    assert!(began.elapsed() < patience, "waited in vain for {what}");
    (began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(25))
}
