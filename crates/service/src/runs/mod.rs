//! Starting, watching and stopping runs. A member has their own; owners and admins have all of the workspace's.

mod admission;
mod event;
mod feed;
mod overview;
mod prompt;
mod questions;
mod reader;
mod stream;
mod threads;
mod view;

use pier_core::{Delivery, Fault, FaultCode, RunReport};
use pier_store::{Cancel, Opened, Page, RunFilter, RunView, Topic};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) use admission::Door;
pub use event::{Bookmark, RunEvent};
pub(crate) use feed::{Draft, Feed, Feeds};
pub use overview::ModelRequest;
pub use prompt::{FileInput, ImageInput, Prompt};
pub use questions::OpenQuestion;
pub(crate) use questions::ask;
pub use stream::RunStream;
pub use threads::{History, Thread};
pub use view::{Run, RunError, RunStatus};

use crate::{Actor, ErrorKind, Service, ServiceError};

#[derive(Default)]
pub struct NewRun {
    pub prompt: Prompt,
    /// Without a name, the run gets a thread of its own.
    pub thread: Option<String>,
    /// The same id again returns the first run, and starts nothing.
    pub request_id: Option<String>,
    /// Whether the member will answer the questions of plugins.
    pub takes_questions: bool,
    /// Whether to return only once the run has ended.
    pub wait: bool,
}

/// Stored with a run, for the worker.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Setup {
    /// Whether the caller named the thread, and so is likely to come back to it.
    pub is_named: bool,
    pub takes_questions: bool,
    /// Whether a chat's later messages wait for the run instead of steering it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_solo: bool,
    /// Whether a timer started it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_timed: bool,
}

#[derive(Clone, Copy)]
pub struct Runs<'a>(&'a Service);

impl Service {
    pub fn runs(&self) -> Runs<'_> {
        Runs(self)
    }
}

impl Runs<'_> {
    /// The run is on disk before this returns, and goes on if the caller does not stay.
    pub async fn submit(self, actor: &Actor, run: NewRun) -> Result<Run, ServiceError> {
        let wait = run.wait;
        let (id, job) = Box::pin(self.admit(actor, run, Door::Api)).await?;
        if !wait {
            return self.get(actor, &id).await;
        }
        if let Some(job) = job {
            // However the job ends, the store says what became of the run.
            job.await.ok();
        }
        Box::pin(self.wait(actor, &id)).await
    }

    pub async fn get(self, actor: &Actor, id: &str) -> Result<Run, ServiceError> {
        let stored = self.find(actor, id).await?;
        let may_ask = stored.outcome.is_none() && Setup::of(&stored.setup).takes_questions;
        let questions = if may_ask { self.open_questions(actor, id).await? } else { Vec::new() };
        Ok(Run { questions, ..Run::of(stored)? })
    }

    /// Returns once the run has ended, or as it is when this process shuts down.
    pub async fn wait(self, actor: &Actor, id: &str) -> Result<Run, ServiceError> {
        let mut progress = self.0.store.subscribe(Topic::Run(id.to_owned()));
        let mut workspace = self.0.store.subscribe(Topic::Workspace(actor.workspace.id.clone()));
        loop {
            let run = self.get(actor, id).await?;
            if run.state.has_ended() {
                return Ok(run);
            }
            tokio::select! {
                () = progress.changed() => {}
                () = workspace.changed() => {}
                () = self.0.closed.cancelled() => return Ok(run),
            }
        }
    }

    /// Newest first.
    pub async fn list(
        self,
        actor: &Actor,
        member: Option<String>,
        thread: Option<String>,
        state: Option<RunStatus>,
        page: Page,
    ) -> Result<Vec<Run>, ServiceError> {
        let filter = RunFilter { member: listed_for(actor, member)?, thread, state: state.map(RunStatus::filter) };
        let runs = self.0.store.runs(&actor.workspace.id, filter, page).await?;
        let headlines = self.headlines(actor, Opened::Run, runs.iter().map(|run| run.id.clone()).collect()).await?;
        runs.into_iter().zip(headlines).map(|(run, headline)| Ok(Run { headline, ..Run::of(run)? })).collect()
    }

    /// The run's events after `bookmark`.
    pub async fn stream(self, actor: Actor, id: String, bookmark: Bookmark) -> Result<RunStream, ServiceError> {
        self.find(&actor, &id).await?;
        Ok(RunStream::new(self.0, actor, id, bookmark))
    }

    /// A run that is under way may take a moment to end. One that has ended stays as it is.
    pub async fn cancel(self, actor: &Actor, id: &str) -> Result<Run, ServiceError> {
        self.cancel_because(actor, id, "the run was cancelled").await
    }

    pub(crate) async fn cancel_because(self, actor: &Actor, id: &str, reason: &str) -> Result<Run, ServiceError> {
        self.find_in_service(actor, id).await?;
        let report = RunReport::new(id, Some(Fault::new(FaultCode::Cancelled, reason)));
        let cancel = Cancel { reason: reason.into(), outcome: report.to_stored()?, ending: report.state.name().into() };
        self.0.store.cancel_run(&actor.workspace.id, id, cancel).await?;
        self.get(actor, id).await
    }

    /// Gives the run one more message, which the model reads once the current tool calls are done.
    ///
    /// A run acts with its member's authority, so nobody else may put words in it.
    pub async fn steer(self, actor: &Actor, id: &str, prompt: Prompt) -> Result<Run, ServiceError> {
        let input = prompt.into_input(Delivery::Steer, &actor.workspace)?;
        require_own(actor, &self.find_in_service(actor, id).await?)?;
        if !self.0.store.steer_run(&actor.workspace.id, id, input).await? {
            return Err(ServiceError::new(
                ErrorKind::Conflict,
                "run_ended",
                "the run has ended: start another in its thread",
            ));
        }
        self.get(actor, id).await
    }

    /// Another member's run is as absent as another workspace's.
    async fn find(self, actor: &Actor, id: &str) -> Result<RunView, ServiceError> {
        let is_id = uuid::Uuid::try_parse(id).is_ok();
        let run = if is_id { self.0.store.run(&actor.workspace.id, id).await? } else { None };
        run.filter(|run| may_see(actor, run.member.as_deref())).ok_or_else(|| ServiceError::not_found("run"))
    }

    async fn find_in_service(self, actor: &Actor, id: &str) -> Result<RunView, ServiceError> {
        let run = self.find(actor, id).await?;
        if run.parent.is_some() && run.outcome.is_none() {
            return Err(ServiceError::new(
                ErrorKind::Conflict,
                "child_run",
                "a child run changes only with its parent",
            ));
        }
        if run.member.is_none() && run.outcome.is_none() {
            return Err(ServiceError::new(
                ErrorKind::Conflict,
                "command_line_run",
                "only `pier run` can change a run that it started",
            ));
        }
        Ok(run)
    }
}

impl Setup {
    /// A run from the command line has none of its fields.
    pub fn of(stored: &str) -> Self {
        serde_json::from_str(stored).unwrap_or_default()
    }
}

/// The member whose runs and threads are all that the actor may see, unless they may see everyone's.
fn confined_to(actor: &Actor) -> Option<&str> {
    (!actor.is_admin()).then_some(&actor.member)
}

/// The member to whom a list is narrowed.
fn listed_for(actor: &Actor, asked: Option<String>) -> Result<Option<String>, ServiceError> {
    match confined_to(actor) {
        Some(own) if asked.as_deref().is_some_and(|asked| asked != own) => {
            Err(ServiceError::forbidden("only an owner or an admin may list what is another member's"))
        }
        own => Ok(asked.or(own.map(Into::into))),
    }
}

fn may_see(actor: &Actor, member: Option<&str>) -> bool {
    confined_to(actor).is_none_or(|own| member == Some(own))
}

fn require_own(actor: &Actor, run: &RunView) -> Result<(), ServiceError> {
    if run.member.as_ref() == Some(&actor.member) {
        return Ok(());
    }
    Err(ServiceError::forbidden("only the member who started the run can do this"))
}

impl From<Fault> for ServiceError {
    fn from(Fault { code, message }: Fault) -> Self {
        match code {
            FaultCode::InputInvalid => Self::invalid(message),
            FaultCode::StorageFailed => Self::internal(message),
            _ => Self::new(ErrorKind::Conflict, code.name(), message),
        }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String, ServiceError> {
    Ok(serde_json::to_string(value).map_err(Fault::corrupt)?)
}

fn raw_json(stored: String) -> Result<Box<RawValue>, ServiceError> {
    Ok(RawValue::from_string(stored).map_err(Fault::corrupt)?)
}
