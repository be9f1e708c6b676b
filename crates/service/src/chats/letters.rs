//! What a letter says, decided when it is about to be sent.

use std::sync::{Arc, OnceLock};

use pier_core::{Fault, FaultCode, Guard, Question, RunReport};
use pier_store::{Letter, NewLetter, Page, RunView};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Chats;
use crate::actions::{Action, ActionState};
use crate::worker::RunGuard;
use crate::{ServiceError, Workspace};

const ACTIONS_PER_RUN: u32 = 8;
/// In characters. A provider's error may be a whole page.
const LONGEST_CAUSE: usize = 500;

/// Starts the reason for which a waiting message was cancelled, and is followed by that message.
pub(super) const DISCARDED: &str = "Discarded: ";

/// The body of a letter that is not a run's own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Note {
    /// Shown as it is.
    Text(String),
    Markdown(String),
    /// The id of one that the letter's run asks.
    Question(String),
    /// The id of one whose outcome is to be told.
    Action(String),
}

/// A part of a letter, which starts a message of its own.
pub enum Piece {
    Text(String),
    Markdown(String),
    Question {
        id: String,
        question: Question,
    },
    /// To be decided if it is pending, and otherwise to be told of.
    Action(Box<Action>),
}

pub enum Reading {
    /// The same each time, except that a question or a proposal goes once it is closed. There may be none.
    Pieces(Vec<Piece>),
    /// It must wait until the workspace changes.
    Held,
}

impl Note {
    pub fn letter(self, id: String, thread: &str, run: Option<&str>) -> NewLetter {
        NewLetter { id, thread: thread.to_owned(), run: run.map(Into::into), body: json!(self).to_string() }
    }
}

impl Chats<'_> {
    /// Nothing of a run is sent once its member has gone, and no answer past the run's guard.
    pub async fn read(self, workspace: &Arc<Workspace>, letter: &Letter) -> Result<Reading, ServiceError> {
        let mut run = None;
        if let Some(id) = &letter.run {
            let has_member = |run: &RunView| run.member.as_ref().is_some_and(|id| workspace.member(id).is_some());
            run = self.0.store.run(&workspace.id, id).await?.filter(has_member);
            if run.is_none() {
                return Ok(Reading::Pieces(Vec::new()));
            }
        }
        let mut reading = match (&letter.body, run) {
            (None, Some(run)) => self.read_run(workspace, run).await?,
            (body, _) => {
                let note = serde_json::from_str(body.as_deref().unwrap_or_default()).map_err(Fault::corrupt)?;
                Reading::Pieces(Vec::from_iter(self.read_note(workspace, note, letter.run.as_deref()).await?))
            }
        };
        if let Reading::Pieces(pieces) = &mut reading {
            for piece in pieces {
                if let Piece::Text(text) | Piece::Markdown(text) = piece {
                    workspace.engine.secrets.redact_in_place(text);
                }
            }
        }
        Ok(reading)
    }

    async fn read_note(
        self,
        workspace: &Workspace,
        note: Note,
        run: Option<&str>,
    ) -> Result<Option<Piece>, ServiceError> {
        let store = &self.0.store;
        Ok(match note {
            Note::Text(text) => Some(Piece::Text(text)),
            Note::Markdown(text) => Some(Piece::Markdown(text)),
            Note::Question(id) => {
                let open = store.open_questions(&workspace.id, run.unwrap_or_default()).await?;
                let question = open.iter().find(|open| open.id == id).map(|open| serde_json::from_str(&open.body));
                question.transpose().map_err(Fault::corrupt)?.map(|question| Piece::Question { id, question })
            }
            Note::Action(id) => {
                let action = store.action(&workspace.id, &id).await?.map(|record| Action::of(&record, workspace));
                action.transpose()?.map(|action| Piece::Action(Box::new(action)))
            }
        })
    }

    async fn read_run(self, workspace: &Arc<Workspace>, run: RunView) -> Result<Reading, ServiceError> {
        let report = RunReport::from_stored(run.outcome.as_deref().unwrap_or_default())?;
        let posted = self.0.store.posted_by(&workspace.id, &run.id).await?;
        let (mut pieces, mut unread) = (Vec::new(), Vec::new());
        if report.error.as_ref().is_none_or(|fault| !withholds_answers(fault.code)) {
            let exchange = self.exchange(workspace, &report, &posted).await?;
            unread = exchange.unread;
            pieces.extend(exchange.answers.into_iter().map(Piece::Markdown));
            pieces.extend(self.proposals(workspace, &run).await?);
        }
        if !pieces.is_empty() {
            let (service, member) = (self.0.clone(), run.member.unwrap_or_default());
            let pinned = run.pinned.map_or_else(OnceLock::new, OnceLock::from);
            match (RunGuard { service, workspace: workspace.id.clone(), member, pinned })
                .check(workspace.revision)
                .await
            {
                Ok(()) => {}
                Err(Fault { code: FaultCode::WorkspacePaused | FaultCode::DeploymentPaused, .. }) => {
                    return Ok(Reading::Held);
                }
                Err(fault) if fault.code == FaultCode::StorageFailed => return Err(fault.into()),
                Err(fault) if fault.code == FaultCode::RunRevoked => return Ok(Reading::Pieces(Vec::new())),
                Err(fault) => return Ok(Reading::Pieces(vec![Piece::Text(explain(&fault))])),
            }
        }
        match &report.error {
            Some(fault) => {
                let unread = unread.iter().map(|quote| format!("\nNot answered: {quote}"));
                pieces.push(Piece::Text(std::iter::once(explain(fault)).chain(unread).collect()));
            }
            None if pieces.is_empty() && posted.is_empty() => pieces.push(Piece::Text("Done.".into())),
            None => {}
        }
        Ok(Reading::Pieces(pieces))
    }

    async fn proposals(self, workspace: &Workspace, run: &RunView) -> Result<Vec<Piece>, ServiceError> {
        if !self.0.actions().are_possible_in(workspace) {
            return Ok(Vec::new());
        }
        let page = Page { before: None, limit: ACTIONS_PER_RUN };
        let records = self.0.store.actions(&workspace.id, run.member.clone(), Some(run.thread.clone()), page).await?;
        let mut pieces = Vec::new();
        for record in records.iter().filter(|record| record.run == run.id) {
            let action = Action::of(record, workspace)?;
            pieces.extend((action.state == ActionState::Pending).then(|| Piece::Action(Box::new(action))));
        }
        Ok(pieces)
    }
}

/// Whether a guard or a plugin has ruled against what the run has said.
fn withholds_answers(code: FaultCode) -> bool {
    use FaultCode::{DeploymentPaused, PluginFailed, RunRevoked, WorkspacePaused};
    matches!(code, RunRevoked | WorkspacePaused | DeploymentPaused | PluginFailed)
        || code.name().starts_with("extension_")
}

fn explain(Fault { code, message }: &Fault) -> String {
    let cause = clip(message, LONGEST_CAUSE);
    match code {
        FaultCode::Cancelled if message.starts_with(DISCARDED) => cause,
        FaultCode::Cancelled => "Stopped.".into(),
        FaultCode::ContextOverflow => "This conversation no longer fits the model. Try /compact or /new.".into(),
        FaultCode::AnswerTruncated => "The answer was cut off at the model's output limit.".into(),
        FaultCode::ModelUnavailable => format!("The model is overloaded or unreachable. Try again later. ({cause})"),
        FaultCode::ModelKeyMissing | FaultCode::ModelKeyRefused => format!("Cannot sign in to the model: {cause}"),
        _ => format!("That failed: {cause} ({})", code.name()),
    }
}

/// At most so many characters of `text`, and an ellipsis if it has more.
pub fn clip(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
