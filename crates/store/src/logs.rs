//! Each workspace's runtime log.

use crate::{Durability, Page, Row, Store, StoreError, Tx, new_id, now_ms};

crate::statements! {
    ADD = "INSERT INTO runtime_logs (workspace_id, id, created_at, severity, service, code, message, run_id, plugin)
        SELECT id, $2, $3, $4, $5, $6, $7, $8, $9 FROM workspaces WHERE id = $1";
    FIND = "SELECT id, created_at, severity, service, code, message, run_id, plugin FROM runtime_logs
        WHERE workspace_id = $1 AND id < $2 AND severity = COALESCE($3, severity) AND service = COALESCE($4, service)
            AND LOWER(code || ' ' || message || ' ' || COALESCE(run_id, '') || ' ' || COALESCE(plugin, ''))
                LIKE LOWER($5) ESCAPE '!'
        ORDER BY id DESC LIMIT $6";
    WORKSPACES = "SELECT id FROM workspaces";
    TRIM = "DELETE FROM runtime_logs WHERE workspace_id = $1 AND (created_at < $2
        OR id <= (SELECT id FROM runtime_logs WHERE workspace_id = $1 ORDER BY id DESC LIMIT 1 OFFSET $3))";
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogLine {
    pub severity: String,
    pub service: String,
    pub code: String,
    pub message: String,
    pub run: Option<String>,
    pub plugin: Option<String>,
}

pub struct StoredLogLine {
    pub id: String,
    pub created_at: i64,
    pub line: LogLine,
}

#[derive(Default)]
pub struct LogFilter {
    pub severity: Option<String>,
    pub service: Option<String>,
    /// Is looked for, in any case, in the code, the message, the run's id and the plugin's name.
    pub text: Option<String>,
}

impl Store {
    /// Does nothing if the workspace is gone.
    pub async fn log(&self, workspace: &str, line: LogLine) -> Result<(), StoreError> {
        let (workspace, id, now) = (workspace.to_owned(), new_id(), now_ms());
        let LogLine { severity, service, code, message, run, plugin } = line;
        let add = move |tx: &Tx| {
            tx.execute(ADD, &[&workspace, &id, &now, &severity, &service, &code, &message, &run, &plugin])
        };
        self.database.transact(Durability::Written, add).await.map(drop)
    }

    /// Newest first.
    pub async fn logs(&self, workspace: &str, filter: LogFilter, page: Page) -> Result<Vec<StoredLogLine>, StoreError> {
        let LogFilter { severity, service, text } = filter;
        let literal = text.unwrap_or_default().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let (workspace, pattern) = (workspace.to_owned(), format!("%{literal}%"));
        // Ids are hexadecimal, so they all sort before `z`.
        let before = page.before.unwrap_or_else(|| "z".into());
        let read = |row: &Row| {
            let line = LogLine {
                severity: row.get(2)?,
                service: row.get(3)?,
                code: row.get(4)?,
                message: row.get(5)?,
                run: row.get(6)?,
                plugin: row.get(7)?,
            };
            Ok(StoredLogLine { id: row.get(0)?, created_at: row.get(1)?, line })
        };
        let find =
            move |tx: &Tx| tx.all(FIND, &[&workspace, &before, &severity, &service, &pattern, &page.limit], read);
        self.database.read(find).await
    }

    /// Of all workspaces, for the job that trims them.
    pub async fn workspace_ids(&self) -> Result<Vec<String>, StoreError> {
        self.database.read(|tx| tx.all(WORKSPACES, &[], |row| row.get(0))).await
    }

    /// Keeps the `most` newest lines, and of those only the ones since `since_ms`.
    pub async fn trim_logs(&self, workspace: &str, since_ms: i64, most: u32) -> Result<(), StoreError> {
        let workspace = workspace.to_owned();
        let trim = move |tx: &Tx| tx.execute(TRIM, &[&workspace, &since_ms, &most]);
        self.database.transact(Durability::Written, trim).await.map(drop)
    }
}
