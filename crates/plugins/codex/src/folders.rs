//! Tasks' folders on this machine. A task can do without its own, since all that matters is in the database.

use std::time::Duration;

use pier_runner::Runner;
use pier_service::{ErrorKind, Service};

use crate::{Codex, Stop};

const FOLDERS_LAST: Duration = Duration::from_secs(24 * 60 * 60);
/// A task's processes may go on writing for a moment after its driver has gone.
const REMOVALS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(200);

/// Tidies when it is dropped, as a driver is when its workspace is deleted.
pub struct TidyWhenDropped(pub Service);

impl Drop for TidyWhenDropped {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let service = self.0.clone();
            runtime.spawn(async move { tidy(&service).await });
        }
    }
}

pub fn name(workspace: &str, plugin: &str, task: &str) -> String {
    format!("{workspace}_{plugin}-{task}")
}

/// Removes those that are unused for a day, and those of workspaces that are gone.
pub async fn tidy(service: &Service) {
    if Runner::has_been_used(&service.config.paths)
        && let Err(stop) = sweep(service).await
    {
        tracing::warn!(code = &*stop.code, error = stop.message, "Cannot remove the folders of coding tasks");
    }
}

async fn sweep(service: &Service) -> Result<(), Stop> {
    let codex = service.team().plugin::<Codex>()?;
    let runner = &codex.workshop(service)?.runner;
    let mut outcome = Ok(());
    for name in runner.sweep(FOLDERS_LAST).await? {
        let Some((workspace, _)) = name.split_once('_') else { continue };
        if service.workspaces.snapshot(workspace).await.is_err_and(|error| error.kind == ErrorKind::NotFound) {
            outcome = remove(runner, &name).await.and(outcome);
        }
    }
    outcome
}

async fn remove(runner: &Runner, name: &str) -> Result<(), Stop> {
    let job = runner.job(name)?;
    for _ in 1..REMOVALS {
        if job.remove().await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(job.remove().await?)
}
