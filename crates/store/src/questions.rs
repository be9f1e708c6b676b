//! Questions that a run in one process asks, and a person answers through any.

use crate::{Durability, Row, Store, StoreError, Topic, Tx};

crate::statements! {
    ASK = "INSERT INTO questions (workspace_id, run_id, id, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    OPEN = "SELECT id, body FROM questions WHERE workspace_id = $1 AND run_id = $2 AND answer IS NULL ORDER BY id";
    ANSWER = "UPDATE questions SET answer = $4 WHERE workspace_id = $1 AND run_id = $2 AND id = $3 AND answer IS NULL";
    ANSWER_OF = "SELECT answer FROM questions WHERE workspace_id = $1 AND run_id = $2 AND id = $3";
    WITHDRAW = "DELETE FROM questions WHERE workspace_id = $1 AND run_id = $2 AND id = $3";
    WITHDRAW_ALL = "DELETE FROM questions WHERE workspace_id = $1 AND run_id = $2";
}

#[derive(Clone)]
pub struct QuestionKey {
    pub workspace: String,
    pub run: String,
    /// A run's questions are listed in the order of their ids.
    pub id: String,
}

pub struct OpenQuestion {
    pub id: String,
    pub body: String,
}

impl Store {
    pub async fn ask(&self, QuestionKey { workspace, run, id }: QuestionKey, body: String) -> Result<(), StoreError> {
        let ask = move |tx: &Tx| {
            tx.announce(Topic::Run(run.clone()));
            tx.execute(ASK, &[&workspace, &run, &id, &body]).map(drop)
        };
        self.database.transact(Durability::Written, ask).await
    }

    pub async fn open_questions(&self, workspace: &str, run: &str) -> Result<Vec<OpenQuestion>, StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        let read = |row: &Row| Ok(OpenQuestion { id: row.get(0)?, body: row.get(1)? });
        self.database.read(move |tx| tx.all(OPEN, &[&workspace, &run], read)).await
    }

    /// False if the question is not open. The run hears of the answer as an order.
    pub async fn answer(
        &self,
        QuestionKey { workspace, run, id }: QuestionKey,
        answer: String,
    ) -> Result<bool, StoreError> {
        let answer = move |tx: &Tx| {
            tx.announce(Topic::Orders(run.clone()));
            tx.announce(Topic::Run(run.clone()));
            Ok(tx.execute(ANSWER, &[&workspace, &run, &id, &answer])? > 0)
        };
        self.database.transact(Durability::Written, answer).await
    }

    pub async fn answer_of(
        &self,
        QuestionKey { workspace, run, id }: QuestionKey,
    ) -> Result<Option<String>, StoreError> {
        let read = move |tx: &Tx| tx.one(ANSWER_OF, &[&workspace, &run, &id], |row| row.get::<Option<String>>(0));
        Ok(self.database.read(read).await?.flatten())
    }

    pub async fn withdraw_question(&self, QuestionKey { workspace, run, id }: QuestionKey) -> Result<(), StoreError> {
        let withdraw = move |tx: &Tx| {
            tx.announce(Topic::Run(run.clone()));
            tx.execute(WITHDRAW, &[&workspace, &run, &id]).map(drop)
        };
        self.database.transact(Durability::Written, withdraw).await
    }

    /// For a run that resumes: whoever asked is gone.
    pub async fn withdraw_questions(&self, workspace: &str, run: &str) -> Result<(), StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        let withdraw = move |tx: &Tx| {
            tx.announce(Topic::Run(run.clone()));
            tx.execute(WITHDRAW_ALL, &[&workspace, &run]).map(drop)
        };
        self.database.transact(Durability::Written, withdraw).await
    }
}
