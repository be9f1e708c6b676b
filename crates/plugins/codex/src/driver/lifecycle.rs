//! One attempt at a task: from its turn to come due until it rests, or has to be tried again.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use pier_service::ServiceError;
use pier_service::team::{Batch, Job, Record};

use super::stop::{MOST_ATTEMPTS, Then};
use super::writes::OUTCOME_UNKNOWN;
use super::{Driver, Stop, Workflow};
use crate::folders::{self, TidyWhenDropped};
use crate::markdown::{escaped, fenced};
use crate::tasks::StepOutcome;
use crate::{Codex, Task, TaskError, TaskState, Tasks};

/// As long as any time limit, so that the task's own is what ends a phase.
const LONGEST_PHASE: Duration = Duration::from_secs(4 * 60 * 60);

pub async fn drive<W: Workflow>(job: &Job) -> Result<(), ServiceError> {
    let id = job.key.split_once(':').map_or("", |(_, id)| id);
    let (codex, tasks) = (job.service.team().plugin::<Codex>()?, Tasks::<W>::new(job.records.clone(), W::PLUGIN));
    let name = folders::name(&job.workspace, W::PLUGIN, id);
    let folder = codex.workshop(&job.service).and_then(|it| Ok(it.runner.job(&name)?));
    let folder = match folder {
        Ok(folder) => folder.time_cap(LONGEST_PHASE),
        Err(stop) => {
            let give_up = |record: &mut Record<Task<W>>| {
                end(&mut record.value, &stop);
                record.due_at = None;
            };
            return tasks.revise(id, give_up).await.map(drop);
        }
    };
    let _tidy = TidyWhenDropped(job.service.clone());
    let driver = Driver {
        service: job.service.clone(),
        records: job.records.clone(),
        job: folder,
        codex,
        tasks,
        workspace: job.workspace.clone(),
        id: id.to_owned(),
        restored: Mutex::default(),
        slot: OnceLock::new(),
    };
    Ok(driver.attempt(job).await?)
}

impl<W: Workflow> Driver<W> {
    async fn attempt(&self, job: &Job) -> Result<(), Stop> {
        let (state, attempt) = self
            .note(|task| {
                task.steps.abandon();
                task.attempts += 1;
                (task.state, task.attempts)
            })
            .await?;
        if state.is_active() {
            let ended = tokio::select! {
                stop = self.watch(job) => Err(stop),
                ended = self.work(attempt) => ended,
            };
            if let Err(stop) = ended {
                self.conclude(stop).await?;
            }
        }
        if self.task().await?.state.is_active() { Ok(()) } else { self.rest().await }
    }

    async fn work(&self, attempt: u32) -> Result<(), Stop> {
        if attempt > MOST_ATTEMPTS {
            return Err(Stop::failed("coding_interrupted", "it was interrupted again and again, without progress"));
        }
        loop {
            self.time_left().await?;
            match self.task().await?.state {
                TaskState::Queued => self.note(|task| task.state = TaskState::Working).await?,
                state if state.is_active() => W::advance(self).await?,
                _ => return Ok(()),
            }
        }
    }

    async fn conclude(&self, stop: Stop) -> Result<(), Stop> {
        // A pause or a cancel can reach a phase as an error before the guard has seen it.
        let mut stop = self.time_left().await.err().unwrap_or(stop);
        self.workspace().await?.engine.secrets.redact_in_place(&mut stop.message);
        if let Some(phase) = self.task().await?.steps.running() {
            self.keep_log(phase).await?;
        }
        let conclude = |record: &mut Record<Task<W>>| {
            let task = &mut record.value;
            task.steps.end(StepOutcome::Interrupted);
            let Some(wait) = stop.wait_after(task.attempts) else { return end(task, &stop) };
            task.state.shift(TaskState::Working, TaskState::Queued);
            task.attempts = task.attempts.saturating_sub(matches!(stop.then, Then::Wait(_)).into());
            task.setback = Some(stop.message.clone());
            if task.state.is_writing() || !task.cancel_requested {
                record.due_at = Some(after(wait));
            }
        };
        self.tasks.revise(&self.id, conclude).await?;
        Ok(())
    }

    async fn rest(&self) -> Result<(), Stop> {
        let report = W::rested(self).await;
        let task = self.task().await?;
        if let Err(stop) = &report {
            tracing::warn!(code = &*stop.code, workspace = self.workspace.as_str(), task = self.id.as_str());
        }
        let again = report.err().and_then(|stop| stop.wait_after(task.attempts));
        let has_ended = matches!(task.state, TaskState::Succeeded | TaskState::Cancelled | TaskState::Unknown);
        if has_ended || (task.state == TaskState::Failed && !task.work.outlives_failure()) {
            self.job.remove().await.ok();
        }

        loop {
            let mut record = self.record().await?;
            if record.value.state.is_active() {
                return Ok(());
            }
            record.due_at = again.map(after);
            if self.tasks.save(record, Batch::default()).await? {
                return Ok(());
            }
        }
    }
}

fn end<W>(task: &mut Task<W>, stop: &Stop) {
    if !task.state.is_active() {
        return;
    }
    let (state, news) = match stop.then {
        _ if task.state.is_writing() && (task.is_in_doubt() || stop.code == OUTCOME_UNKNOWN) => (
            TaskState::Unknown,
            "Pier cannot tell whether its last write reached GitHub. Look there before you ask again",
        ),
        Then::Cancel => (TaskState::Cancelled, "Stopped"),
        _ => (TaskState::Failed, "The task failed"),
    };
    let error = TaskError { code: stop.code.to_string(), message: stop.message.clone() };
    let cause = error.abridged();
    let cause = if cause.contains('\n') { format!("\n\n{}", fenced(&cause)) } else { format!(" {}", escaped(&cause)) };
    task.tell(&format!("{news} (`{}`):{cause}", stop.code));
    task.error = Some(error);
    (task.state, task.question, task.setback, task.attempts) = (state, None, None, 1);
}

fn after(wait: Duration) -> Timestamp {
    Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX)
}
