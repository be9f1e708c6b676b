//! How a run is taken up and put down. However it ends, the thread is left fit for the next run.

use std::sync::Arc;
use std::time::Duration;

use pier_store::{ClaimedRun, Stage};

use super::inbox::Item;
use super::{Inbox, Journal, Run, Watch};
use crate::session::ThreadState;
use crate::{Delivery, EntryBody, Event, Fault, FaultCode, RunReport, SessionReason, Stopper};

/// This many crashes without progress fail the run, which may be what causes them.
const CRASH_LIMIT: u32 = 5;
/// How long a cancelled run may take to wind down before its hooks are abandoned.
const GRACE: Duration = Duration::from_secs(3);

impl Run {
    pub fn restore(state: &Arc<ThreadState>, claimed: ClaimedRun, stopper: Stopper) -> Result<Arc<Self>, Fault> {
        Self::restore_watched(state, claimed, stopper, None, None)
    }

    pub fn restore_watched(
        state: &Arc<ThreadState>,
        mut claimed: ClaimedRun,
        stopper: Stopper,
        member: Option<String>,
        watch: Option<Watch>,
    ) -> Result<Arc<Self>, Fault> {
        let inputs = std::mem::take(&mut claimed.inputs);
        let journal = Arc::new(Journal::restore(claimed, state.shared_history(), member, watch)?);
        let inbox = Arc::new(Inbox::restore(journal.clone(), inputs)?);
        let (floor, settling, work, failure) = Default::default();
        let outer_stopper = stopper.child();
        let run =
            Arc::new(Self { state: state.clone(), journal, inbox, floor, settling, outer_stopper, work, failure });
        run.journal.run.get_or_init(|| Arc::downgrade(&run));
        Ok(run)
    }

    /// With `then_quit`, the plugins are stopped before the run is, so that it stores what they leave.
    pub async fn execute(self: Arc<Self>, then_quit: bool) -> Result<RunReport, Fault> {
        if self.journal.crashes >= CRASH_LIMIT {
            let cause = format!("the run was cut off {CRASH_LIMIT} times in a row without getting further");
            return self.abandon(Fault::new(FaultCode::CrashLoop, cause)).await;
        }
        self.enter().await;
        let work = self.outer_stopper.with_grace(GRACE, Box::pin(self.serve()));
        let ended = tokio::select! {
            biased;
            ended = self.outer_stopper.suspend.run_until_cancelled(work) => ended,
            fault = self.keep_watch() => Some(Some(Err(fault))),
        };
        let ended = ended.map_or(Err(Fault::suspended()), |ended| ended.unwrap_or_else(|| Err(Fault::cancelled())));
        let fault = self.failure.lock().take().or(ended.err());

        let report = match fault {
            Some(fault) if self.can_resume_after(&fault) => Err(fault),
            fault => {
                if self.work.lock().take().is_some() {
                    self.tell(&Event::AgentSettled { aborted: true });
                }
                Ok(self.tidy_up(fault))
            }
        };
        if then_quit {
            Box::pin(self.quit()).await;
        }
        self.state.leave_run();
        match report {
            Err(fault) => self.put_down(fault).await,
            Ok(report) => self.finish(report).await,
        }
    }

    /// Plugins may take their time to stop, so what the run has done is saved meanwhile.
    async fn quit(&self) {
        let mut stopping = std::pin::pin!(self.state.stop(SessionReason::Quit));
        tokio::select! {
            biased;
            () = &mut stopping => {}
            // The last commit fails too, and says why.
            _ = self.journal.keep_saving() => stopping.await,
        }
    }

    /// Finishes the run without calling any plugin.
    pub async fn abandon(&self, fault: Fault) -> Result<RunReport, Fault> {
        self.finish(self.tidy_up(Some(fault))).await
    }

    /// As `abandon`, for a run that this process could not start.
    pub async fn refuse(&self, fault: Fault) -> Result<RunReport, Fault> {
        if self.can_resume_after(&fault) {
            return self.put_down(fault).await;
        }
        if !self.journal.resumed {
            self.inbox.close().iter().for_each(|item| self.journal.move_input(item.seq, Stage::Done));
        }
        self.abandon(fault).await
    }

    async fn put_down(&self, fault: Fault) -> Result<RunReport, Fault> {
        if fault.code != FaultCode::StorageFailed {
            self.journal.close(None).await?;
        }
        Err(fault)
    }

    /// Ends the run for good, whatever else it is doing.
    pub fn fail(&self, fault: Fault) {
        self.failure.lock().get_or_insert(fault);
        self.outer_stopper.cancel();
    }

    fn can_resume_after(&self, fault: &Fault) -> bool {
        match fault.code {
            FaultCode::Suspended | FaultCode::StorageFailed => true,
            // A worker would take it up again at once, and fail alike.
            FaultCode::ModelKeyMissing | FaultCode::ModelUnknown => {
                self.journal.resumed && self.journal.watched_lease().is_none()
            }
            _ => false,
        }
    }

    /// Open calls get results, and input that was acknowledged and never read is kept for the next run.
    fn tidy_up(&self, mut fault: Option<Fault>) -> RunReport {
        if let Some(step) = self.latest_step() {
            self.close_calls(&step);
        }
        self.inbox.close().into_iter().for_each(|item| self.keep_unread(item));
        if let Some(fault) = &mut fault {
            self.state.engine.secrets.redact_in_place(&mut fault.message);
        }
        let has_answer =
            self.inbox.has_worked() && fault.as_ref().is_none_or(|fault| fault.code == FaultCode::AnswerTruncated);
        let text = if has_answer { self.state.history().branch.answer() } else { String::new() };
        RunReport { text, ..RunReport::new(self.journal.run_id(), fault) }
    }

    fn keep_unread(&self, item: Item) {
        if item.input.delivery == Delivery::NextTurn && self.state.waiting.is_possible() {
            self.journal.leave_message(&item.input);
        } else {
            self.journal.append(EntryBody::of_message(item.input.message));
        }
        self.journal.move_input(item.seq, Stage::Done);
    }

    /// The guard has the last word on an answer. A steer that comes this late has the run taken up again.
    async fn finish(&self, report: RunReport) -> Result<RunReport, Fault> {
        let usage = self.journal.usage();
        let mut report = RunReport { usage, ..report };
        while !self.journal.close(Some(&report)).await? {
            match self.journal.judge().await {
                Err(fault) if fault.code == FaultCode::StorageFailed => return Err(fault),
                Err(fault) if report.has_answer() => {
                    report = RunReport { usage, ..RunReport::new(&report.id, Some(fault)) }
                }
                _ => {}
            }
            if report.error.is_none() && self.journal.has_steers() {
                return self.put_down(Fault::suspended()).await;
            }
            self.journal.take_steers()?.into_iter().for_each(|(_, item)| self.keep_unread(item));
        }
        Ok(report)
    }
}
