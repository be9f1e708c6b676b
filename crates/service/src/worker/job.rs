//! One claimed run: the guard, a session, the run itself, and what is told of it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use pier_core::{Assignment, Fault, FaultCode, RunReport, RunState};
use pier_store::{Change, DueRun};

use super::guard::{self, RunGuard};
use super::outfit::{self, Outfit};
use super::relay::Relay;
use super::sessions::{OpenSession, Turn};
use crate::Service;
use crate::runs::Setup;
use crate::telemetry::Incident;

struct Job<'a> {
    service: &'a Service,
    workspace: String,
    id: String,
    setup: Setup,
    began: Instant,
}

/// A run that is left unfinished, because the store failed or the worker stops, comes due again by itself.
pub(super) async fn execute(service: &Service, due: Box<DueRun>) {
    let (workspace, id) = (due.workspace.clone(), due.run.lease.run_id().to_owned());
    let job = Job { service, workspace, id, setup: Setup::of(&due.setup), began: Instant::now() };
    job.report_start(&due);
    service.chats().begin(&due);
    let turn = service.worker.sessions.turn(due.run.lease.thread_id()).await;
    let (open, assignment) = match Box::pin(job.prepare(&turn, due)).await {
        Ok(ready) => ready,
        Err(ended) => return job.report_end(&ended),
    };

    // A session that is not kept shuts its plugins down within the run, so that what they leave is stored.
    let is_kept = job.setup.is_named;
    let tie = open.relay.tie(&job.id, Some(open.session.control()));
    let ended = assignment.execute(&open.session, !is_kept).await;
    drop(tie);
    job.report_end(&ended);

    let is_sound = ended.as_ref().err().is_none_or(|fault| fault.code == FaultCode::Suspended);
    if let Some(unwanted) = if is_kept && is_sound { turn.keep(service, open) } else { Some(open) } {
        service.worker.close(unwanted);
    }
}

impl Job<'_> {
    /// The error is how the run ended without having started.
    async fn prepare(
        &self,
        turn: &Turn<'_>,
        due: Box<DueRun>,
    ) -> Result<(OpenSession, Assignment), Result<RunReport, Fault>> {
        let Self { service, workspace, .. } = self;
        let guard = Arc::new(RunGuard {
            service: Service::clone(service),
            workspace: workspace.clone(),
            member: due.member.clone().unwrap_or_default(),
            pinned: due.pinned.clone().map_or_else(OnceLock::new, OnceLock::from),
        });
        let assignment = Assignment::new(&service.store, due, guard.clone(), service.worker.stopper.clone());
        match self.session(turn, &assignment, &guard).await {
            Ok(open) => Ok((open, assignment)),
            Err(fault) => {
                let options = outfit::blank_session(workspace, &assignment.due().thread, &service.owner.paths.workdir);
                Err(assignment.refuse(&service.engine, &options, fault).await)
            }
        }
    }

    async fn session(&self, turn: &Turn<'_>, assignment: &Assignment, guard: &RunGuard) -> Result<OpenSession, Fault> {
        let (service, due) = (self.service, assignment.due());
        if due.member.is_none() {
            return Err(Fault::new(FaultCode::Superseded, "the run was interrupted, and a later one took over"));
        }
        assignment.check().await?;
        if let (None, Some(digest)) = (&due.pinned, guard.pinned.get()) {
            due.run.lease.stage(Change::Pinned(digest.clone()));
        }
        let takes_questions = self.setup.takes_questions;
        if due.run.resumed && takes_questions {
            service.store.withdraw_questions(&self.workspace, &self.id).await?;
        }

        service.workspaces.look_for_logins(&self.workspace);
        let workspace = guard::snapshot(service, &self.workspace, due.run.lease.standing().revision).await?;
        let outfit = Outfit::of(service, workspace).await?;
        // The workspace may have moved on since the guard looked.
        guard.check_catalog(&outfit.catalog)?;
        match turn.take() {
            Some(open)
                if open.outfit.serves_for(&outfit)
                    && open.takes_questions == takes_questions
                    && open.has_instructions_of(service) =>
            {
                return Ok(open);
            }
            Some(outdated) => outdated.session.close().await,
            None => {}
        }
        let relay = Relay::new(service, &self.workspace, &due.thread);
        let _tie = relay.tie(&self.id, None);
        let options = outfit.session_options(service, due, &relay, takes_questions)?;
        let instructions = options.context_files.clone();
        let session = assignment.open(outfit.engine(), options).await?;
        Ok(OpenSession { session, relay, outfit, takes_questions, instructions })
    }

    fn report_start(&self, due: &DueRun) {
        let waited = Duration::from_millis((pier_model::now_ms() - due.created_at).try_into().unwrap_or(0));
        self.service.metrics.count_start((!due.run.resumed).then_some(waited));
        if due.run.resumed {
            self.log(Incident::RunResumed);
        }
    }

    fn report_end(&self, ended: &Result<RunReport, Fault>) {
        let Self { workspace, id: run, .. } = self;
        let (report, took) = match ended {
            Ok(report) => (report, self.began.elapsed()),
            Err(fault) => {
                if fault.code == FaultCode::StorageFailed {
                    tracing::warn!(workspace, run, error = fault.message, "Cannot store a run");
                }
                return self.log(Incident::RunInterrupted(fault.code));
            }
        };
        self.service.metrics.count_end(report, took);
        match (&report.error, report.state) {
            (Some(fault), RunState::Cancelled) => self.log(Incident::RunCancelled(fault.code)),
            (Some(fault), _) => self.log(Incident::RunFailed(fault.code)),
            (None, _) => {
                let (ms, tokens, usd) = (took.as_millis() as u64, report.usage.total_tokens, report.usage.cost.total);
                tracing::info!(workspace, run, ms, tokens, usd, "The run completed");
            }
        }
    }

    fn log(&self, incident: Incident) {
        self.service.logs.record(&self.workspace, Some(&self.id), incident);
    }
}
