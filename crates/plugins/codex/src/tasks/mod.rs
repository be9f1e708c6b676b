//! What is stored of a task.

mod attachments;
mod progress;
mod state;
mod steps;
mod store;

use std::collections::BTreeMap;

use jiff::Timestamp;
use pier_github::Repository;
use pier_service::chats::clip;
use pier_service::team::Origin;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) use attachments::KeptPatch;
pub use progress::Work;
pub(crate) use progress::{Progress, Stage};
pub use state::TaskState;
pub(crate) use steps::{Step, StepOutcome, Steps};
pub use store::Tasks;

use crate::Target;
use crate::markdown::escaped;

/// In characters.
const LONGEST_TITLE: usize = 200;

/// `W` is its workflow's own part.
#[derive(Serialize, Deserialize)]
pub struct Task<W> {
    pub id: String,
    /// A label, such as "reviewed".
    pub kind: String,
    pub title: String,
    /// The maintainer on whose authority it runs, and who is charged.
    pub member: String,
    pub repository: Repository,
    pub state: TaskState,
    pub cancel_requested: bool,
    pub created_at: Timestamp,
    pub issue: Option<Link>,
    pub pull: Option<Link>,
    pub question: Option<String>,
    /// Markdown.
    pub summary: Option<String>,
    pub error: Option<TaskError>,
    pub work: W,

    /// The GitHub to which the repository's id belongs.
    pub(crate) web_url: String,
    /// The conversation that hears of it.
    pub(crate) origin: Option<Origin>,
    pub(crate) steps: Steps,
    /// Requests in flight, or cut off, count at their reservations.
    pub(crate) spent: pier_store::Micros,
    pub(crate) progress: Progress,
    pub(crate) writes: BTreeMap<String, Write>,
    /// How often a driver has taken it up since its last checkpoint.
    pub(crate) attempts: u32,
    /// Why the last of those has to be repeated.
    pub(crate) setback: Option<String>,
    /// Since when it has not been active.
    rested_at: Option<Timestamp>,
    notices_sent: u32,
    /// They are committed with the change that caused them.
    #[serde(skip)]
    notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskLink)]
pub struct Link {
    pub number: u64,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskError {
    pub code: String,
    pub message: String,
}

impl TaskError {
    /// For a chat or a model. A long message names a command at its start, and has that command's verdict at its end.
    pub(crate) fn abridged(&self) -> String {
        const START: usize = 300;
        const END: usize = 1_200;
        match self.message.chars().count().checked_sub(END).filter(|rest| *rest > START) {
            Some(rest) => {
                format!("{}\n{}", clip(&self.message, START), String::from_iter(self.message.chars().skip(rest)))
            }
            None => self.message.clone(),
        }
    }
}

/// A write to GitHub, stored before it is sent.
#[derive(Serialize, Deserialize)]
pub(crate) enum Write {
    InDoubt {
        looks: u32,
    },
    /// In doubt for good.
    Lost,
    Done(Value),
}

impl<W> Task<W> {
    /// `id` is a UUIDv7, so that ids sort by age.
    pub fn new(id: String, kind: &str, title: &str, member: &str, target: &Target, work: W) -> Self {
        Self {
            id,
            kind: kind.into(),
            title: clip(title, LONGEST_TITLE),
            member: member.into(),
            repository: target.repository.clone(),
            state: TaskState::Queued,
            cancel_requested: false,
            created_at: Timestamp::now(),
            issue: None,
            pull: None,
            question: None,
            summary: None,
            error: None,
            work,
            web_url: target.connection.web_url.clone(),
            origin: None,
            steps: Steps::default(),
            spent: 0,
            progress: Progress::default(),
            writes: BTreeMap::new(),
            attempts: 0,
            setback: None,
            rested_at: None,
            notices_sent: 0,
            notices: Vec::new(),
        }
    }

    /// Its driver then stops the processes and ends it. A task that has ended stays as it is.
    pub fn cancel(&mut self) {
        self.cancel_requested |= self.state.is_active() || self.state.is_open();
    }

    /// For new input. A task that is active stays as it is.
    pub fn resume(&mut self) {
        if !self.state.is_active() {
            (self.state, self.cancel_requested) = (TaskState::Queued, false);
            (self.question, self.error, self.attempts) = (None, None, 0);
            self.begin_round();
        }
    }

    /// Codex takes a new turn on the kept patch, with all its time and repair rounds.
    pub(crate) fn begin_round(&mut self) {
        self.progress.restart();
        self.steps.restart_clock();
    }

    /// Whether the write with this name may have been sent.
    pub fn has_begun(&self, name: &str) -> bool {
        self.writes.contains_key(name) || (name == Progress::PUSH && matches!(self.progress.stage, Stage::Pushed(_)))
    }

    /// The commit that the kept patch is on.
    pub fn parent(&self) -> Option<&str> {
        self.progress.parent.as_deref()
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.writes.values().any(|write| matches!(write, Write::InDoubt { .. }))
    }

    /// Sends Markdown to its conversation, if it has one, once the task is saved.
    pub(crate) fn tell(&mut self, markdown: &str) {
        let (title, repository) = (escaped(&self.title), escaped(&self.repository.full_name));
        self.notices.push(format!("**{title}** ({repository})\n\n{markdown}"));
    }
}
