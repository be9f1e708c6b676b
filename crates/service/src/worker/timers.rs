//! Fires the timers that come due. Every worker may try, and the store lets one succeed.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use pier_core::{Delivery, Fault, Input, Plugin, Selection, Timer, Wakeup};
use pier_model::now_ms;
use pier_store::{DueTimer, Fired, NewRun, StoreError, Submission, Topic};

use super::{PAUSE_AFTER_FAILURE, check_pauses};
use crate::runs::{Setup, to_json};
use crate::workspaces::DEFAULT_OWNER;
use crate::{Service, ServiceError, Workspace};

/// These share a sync.
const FIRED_AT_ONCE: u32 = 64;
/// A sleep does not notice that the clock was set or the machine was suspended, so none is longer than this.
const LONGEST_SLEEP_MS: i64 = 60_000;
/// A timer that cannot fire waits as long again as it is late, within these bounds.
const SHORTEST_DELAY_MS: i64 = 1_000;
const LONGEST_DELAY_MS: i64 = 60_000;

enum Handled {
    Done,
    /// For this reason, it never will fire.
    Unwanted(&'static str),
    NotNow,
}

impl Service {
    /// Holds no timer in memory: it sleeps until the earliest, or until one is set.
    pub(super) async fn keep_firing_timers(&self) -> Infallible {
        let mut changes = self.store.subscribe(Topic::Timers);
        loop {
            match self.fire_timers(Timestamp::now()).await {
                Ok(next) => tokio::select! {
                    () = sleep_until(next.map(Timestamp::as_millisecond)) => {}
                    () = changes.changed() => {}
                },
                Err(error) => {
                    tracing::warn!(%error, "Cannot fire the timers");
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Deals with a batch of the timers that are due as of `now`, and returns when to look again.
    pub async fn fire_timers(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let due = self.store.due_timers(now.as_millisecond(), FIRED_AT_ONCE).await?;
        join_all(due.iter().map(|due| self.handle_timer(due, now))).await.into_iter().collect::<Result<(), _>>()?;
        Ok(self.store.next_timer().await?.map(crate::time))
    }

    async fn handle_timer(&self, due: &DueTimer, now: Timestamp) -> Result<(), StoreError> {
        let DueTimer { workspace, timer, .. } = due;
        let handled = self.fire_timer(due, now).await.unwrap_or_else(|error| {
            tracing::warn!(workspace, %error, "{} {} cannot fire yet", timer.kind, timer.id);
            Handled::NotNow
        });
        match handled {
            Handled::Done => {}
            Handled::Unwanted(reason) => {
                if self.store.drop_timer(due).await? {
                    tracing::info!(workspace, reason, "{} {} dropped", timer.kind, timer.id);
                }
            }
            Handled::NotNow => {
                let delay = (now.as_millisecond() - timer.due_at).clamp(SHORTEST_DELAY_MS, LONGEST_DELAY_MS);
                self.store.postpone_timer(due, now.as_millisecond() + delay).await?;
            }
        }
        Ok(())
    }

    async fn fire_timer(&self, due: &DueTimer, now: Timestamp) -> Result<Handled, ServiceError> {
        let workspace = self.workspaces.snapshot(&due.workspace).await?;
        let Some(member) = asker(&workspace, due) else {
            return Ok(Handled::Unwanted("whoever set it is no longer allowed"));
        };
        if check_pauses(&workspace).is_err() {
            return Ok(Handled::NotNow);
        }
        let catalog = self.plugins.catalog(self, &workspace).await?;
        let Some(Wakeup { prompt, request_id, next }) = wake(&catalog.plugins, &due.timer, now).await else {
            return Ok(Handled::Unwanted("its plugin is off"));
        };

        let input = Input::of_person(&prompt, Vec::new(), Delivery::Start, &workspace.engine.secrets)?;
        let run = NewRun {
            workspace: due.workspace.clone(),
            thread: due.thread.clone(),
            request_id: Some(request_id),
            input: serde_json::to_string(&Input { expands: false, ..input }).map_err(Fault::corrupt)?,
            setup: setup_of(due)?,
            selection: to_json(&Selection::default())?,
        };
        let most_active = workspace.general.active_runs;
        let run = Submission { run, member, joins_any_thread: true, most_active, claim: false };
        Ok(match self.store.fire_timer(&due.timer, run, next.map(Timestamp::as_millisecond)).await? {
            Fired::Run(run) => {
                self.metrics.count_admission();
                tracing::info!(workspace = due.workspace, run, "{} {} fired", due.timer.kind, due.timer.id);
                Handled::Done
            }
            Fired::Gone => Handled::Done,
            Fired::Refused => Handled::NotNow,
        })
    }
}

/// The plugins are asked together, so that one that is still starting holds up no other's timers.
async fn wake(plugins: &[Arc<dyn Plugin>], timer: &Timer, now: Timestamp) -> Option<Wakeup> {
    let mut answers = FuturesUnordered::new();
    for plugin in plugins {
        answers.push(plugin.wake(timer, now));
    }
    loop {
        if let Some(wakeup) = answers.next().await? {
            return Some(wakeup);
        }
    }
}

/// The member on whose behalf the timer's run is made, if they may still have one. A command line is the owner's.
fn asker(workspace: &Workspace, due: &DueTimer) -> Option<String> {
    workspace.member(due.member.as_deref().unwrap_or(DEFAULT_OWNER)).map(|member| member.id.clone())
}

/// A timer's run is set up as the run that set the timer was.
fn setup_of(due: &DueTimer) -> Result<String, ServiceError> {
    let setup = if due.member.is_some() { Setup::of(&due.setup) } else { Setup::default() };
    to_json(&Setup { is_timed: true, ..setup })
}

/// Without a time, for ever.
pub(crate) async fn sleep_until(time_ms: Option<i64>) {
    let Some(time_ms) = time_ms else { return std::future::pending().await };
    while let left @ 1.. = time_ms - now_ms() {
        tokio::time::sleep(Duration::from_millis(left.min(LONGEST_SLEEP_MS).unsigned_abs())).await;
    }
}
