//! Lets time pass for a deployment on SQLite.

use std::path::PathBuf;

use pier_testkit::eventually;
use rusqlite::Connection;

use super::Team;

impl Team {
    pub fn data(&self, path: &str) -> PathBuf {
        self.home.path(".local/state/pier").join(path)
    }

    pub fn count(&self, query: &str) -> i64 {
        self.database().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Changes the database while Pier is down.
    pub async fn restart_after(&self, statements: &str) {
        self.kill();
        self.database().execute_batch(statements).unwrap();
        self.restart().await;
    }

    /// Ends the next wait of a coding task, and gives its milliseconds. `None` once no task is due at all.
    pub async fn skip_wait(&self) -> Option<i64> {
        let due = eventually("a job to wait", async || {
            let query = "SELECT COALESCE(MIN(due_at), 0) FROM records WHERE kind = 'codex.task'";
            Some(self.count(query)).filter(|due| *due == 0 || *due > pier_model::now_ms())
        });
        let wait = Some(due.await).filter(|due| *due != 0)? - pier_model::now_ms();
        self.restart_after("UPDATE records SET due_at = 1, look_at = 1 WHERE kind = 'codex.task' AND due_at > 0").await;
        Some(wait)
    }

    /// Until no task is due. Gives the longest, in milliseconds.
    pub async fn skip_waits(&self) -> i64 {
        let mut longest = 0;
        while let Some(wait) = self.skip_wait().await {
            longest = longest.max(wait);
        }
        longest
    }

    fn database(&self) -> Connection {
        Connection::open(self.data("pier.sqlite")).unwrap()
    }
}
