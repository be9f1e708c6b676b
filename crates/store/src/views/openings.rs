//! How runs and threads began, for lists that people read.

use crate::{Store, StoreError, Tx};

crate::statements! {
    RUN_OPENING = "SELECT substr(body, 1, 400) FROM inputs WHERE workspace_id = $1 AND run_id = $2 AND seq = 0";
    THREAD_OPENING = "SELECT substr(body, 1, 400) FROM inputs WHERE workspace_id = $1 AND seq = 0
        AND run_id = (SELECT id FROM runs WHERE workspace_id = $1 AND thread_id = $2 ORDER BY seq LIMIT 1)";
}

#[derive(Clone, Copy)]
pub enum Opened {
    Run,
    Thread,
}

impl Store {
    /// The start of the first input of each id, cut at any character.
    pub async fn openings(
        &self,
        workspace: &str,
        of: Opened,
        ids: Vec<String>,
    ) -> Result<Vec<Option<String>>, StoreError> {
        let workspace = workspace.to_owned();
        let sql = match of {
            Opened::Run => RUN_OPENING,
            Opened::Thread => THREAD_OPENING,
        };
        let read = move |tx: &Tx| ids.iter().map(|id| tx.one(sql, &[&workspace, id], |row| row.get(0))).collect();
        self.database.read(read).await
    }
}
