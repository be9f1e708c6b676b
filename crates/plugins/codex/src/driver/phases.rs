//! The runner's calls, each recorded as a step with its log.

use std::time::Duration;

use pier_github::Operation;
use pier_runner::{Checkout, Phase, Revision, RunnerError};
use pier_service::ServiceError;

use super::{Driver, Stop, Workflow};
use crate::TaskState;
use crate::tasks::StepOutcome;

const LOG_INTERVAL: Duration = Duration::from_secs(2);
/// In bytes, for each phase.
const LONGEST_LOG: usize = 64 << 10;

impl<W: Workflow> Driver<W> {
    pub async fn phase<T>(
        &self,
        phase: Phase,
        call: impl Future<Output = Result<T, RunnerError>> + Send,
    ) -> Result<T, Stop> {
        Ok(self.step(phase, call, Result::is_ok).await??)
    }

    /// Makes a fresh tree.
    pub async fn check_out(&self, head: &Revision, base: Option<&Revision>) -> Result<Checkout, Stop> {
        self.restored.lock().take();
        self.take_slot().await?;
        let remote = self.remote(Operation::Checkout).await?;
        self.phase(Phase::Prepare, self.job.prepare(&remote, head, base)).await
    }

    /// As [`Self::phase`], for a call that can go wrong in ways of its own.
    pub async fn step<T>(
        &self,
        phase: Phase,
        call: impl Future<Output = T> + Send,
        went_well: fn(&T) -> bool,
    ) -> Result<T, Stop> {
        if phase != Phase::Publish {
            self.take_slot().await?;
        }
        self.note(|task| task.steps.begin(phase)).await?;
        let result = tokio::select! {
            result = Box::pin(call) => result,
            stop = self.follow_log(phase) => return Err(stop),
        };
        self.keep_log(phase).await?;
        let outcome = if went_well(&result) { StepOutcome::Done } else { StepOutcome::Failed };
        self.note(|task| task.steps.end(outcome)).await?;
        Ok(result)
    }

    /// While it waits, the task is queued and its time does not run.
    pub(super) async fn take_slot(&self) -> Result<(), Stop> {
        if self.slot.get().is_some() {
            return Ok(());
        }
        let slots = &self.codex.workshop(&self.service)?.slots;
        let slot = match slots.clone().try_acquire_owned() {
            Ok(slot) => slot,
            Err(_) => {
                self.note(|task| task.state.shift(TaskState::Working, TaskState::Queued)).await?;
                let slot = slots.clone().acquire_owned().await.map_err(ServiceError::internal)?;
                self.note(|task| task.state.shift(TaskState::Queued, TaskState::Working)).await?;
                slot
            }
        };
        self.slot.get_or_init(|| slot);
        Ok(())
    }

    async fn follow_log(&self, phase: Phase) -> Stop {
        loop {
            tokio::time::sleep(LOG_INTERVAL).await;
            if let Err(stop) = self.keep_log(phase).await {
                return stop;
            }
        }
    }

    pub(super) async fn keep_log(&self, phase: Phase) -> Result<(), Stop> {
        let mut text = self.job.log(phase).await;
        self.workspace().await?.engine.secrets.redact_in_place(&mut text);
        let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_LOG))..];
        loop {
            let mut log = self.tasks.log(&self.id, phase).await?;
            if log.value.text == tail {
                return Ok(());
            }
            log.value.text = tail.into();
            if self.records.save(&mut log).await? {
                return Ok(());
            }
        }
    }
}
