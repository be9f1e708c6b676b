use std::sync::Arc;

use pier_core::ToolOutput;
use pier_sandbox::Jail;
use tokio::sync::Semaphore;
use tokio::task::coop::unconstrained;
use tokio_util::sync::CancellationToken;

use super::Files;
use crate::error::ToolError;

const PARALLEL_READS: u32 = 8;

pub(crate) enum Access {
    Read,
    Change,
}

/// Runs one thread's file calls in call order: reads side by side, each change alone.
///
/// One queue serves all paths, because learning whether two paths are one file takes blocking calls, and
/// those would finish in any order.
pub(crate) struct FileQueue {
    files: Arc<Files>,
    jail: Option<Jail>,
    slots: Arc<Semaphore>,
}

impl FileQueue {
    pub fn new(files: Files, jail: Option<Jail>) -> Self {
        Self { files: Arc::new(files), jail, slots: Arc::new(Semaphore::new(PARALLEL_READS as usize)) }
    }

    /// The call takes its place when it is first polled. If it is dropped, `work` sees its token cancelled and
    /// keeps the place until it returns.
    pub async fn run(
        &self,
        access: Access,
        cancel: &CancellationToken,
        work: impl FnOnce(&Files, &CancellationToken) -> Result<ToolOutput, ToolError> + Send + 'static,
    ) -> Result<ToolOutput, ToolError> {
        let slots = match access {
            Access::Read => 1,
            Access::Change => PARALLEL_READS,
        };
        // Unconstrained, or a busy task would yield before it joined the queue and be overtaken.
        let turn = cancel.run_until_cancelled(unconstrained(Arc::clone(&self.slots).acquire_many_owned(slots)));
        let turn = turn.await.ok_or(ToolError::Aborted)?;
        let (files, jail, cancel) = (Arc::clone(&self.files), self.jail.clone(), cancel.child_token());
        let _cancel_on_drop = cancel.clone().drop_guard();
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            match jail {
                Some(jail) => jail.run(|| work(&files, &cancel))?,
                None => work(&files, &cancel),
            }
        })
        .await?
    }
}
