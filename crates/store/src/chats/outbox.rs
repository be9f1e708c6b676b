//! What chats are owed. Any process posts a letter, and the one with the channel's seat sends it.

use crate::{ChatName, Durability, Row, Seat, SeatKey, Store, StoreError, Topic, Tx, now_ms};

crate::statements! {
    POST = "INSERT INTO outbox (workspace_id, id, channel, thread, state, run_id, body, created_at, seq)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8,
            (SELECT COALESCE(MAX(seq), 0) + 1 FROM outbox WHERE workspace_id = $1 AND thread = $4 AND state <> 'sent'))
        ON CONFLICT (workspace_id, id) DO UPDATE SET state = excluded.state, seq = excluded.seq WHERE outbox.state = 'open'";
    IS_OPEN = "SELECT 1 FROM outbox WHERE workspace_id = $1 AND id = $2 AND state = 'open' FOR UPDATE";
    UNSENT = "SELECT thread, id, state FROM outbox WHERE workspace_id = $1 AND channel = $2 AND state <> 'sent'";
    // Two processes may take the same place. A run's own letter then comes last.
    FIRST_IN_STATE = "SELECT id, run_id, body, progress FROM outbox
        WHERE workspace_id = $1 AND thread = $2 AND state <> 'sent' AND state = $3 ORDER BY seq, body IS NULL, id LIMIT 1";
    POSTED_BY_RUN = "SELECT id FROM outbox WHERE workspace_id = $1 AND run_id = $2 AND id <> $2";
    SAVE_PROGRESS = "UPDATE outbox SET progress = $3 WHERE workspace_id = $1 AND id = $2";
    CLOSE = "UPDATE outbox SET state = 'sent', body = NULL, progress = NULL WHERE workspace_id = $1 AND id = $2";
}

pub struct NewLetter {
    /// Unique in the workspace. Posting it again does nothing.
    pub id: String,
    /// Nothing is posted unless this is a chat's.
    pub thread: String,
    /// The run that it comes from.
    pub run: Option<String>,
    pub body: String,
}

pub struct Letter {
    pub id: String,
    pub run: Option<String>,
    /// `None` for a run's own letter, which is made from the run.
    pub body: Option<String>,
    /// As the channel last saved it.
    pub progress: Option<String>,
}

/// Where a chat's thread stands.
pub struct Mail {
    /// The next to send.
    pub owed: Option<Letter>,
    /// That of the run under way.
    pub open: Option<Letter>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Unsent {
    pub thread: String,
    id: String,
    state: String,
}

impl Store {
    pub async fn post(&self, workspace: &str, letter: NewLetter) -> Result<(), StoreError> {
        let workspace = workspace.to_owned();
        self.database.transact(Durability::Written, move |tx| post(tx, &workspace, &letter)).await
    }

    /// Tells the chat that a run is under way, unless it has ended. This happens whether or not the future is polled.
    pub fn open_letter(
        &self,
        workspace: &str,
        thread: &str,
        run: &str,
    ) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (workspace, thread, run) = (workspace.to_owned(), thread.to_owned(), run.to_owned());
        let open = move |tx: &Tx| put(tx, &workspace, &thread, &run, "open", Some(&run), None);
        self.database.transact(Durability::Written, open)
    }

    /// The ids of the letters that have come from a run, other than its own.
    pub async fn posted_by(&self, workspace: &str, run: &str) -> Result<Vec<String>, StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        self.database.read(move |tx| tx.all(POSTED_BY_RUN, &[&workspace, &run], |row| row.get(0))).await
    }
}

impl Seat {
    /// An item that was not in the last list is news for its thread.
    pub async fn unsent(&self) -> Result<Vec<Unsent>, StoreError> {
        let read = |row: &Row| Ok(Unsent { thread: row.get(0)?, id: row.get(1)?, state: row.get(2)? });
        self.read(move |tx, key| tx.all(UNSENT, &[&key.workspace, &key.channel], read)).await
    }

    pub async fn mail(&self, thread: &str) -> Result<Mail, StoreError> {
        let thread = thread.to_owned();
        let read =
            |row: &Row| Ok(Letter { id: row.get(0)?, run: row.get(1)?, body: row.get(2)?, progress: row.get(3)? });
        let look = move |tx: &Tx, key: &SeatKey| {
            let first = |state: &str| tx.one(FIRST_IN_STATE, &[&key.workspace, &thread, &state], read);
            // In this order, so that a run which ends between the two is not missed.
            let open = first("open")?;
            Ok(Mail { open, owed: first("owed")? })
        };
        self.read(look).await
    }

    /// Posts the letter unless its run has ended, and so before the run's own.
    pub async fn post_during_run(&self, letter: NewLetter) -> Result<(), StoreError> {
        let work = move |tx: &Tx, key: &SeatKey| match tx.one(IS_OPEN, &[&key.workspace, &letter.run], |_| Ok(()))? {
            Some(()) => post(tx, &key.workspace, &letter),
            None => Ok(()),
        };
        self.write(Durability::Written, work).await
    }

    pub async fn save_progress(&self, letter: &str, progress: String) -> Result<(), StoreError> {
        let letter = letter.to_owned();
        let save = move |tx: &Tx, key: &SeatKey| tx.execute(SAVE_PROGRESS, &[&key.workspace, &letter, &progress]);
        self.write(Durability::Written, save).await.map(drop)
    }

    /// The letter has been sent, or never will be.
    pub async fn close_letter(&self, letter: &str) -> Result<(), StoreError> {
        let letter = letter.to_owned();
        self.write(Durability::Written, move |tx, key| tx.execute(CLOSE, &[&key.workspace, &letter])).await.map(drop)
    }
}

/// For the transaction that ends a run. It does nothing unless the thread is a chat's.
pub(crate) fn owe(tx: &Tx, workspace: &str, thread: &str, run: &str) -> Result<(), StoreError> {
    put(tx, workspace, thread, run, "owed", Some(run), None)
}

pub(crate) fn post(
    tx: &Tx,
    workspace: &str,
    NewLetter { id, thread, run, body }: &NewLetter,
) -> Result<(), StoreError> {
    put(tx, workspace, thread, id, "owed", run.as_deref(), Some(body))
}

fn put(
    tx: &Tx,
    workspace: &str,
    thread: &str,
    id: &str,
    state: &str,
    run: Option<&str>,
    body: Option<&str>,
) -> Result<(), StoreError> {
    let Some(ChatName { channel, .. }) = ChatName::of(thread) else { return Ok(()) };
    tx.announce(Topic::Outbox(workspace.to_owned()));
    tx.execute(POST, &[&workspace, &id, &channel, &thread, &state, &run, &body, &now_ms()]).map(drop)
}
