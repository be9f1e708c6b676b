//! Messages that wait for a thread's next run. They need no lease, since they change nothing until a run takes them.

use crate::{Durability, Row, Store, StoreError, Tx, new_id};

crate::statements! {
    COUNT_WAITING = "SELECT COUNT(*) FROM waiting_messages WHERE workspace_id = $1 AND thread = $2";
    ADD_WAITING = "INSERT INTO waiting_messages (workspace_id, thread, id, body) VALUES ($1, $2, $3, $4)";
    LIST_WAITING = "SELECT id, body FROM waiting_messages WHERE workspace_id = $1 AND thread = $2 ORDER BY id";
    TAKE_WAITING = "DELETE FROM waiting_messages WHERE workspace_id = $1 AND thread = $2 AND id = $3";
}

#[derive(Debug)]
pub struct WaitingMessage {
    pub id: String,
    pub body: String,
}

impl Store {
    /// Returns once the message is on disk. False if `most` are waiting already.
    pub async fn leave_message(
        &self,
        workspace: &str,
        thread: &str,
        body: String,
        most: u32,
    ) -> Result<bool, StoreError> {
        let (workspace, thread) = (workspace.to_owned(), thread.to_owned());
        let leave = move |tx: &Tx| {
            let waiting = tx.one(COUNT_WAITING, &[&workspace, &thread], |row| row.get::<u32>(0))?.unwrap_or(0);
            Ok(waiting < most && add(tx, &workspace, &thread, &body)? > 0)
        };
        self.database.transact(Durability::Synced, leave).await
    }

    /// Oldest first.
    pub async fn waiting_messages(&self, workspace: &str, thread: &str) -> Result<Vec<WaitingMessage>, StoreError> {
        let (workspace, thread) = (workspace.to_owned(), thread.to_owned());
        let read = |row: &Row| Ok(WaitingMessage { id: row.get(0)?, body: row.get(1)? });
        self.database.read(move |tx| tx.all(LIST_WAITING, &[&workspace, &thread], read)).await
    }
}

pub(crate) fn add(tx: &Tx, workspace: &str, thread: &str, body: &str) -> Result<usize, StoreError> {
    tx.execute(ADD_WAITING, &[&workspace, &thread, &new_id(), &body])
}
