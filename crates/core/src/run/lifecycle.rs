//! How a run is taken up and put down. However it ends, the thread is left fit for the next run.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_store::ClaimedRun;

use super::{Journal, Run};
use crate::{Event, Fault, FaultCode, RunReport, RunState, Session, Stopper};

/// This many crashes without progress fail the run, which may be what causes them.
const CRASH_LIMIT: u32 = 5;
/// How long a cancelled run may take to wind down before its hooks are abandoned.
const GRACE: Duration = Duration::from_secs(3);

impl<'a> Run<'a> {
    pub fn restore(session: &'a Session, claimed: ClaimedRun, stopper: Stopper) -> Result<Self, Fault> {
        let journal = Arc::new(Journal::restore(claimed, session.state.shared_history())?);
        Ok(Self { session, journal, stopper, loadout: Mutex::default(), new_messages: Mutex::default() })
    }

    pub async fn execute(self) -> Result<RunReport, Fault> {
        if self.journal.crashes >= CRASH_LIMIT {
            let cause = format!("the run was cut off {CRASH_LIMIT} times in a row without getting further");
            return self.conclude(Err(Fault::new(FaultCode::CrashLoop, cause))).await;
        }
        let work = self.stopper.with_grace(GRACE, async {
            self.session.start().await;
            self.session.state.enter_run(&self.journal, &self.stopper);
            self.drive().await
        });
        let ended = match self.stopper.suspend.run_until_cancelled(Box::pin(work)).await {
            Some(ended) => ended.unwrap_or_else(|| Err(Fault::cancelled())),
            None => return self.journal.suspend().await.and(Err(Fault::suspended())),
        };

        let report = self.conclude(ended).await?;
        self.session.state.leave_run();
        let settled = Event::AgentSettled { aborted: report.state == RunState::Cancelled };
        self.stopper.with_grace(GRACE, self.emit(settled)).await;
        Ok(report)
    }

    /// Finishes the run without calling any plugin. Open calls get results, and waiting input joins the thread.
    pub async fn conclude(&self, ended: Result<(), Fault>) -> Result<RunReport, Fault> {
        let mut fault = ended.err();
        if let Some(fault) = fault.take_if(|fault| fault.code == FaultCode::StorageFailed) {
            return Err(fault);
        }
        if let Some(fault) = &mut fault {
            self.session.engine.secrets.redact_in_place(&mut fault.message);
        }
        let mut report = RunReport::new(self.journal.run_id(), fault);
        report.usage = self.journal.usage();
        if let Some(step) = self.journal.latest_step() {
            if report.error.as_ref().is_none_or(|fault| fault.code == FaultCode::AnswerTruncated) {
                report.text = step.reply.as_assistant().map(|reply| reply.text()).unwrap_or_default();
            }
            self.close_calls(&step);
        }
        self.journal.finish(&report).await?;
        Ok(report)
    }
}
