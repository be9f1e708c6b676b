//! A plugin's dialogs, as questions that the run's member answers. Both travel through the store.

use std::time::Duration;

use pier_core::{Answer, Fault, Question};
use pier_store::{QuestionKey, Store, Topic};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Runs, require_own, to_json};
use crate::{Actor, Service, ServiceError};

/// A question that nobody has answered by then is dismissed, so that it does not hold its thread for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct OpenQuestion {
    pub id: String,
    /// `kind` is `confirm`, `select`, `input` or `editor`. Each has a `title`, and in that order a `message`,
    /// `options`, a `placeholder` or a `prefill`.
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub question: Question,
}

impl Runs<'_> {
    /// `None` dismisses the question. Only the run's member is asked, whatever the others' roles.
    pub async fn answer(self, actor: &Actor, run: &str, id: &str, answer: Option<Answer>) -> Result<(), ServiceError> {
        let stored = self.find(actor, run).await?;
        require_own(actor, &stored)?;
        let closed = || ServiceError::not_found("open question");
        let open = self.open_questions(actor, run).await?.into_iter().find(|open| open.id == id);
        let OpenQuestion { id, question } = open.filter(|_| stored.outcome.is_none()).ok_or_else(closed)?;
        answer.iter().try_for_each(|answer| check(&question, answer))?;
        let key = QuestionKey { workspace: actor.workspace.id.clone(), run: stored.id, id };
        self.0.store.answer(key, to_json(&answer)?).await?.then_some(()).ok_or_else(closed)
    }

    pub(crate) async fn open_questions(self, actor: &Actor, run: &str) -> Result<Vec<OpenQuestion>, ServiceError> {
        let read = |stored: pier_store::OpenQuestion| {
            Ok(OpenQuestion { id: stored.id, question: serde_json::from_str(&stored.body).map_err(Fault::corrupt)? })
        };
        self.0.store.open_questions(&actor.workspace.id, run).await?.into_iter().map(read).collect()
    }
}

fn check(question: &Question, answer: &Answer) -> Result<(), ServiceError> {
    match (question, answer) {
        (Question::Confirm { .. }, Answer::Confirmed(_)) => Ok(()),
        (Question::Confirm { .. }, _) => Err(ServiceError::invalid("the answer must be true, false or null")),
        (Question::Select { options, .. }, Answer::Text(choice)) if options.contains(choice) => Ok(()),
        (Question::Select { .. }, _) => Err(ServiceError::invalid("the answer must be one of the options, or null")),
        (_, Answer::Text(_)) => Ok(()),
        _ => Err(ServiceError::invalid("the answer must be a string or null")),
    }
}

/// A question that cannot be stored or read counts as dismissed, which no plugin takes for consent.
pub(crate) async fn ask(service: &Service, workspace: &str, run: String, question: Question) -> Option<Answer> {
    let mut body = serde_json::to_value(question).ok()?;
    service.workspaces.snapshot(workspace).await.ok()?.engine.secrets.redact_json(&mut body);
    let store = &service.store;
    let mut orders = store.subscribe(Topic::Orders(run.clone()));
    let key = QuestionKey { workspace: workspace.to_owned(), run, id: uuid::Uuid::now_v7().to_string() };
    let _asking = Asking { store: store.clone(), key: key.clone() };
    store.ask(key.clone(), body.to_string()).await.ok()?;
    let answered = async {
        loop {
            orders.changed().await;
            if let Some(answer) = store.answer_of(key.clone()).await.ok()? {
                return serde_json::from_str(&answer).ok()?;
            }
        }
    };
    tokio::time::timeout(LONGEST_WAIT, answered).await.ok()?
}

/// Withdraws the question, however the wait for it ends.
struct Asking {
    store: Store,
    key: QuestionKey,
}

impl Drop for Asking {
    fn drop(&mut self) {
        let (store, key) = (self.store.clone(), self.key.clone());
        // A question that stays is not shown once its run has ended, and goes with the run.
        tokio::spawn(async move { store.withdraw_question(key).await.ok() });
    }
}
