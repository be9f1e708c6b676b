//! Deadlines that do not run while an extension is waiting for someone else.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

/// Holds the number of pauses.
#[derive(Default)]
pub struct Clock(watch::Sender<usize>);

pub struct Pause(watch::Sender<usize>);

impl Clock {
    pub fn pause(&self) -> Pause {
        self.0.send_modify(|pauses| *pauses += 1);
        Pause(self.0.clone())
    }

    /// Returns once the clock has run for `limit`.
    pub async fn after(&self, mut limit: Duration) {
        let mut pauses = self.0.subscribe();
        loop {
            pauses.wait_for(|pauses| *pauses == 0).await.ok();
            let began = Instant::now();
            if tokio::time::timeout(limit, pauses.wait_for(|pauses| *pauses > 0)).await.is_err() {
                return;
            }
            limit = limit.saturating_sub(began.elapsed());
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.send_modify(|pauses| *pauses -= 1);
    }
}
