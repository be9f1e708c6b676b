//! How a run is taken up and put down. However it ends, the thread is left fit for the next run.

use std::sync::Arc;
use std::time::Duration;

use pier_store::{ClaimedRun, Stage};

use super::{Inbox, Journal, Run};
use crate::session::ThreadState;
use crate::{EntryBody, Event, Fault, FaultCode, RunReport, SessionReason, Stopper};

/// This many crashes without progress fail the run, which may be what causes them.
const CRASH_LIMIT: u32 = 5;
/// How long a cancelled run may take to wind down before its hooks are abandoned.
const GRACE: Duration = Duration::from_secs(3);

impl Run {
    pub fn restore(state: &Arc<ThreadState>, mut claimed: ClaimedRun, stopper: Stopper) -> Result<Arc<Self>, Fault> {
        let inputs = std::mem::take(&mut claimed.inputs);
        let journal = Arc::new(Journal::restore(claimed, state.shared_history())?);
        let inbox = Arc::new(Inbox::restore(journal.clone(), inputs)?);
        let (floor, work, failure) = Default::default();
        Ok(Arc::new(Self {
            state: state.clone(),
            journal,
            inbox,
            floor,
            outer_stopper: stopper.child(),
            work,
            failure,
        }))
    }

    /// With `then_quit`, the plugins are stopped before the run is, so that it stores what they leave.
    pub async fn execute(self: Arc<Self>, then_quit: bool) -> Result<RunReport, Fault> {
        if self.journal.crashes >= CRASH_LIMIT {
            let cause = format!("the run was cut off {CRASH_LIMIT} times in a row without getting further");
            return self.abandon(Fault::new(FaultCode::CrashLoop, cause)).await;
        }
        self.state.enter_run(&self);
        self.record_selection();
        let work = Box::pin(self.outer_stopper.with_grace(GRACE, self.serve()));
        let ended = self.outer_stopper.suspend.run_until_cancelled(work).await;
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
            self.state.stop(SessionReason::Quit).await;
        }
        self.state.leave_run();
        match report {
            Err(fault) if fault.code == FaultCode::StorageFailed => Err(fault),
            Err(fault) => self.journal.close(None).await.and(Err(fault)),
            Ok(report) => self.finish(report).await,
        }
    }

    /// Finishes the run without calling any plugin.
    pub async fn abandon(&self, fault: Fault) -> Result<RunReport, Fault> {
        self.finish(self.tidy_up(Some(fault))).await
    }

    /// Ends the run for good, whatever else it is doing.
    pub fn fail(&self, fault: Fault) {
        self.failure.lock().get_or_insert(fault);
        self.outer_stopper.cancel();
    }

    fn can_resume_after(&self, fault: &Fault) -> bool {
        match fault.code {
            FaultCode::Suspended | FaultCode::StorageFailed => true,
            FaultCode::ModelKeyMissing | FaultCode::ModelUnknown => self.journal.resumed,
            _ => false,
        }
    }

    /// Open calls get results, and input that was acknowledged and never read joins the thread for the next run.
    fn tidy_up(&self, mut fault: Option<Fault>) -> RunReport {
        if let Some(step) = self.latest_step() {
            self.close_calls(&step);
        }
        for item in self.inbox.close() {
            self.journal.append(EntryBody::of_message(item.input.message));
            self.journal.move_input(item.seq, Stage::Done);
        }
        if let Some(fault) = &mut fault {
            self.state.engine.secrets.redact_in_place(&mut fault.message);
        }
        let has_answer =
            self.inbox.has_worked() && fault.as_ref().is_none_or(|fault| fault.code == FaultCode::AnswerTruncated);
        let text = if has_answer { self.state.history().branch.answer() } else { String::new() };
        RunReport { text, ..RunReport::new(self.journal.run_id(), fault) }
    }

    async fn finish(&self, report: RunReport) -> Result<RunReport, Fault> {
        let report = RunReport { usage: self.journal.usage(), ..report };
        self.journal.close(Some(&report)).await.map(|()| report)
    }
}
