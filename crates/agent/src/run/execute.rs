//! One run, in order: its sandbox, its session, the engine's loop, and what is left of it.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use pier_core::{
    Engine, Fault, FaultCode, Mode, ModelChoice, Plugin, RunReport, Session, SessionOptions, Stopper, ThreadInfo,
};
use pier_model::Message;
use pier_store::DEFAULT_WORKSPACE;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Plan;
use super::output::Submission;
use super::record::Record;
use super::steward::Steward;
use crate::sandbox::Workspace;
use crate::thread::messages_of;
use crate::tool::Toolbox;
use crate::{Answer, Error, ErrorKind, Tool};

/// `abandoned` fires once nobody waits for the answer.
pub(super) async fn execute(mut plan: Plan, abandoned: CancellationToken) -> Result<Answer<Value>, Error> {
    let files = std::mem::take(&mut plan.files);
    let submit = |output| Submission::new(output, plan.agent.0.max_repairs, plan.listeners.clone());
    let submission = plan.output.clone().map(submit);
    let execution = Execution { plan, submission, stopper: Stopper::default(), timed_out: OnceLock::new() };
    let ended = tokio::select! {
        biased;
        never = execution.watch(abandoned) => match never {},
        ended = Box::pin(execution.run(files)) => ended,
    };
    ended.map_err(|error| match execution.timed_out.get() {
        Some(late) if error.kind() == ErrorKind::Cancelled => late.clone().after_using(error.usage()),
        _ => error.redacted(&execution.plan.agent.0.engine.secrets),
    })
}

struct Execution {
    plan: Plan,
    submission: Option<Submission>,
    stopper: Stopper,
    timed_out: OnceLock<Error>,
}

impl Execution {
    async fn watch(&self, abandoned: CancellationToken) -> Infallible {
        let Plan { timeout, cancel, request_id, .. } = &self.plan;
        tokio::select! {
            () = cancel.cancelled() => self.stopper.cancel(),
            () = abandoned.cancelled() => if request_id.is_some() { self.stopper.suspend() } else { self.stopper.cancel() },
            Some(limit) = async { tokio::time::sleep((*timeout)?).await; *timeout } => {
                let message = format!("the run did not end within {} s", limit.as_secs_f64());
                self.timed_out.get_or_init(|| Error::new(ErrorKind::TimedOut, "timed_out", message));
                self.stopper.cancel();
            }
        }
        std::future::pending().await
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::select! {
            biased;
            fault = self.stopper.stopped() => Err(fault.into()),
            done = work => done,
        }
    }

    async fn run(&self, files: Vec<(String, Vec<u8>)>) -> Result<Answer<Value>, Error> {
        let Plan { agent, thread, sandbox, request_id, listeners, .. } = &self.plan;
        let _turn = match thread {
            Some(thread) => Some(self.unless_stopped(async { Ok(thread.turn().await) }).await?),
            None => None,
        };
        let record = Record::new(&self.plan)?;
        let lasting = agent.0.durable.as_deref().zip(request_id.as_deref());
        let workspace = Workspace::open(sandbox.clone(), lasting, files, listeners.clone())?;

        let ended = self.converse(&record, &workspace).await;
        let is_finished = ended.is_ok();
        let answer = async {
            let run_id = ended.as_ref().map_or("", |report| &report.id);
            let entries = record.take_entries(run_id).await;
            let (report, entries) = (ended?, entries?);
            let usage = report.usage;
            let mut answer = self.judge(report, messages_of(&entries)).map_err(|error| error.after_using(usage))?;
            answer.files = workspace.changed_files().await.map_err(|error| error.after_using(usage))?;
            record.extend(thread.as_ref(), entries);
            Ok(answer)
        };
        let answer = answer.await;
        workspace.close(is_finished).await;
        answer
    }

    /// After an error, a durable run that was admitted is still unfinished.
    async fn converse(&self, record: &Record, workspace: &Workspace) -> Result<RunReport, Error> {
        let Plan { agent, prompt, request_id, tools, .. } = &self.plan;
        let reserved = Tool::reserve_names(tools, agent.0.reserved.clone())?;
        // A run that is resumed may have changed its inputs since.
        if !record.has_admitted(request_id.as_deref()).await? {
            self.unless_stopped(workspace.write_inputs()).await?;
        }
        let steward = Steward::new(agent, workspace.is_scratch(), reserved);
        let logins = agent.0.models.auth_file();
        let mut session = self.unless_stopped(self.open(record, workspace, &steward)).await?;
        // A factory has written the login that its provider needs.
        if agent.0.models.auth_file() != logins {
            session.close().await;
            session = self.unless_stopped(self.open(record, workspace, &steward)).await?;
        }
        let work = async {
            steward.check_names(&session.control())?;
            record.recall(&session);
            let run_id = session.submit(prompt, request_id.clone(), "{}".into()).await?;
            session.execute_last(&run_id, &self.stopper).await
        };
        let ended = work.await;
        session.close().await;
        Ok(ended?)
    }

    async fn open(&self, record: &Record, workspace: &Workspace, steward: &Steward) -> Result<Session, Error> {
        let (Plan { thinking, listeners, limits, .. }, agent) = (&self.plan, &self.plan.agent.0);
        agent.models.refresh().await?;
        agent.models.check_address(&agent.model)?;
        let mut engine = Engine { models: agent.models.registry().assuming(&agent.model), ..agent.engine.clone() };
        limits.apply(&mut engine.policy)?;

        let mut plugins: Vec<Arc<dyn Plugin>> = agent.core_tools.iter().map(|tools| workspace.tools(tools)).collect();
        plugins.push(Arc::new(Toolbox(agent.tools.iter().chain(&self.plan.tools).cloned().collect())));
        plugins.extend(self.submission.clone().map(|submission| Arc::new(submission) as Arc<dyn Plugin>));
        plugins.push(Arc::new(steward.clone()));
        plugins.extend(agent.plugins.iter().cloned());
        let options = SessionOptions {
            thread: ThreadInfo {
                workspace: DEFAULT_WORKSPACE.into(),
                name: record.name.clone(),
                cwd: workspace.folder().to_owned(),
                mode: Mode::Print,
                flags: serde_json::Map::new(),
            },
            plugins,
            model: ModelChoice::Named(agent.model.clone()),
            thinking: *thinking,
            context_files: Vec::new(),
            listener: listeners.of_engine(),
            dialogs: None,
        };
        Ok(Session::open(&engine, options).await?)
    }

    /// A valid output outranks whatever ended the run afterwards.
    fn judge(&self, report: RunReport, messages: Vec<Arc<Message>>) -> Result<Answer<Value>, Error> {
        let RunReport { text, usage, error, .. } = report;
        let is_cut_off =
            |fault: &Fault| fault.code == FaultCode::AnswerTruncated && self.plan.agent.0.allows_truncation;
        let accepted = self.submission.as_ref().and_then(|submission| submission.accepted(&messages));
        let (data, truncated) = match (accepted, error, &self.submission) {
            (Some(data), ..) => (data, false),
            (None, Some(fault), _) if !is_cut_off(&fault) => return Err(fault.into()),
            (None, _, Some(submission)) => return Err(Error::incomplete(submission.shortfall())),
            (None, fault, None) => (Value::Null, fault.is_some()),
        };
        Ok(Answer { data, text, files: Vec::new(), usage, messages, truncated })
    }
}
