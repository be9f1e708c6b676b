//! Notices a guest that has to go although no call of its has failed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::Connection;
use super::process::Process;
use crate::ExtensionOptions;

/// 1 GiB for plugins, and room for the engine, so that its own limit on the heap is usually met first.
const MOST_MEMORY: u64 = (1 << 30) + (128 << 20);
/// In bytes a second. Memory is looked at again once it could have reached the limit.
const FASTEST_GROWTH: f64 = 4e9;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// A timer can block before it has used a tick of the processor, so an idle guest is pinged too.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// The processor time that a timer may take. One that only waits, as in `execSync`, has as long as a tool.
const LONGEST_SPIN: Duration = Duration::from_secs(10);

/// Returns the guest's fate once it deserves one.
pub async fn watch(process: &Process, connection: &Arc<Connection>, options: &ExtensionOptions) -> &'static str {
    let is_confined = options.trust.is_confined();
    tokio::select! {
        () = until_too_large(process, connection, is_confined) => "used more than 1 GiB of memory and was killed",
        () = until_stuck(process, connection, options.tool_timeout) => "was stuck outside any call and was killed",
    }
}

async fn until_too_large(process: &Process, connection: &Connection, is_confined: bool) {
    let mut used = 0;
    while let Some(left) = MOST_MEMORY.checked_sub(used) {
        // The kernel bounds a confined guest too, so an idle one is looked at only with each ping.
        if is_confined {
            connection.until_called().await;
        }
        sleep(Duration::from_secs_f64(left as f64 / FASTEST_GROWTH).max(SHORTEST_INTERVAL)).await;
        used = process.usage().unwrap_or_default().memory;
    }
}

/// A call that was made before the ping may be what keeps the guest busy, and has a deadline of its own.
async fn until_stuck(process: &Process, connection: &Arc<Connection>, longest_wait: Duration) {
    let now = || (Instant::now(), process.usage().unwrap_or_default().processor);
    loop {
        timeout(LONGEST_SILENCE.min(longest_wait), until_active(process)).await.ok();
        let Ok(mut ping) = connection.request(None, "ping", ()) else { continue };
        let mut since = now();
        while timeout(PING_INTERVAL, ping.next()).await.is_err() {
            let (time, processor) = now();
            if connection.has_excuse_for(ping.id) {
                since = (time, processor);
            } else if time - since.0 >= longest_wait || processor >= since.1 + LONGEST_SPIN {
                return;
            }
        }
    }
}

/// Returns once the guest has used the processor, or after a moment where that cannot be told.
/// There may be a thousand idle guests, and a ping would wake each.
async fn until_active(process: &Process) {
    let used = || process.usage().map(|usage| usage.processor);
    let before = used();
    sleep(PING_INTERVAL).await;
    while before.is_some() && used() == before {
        sleep(PING_INTERVAL).await;
    }
}
