//! Notices a guest that has to go although no call of its has failed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use super::Connection;
use super::process::Process;
use crate::ExtensionOptions;

/// 1 GiB for plugins, and room for the engine, so that its own limit on the heap is usually met first.
const MOST_MEMORY: u64 = (1 << 30) + (128 << 20);
const MEMORY_INTERVAL: Duration = Duration::from_millis(50);
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// The processor time that a timer may take. One that only waits, as in `execSync`, has as long as a tool.
const LONGEST_SPIN: Duration = Duration::from_secs(10);

/// Returns the guest's fate once it deserves one.
pub async fn watch(process: &Process, connection: &Arc<Connection>, options: &ExtensionOptions) -> &'static str {
    tokio::select! {
        () = until_too_large(process, connection, options.trust.is_confined()) => "used more than 1 GiB of memory and was killed",
        () = until_stuck(process, connection, options.tool_timeout) => "was stuck outside any call and was killed",
    }
}

async fn until_too_large(process: &Process, connection: &Connection, is_confined: bool) {
    loop {
        // The kernel bounds a confined guest too, so an idle one is looked at only with each ping. There may be hundreds.
        if is_confined {
            connection.until_called().await;
        }
        sleep(MEMORY_INTERVAL).await;
        if process.usage().is_some_and(|usage| usage.memory > MOST_MEMORY) {
            return;
        }
    }
}

/// A call that was made before the ping may be what keeps the guest busy, and has a deadline of its own.
async fn until_stuck(process: &Process, connection: &Arc<Connection>, longest_wait: Duration) {
    let now = || (Instant::now(), process.usage().unwrap_or_default().processor);
    loop {
        sleep(PING_INTERVAL).await;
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
