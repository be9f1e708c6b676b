//! What people have said in a thread.

use crate::queue::orders::FIRST_STEER;
use crate::{Store, StoreError, Tx};

crate::statements! {
    SAYINGS = "SELECT r.id, r.member_id, i.seq, i.body FROM runs latest
        JOIN runs r ON r.workspace_id = $1 AND r.thread_id = latest.thread_id AND r.seq <= latest.seq
        JOIN inputs i ON i.workspace_id = $1 AND i.run_id = r.id AND (i.seq = 0 OR i.seq >= $3)
        WHERE latest.workspace_id = $1 AND latest.id = $2 AND r.member_id IS NOT NULL
        ORDER BY r.seq DESC, i.seq DESC LIMIT $4";
}

pub struct Saying {
    pub run: String,
    pub member: String,
    /// 0 for the run's prompt, and then its steers.
    pub number: u32,
    pub text: String,
}

impl Store {
    /// From the latest `limit` inputs of the run's thread up to that run, newest first.
    /// `words` takes from an input the little that is wanted of it, since one may hold megabytes of images.
    pub async fn sayings(
        &self,
        workspace: &str,
        run: &str,
        limit: u32,
        words: fn(&str) -> Option<String>,
    ) -> Result<Vec<Saying>, StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        let list = move |tx: &Tx| {
            tx.all(SAYINGS, &[&workspace, &run, &FIRST_STEER, &limit], |row| {
                let Some(text) = words(&row.get::<String>(3)?) else { return Ok(None) };
                let number = row.get::<u32>(2)?.saturating_sub(FIRST_STEER - 1);
                Ok(Some(Saying { run: row.get(0)?, member: row.get(1)?, number, text }))
            })
        };
        Ok(self.database.read(list).await?.into_iter().flatten().collect())
    }
}
