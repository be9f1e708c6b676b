//! Messages that wait for a thread's next run. They need no lease, since they change nothing until a run takes them.

use crate::{Durability, Row, Store, StoreError, Tx, new_id};

crate::statements! {
    COUNT_WAITING = "SELECT COUNT(*) FROM waiting_messages WHERE workspace_id = $1 AND thread_id = $2";
    ADD_WAITING = "INSERT INTO waiting_messages (workspace_id, thread_id, id, body) VALUES ($1, $2, $3, $4)";
    LIST_WAITING = "SELECT id, body FROM waiting_messages WHERE workspace_id = $1 AND thread_id = $2 ORDER BY id";
    TAKE_WAITING = "DELETE FROM waiting_messages WHERE workspace_id = $1 AND thread_id = $2 AND id = $3";
}

#[derive(Debug)]
pub struct WaitingMessage {
    pub id: String,
    pub body: String,
}

impl WaitingMessage {
    /// It has its place in the order from now, whenever it is written.
    pub fn new(body: String) -> Self {
        Self { id: new_id(), body }
    }
}

impl Store {
    /// Returns once the message is on disk. False if `most` are waiting already.
    pub async fn leave_message(
        &self,
        workspace: &str,
        thread_id: &str,
        WaitingMessage { id, body }: WaitingMessage,
        most: usize,
    ) -> Result<bool, StoreError> {
        let (workspace, thread_id) = (workspace.to_owned(), thread_id.to_owned());
        let leave = move |tx: &Tx| {
            let waiting = tx.one(COUNT_WAITING, &[&workspace, &thread_id], |row| row.get::<u32>(0))?.unwrap_or(0);
            Ok((waiting as usize) < most && tx.execute(ADD_WAITING, &[&workspace, &thread_id, &id, &body])? > 0)
        };
        self.database.transact(Durability::Synced, leave).await
    }

    /// Oldest first.
    pub async fn waiting_messages(&self, workspace: &str, thread_id: &str) -> Result<Vec<WaitingMessage>, StoreError> {
        let (workspace, thread_id) = (workspace.to_owned(), thread_id.to_owned());
        let read = |row: &Row| Ok(WaitingMessage { id: row.get(0)?, body: row.get(1)? });
        self.database.read(move |tx| tx.all(LIST_WAITING, &[&workspace, &thread_id], read)).await
    }
}
