//! Deleting what is old, and whole workspaces.

use crate::{Durability, Store, StoreError, Topic, Tx, spending};

/// How many runs, threads or runs' requests one batch deletes.
const BATCH: u32 = 100;
/// A batch takes no further thread once it has deleted this many entries.
const BATCH_ENTRIES: usize = 5_000;

// Ids begin with the time at which they were made, so `id < $2` finds the old rows by the primary key.
crate::statements! {
    OLD_RUNS = "SELECT id FROM runs WHERE workspace_id = $1 AND id < $2 AND finished_at < $3
        ORDER BY id LIMIT $4 FOR UPDATE SKIP LOCKED";
    DELETE_INPUTS = "DELETE FROM inputs WHERE workspace_id = $1 AND run_id = $2";
    DELETE_CALLS = "DELETE FROM tool_calls WHERE workspace_id = $1 AND run_id = $2";
    DELETE_RUN = "DELETE FROM runs WHERE workspace_id = $1 AND id = $2";
    IDLE_THREADS = "SELECT t.id FROM threads t WHERE t.workspace_id = $1 AND t.id < $2 AND t.updated_at < $3
        AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.workspace_id = $1 AND r.thread_id = t.id)
        AND NOT EXISTS (SELECT 1 FROM timers w WHERE w.workspace_id = $1 AND w.thread = t.name)
        ORDER BY t.id LIMIT $4 FOR UPDATE SKIP LOCKED";
    DELETE_ENTRIES = "DELETE FROM entries WHERE workspace_id = $1 AND thread_id = $2";
    DELETE_THREAD = "DELETE FROM threads WHERE workspace_id = $1 AND id = $2";
    OLD_REQUESTS = "SELECT m.run_id FROM model_requests m WHERE m.workspace_id = $1 AND m.run_id < $2 AND m.month < $3
        AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.workspace_id = $1 AND r.id = m.run_id) ORDER BY m.run_id LIMIT $4";
    DELETE_REQUESTS = "DELETE FROM model_requests WHERE workspace_id = $1 AND run_id = $2 AND month < $3";

    RUNS_OF_THREAD = "SELECT r.id, t.id FROM threads t JOIN runs r ON r.workspace_id = $1 AND r.thread_id = t.id
        WHERE t.workspace_id = $1 AND t.name = $2";
    DELETE_ALL_REQUESTS = "DELETE FROM model_requests WHERE workspace_id = $1 AND run_id = $2";
    TAKE_ENTRIES = "DELETE FROM entries WHERE workspace_id = $1 AND thread_id = $2 RETURNING seq, body";

    LOCK_WORKSPACE = "SELECT id FROM workspaces WHERE id = $1 FOR UPDATE";
    FENCE_RUNS = "UPDATE runs SET fence = -1 WHERE workspace_id = $1 AND finished_at IS NULL RETURNING id";
    DELETE_WORKSPACE = "DELETE FROM workspaces WHERE id = $1";
}

impl Store {
    /// Deletes one batch of the runs that finished before a time, or else of the threads that have been idle since,
    /// or else of their model requests. Returns 0 once nothing is left.
    ///
    /// A thread keeps all its entries for as long as it is kept. This month's requests and every month's sum stay.
    pub async fn expire(&self, workspace: &str, before_ms: i64) -> Result<usize, StoreError> {
        let workspace = workspace.to_owned();
        self.database.transact(Durability::Written, move |tx| expire(tx, &workspace, before_ms)).await
    }

    /// Deletes a thread that nobody is executing, with its runs, and gives its entries. The month's sum stays.
    pub async fn take_thread(&self, workspace: &str, name: &str) -> Result<Vec<String>, StoreError> {
        let (workspace, name) = (workspace.to_owned(), name.to_owned());
        self.database.transact(Durability::Written, move |tx| take_thread(tx, &workspace, &name)).await
    }

    /// Deletes a workspace and every row of it. Whoever holds one of its runs can write no more.
    pub async fn purge(&self, workspace: &str) -> Result<(), StoreError> {
        let workspace = workspace.to_owned();
        self.database.transact(Durability::Synced, move |tx| purge_workspace(tx, &workspace)).await
    }
}

fn expire(tx: &Tx, workspace: &str, before_ms: i64) -> Result<usize, StoreError> {
    let first_new_id =
        uuid::Builder::from_unix_timestamp_millis(before_ms.max(0) as u64, &[0; 10]).into_uuid().to_string();
    let old = |sql| tx.all(sql, &[&workspace, &first_new_id, &before_ms, &BATCH], |row| row.get::<String>(0));

    let mut deleted = 0;
    for run in old(OLD_RUNS)? {
        for sql in [DELETE_INPUTS, DELETE_CALLS, DELETE_RUN] {
            deleted += tx.execute(sql, &[&workspace, &run])?;
        }
    }
    if deleted > 0 {
        return Ok(deleted);
    }

    for thread in old(IDLE_THREADS)? {
        if deleted < BATCH_ENTRIES {
            deleted += tx.execute(DELETE_ENTRIES, &[&workspace, &thread])?;
            deleted += tx.execute(DELETE_THREAD, &[&workspace, &thread])?;
        }
    }
    if deleted > 0 {
        return Ok(deleted);
    }

    let month = spending::month_of(jiff::Timestamp::now());
    for run in tx.all(OLD_REQUESTS, &[&workspace, &first_new_id, &month, &BATCH], |row| row.get::<String>(0))? {
        deleted += tx.execute(DELETE_REQUESTS, &[&workspace, &run, &month])?;
    }
    Ok(deleted + crate::usage::forget_days(tx, workspace, before_ms)?)
}

fn take_thread(tx: &Tx, workspace: &str, name: &str) -> Result<Vec<String>, StoreError> {
    let runs =
        tx.all(RUNS_OF_THREAD, &[&workspace, &name], |row| Ok((row.get::<String>(0)?, row.get::<String>(1)?)))?;
    let Some((_, thread)) = runs.first() else { return Ok(Vec::new()) };
    for (run, _) in &runs {
        for sql in [DELETE_INPUTS, DELETE_CALLS, DELETE_ALL_REQUESTS, DELETE_RUN] {
            tx.execute(sql, &[&workspace, run])?;
        }
    }
    let mut entries =
        tx.all(TAKE_ENTRIES, &[&workspace, thread], |row| Ok((row.get::<i64>(0)?, row.get::<String>(1)?)))?;
    tx.execute(DELETE_THREAD, &[&workspace, thread])?;
    entries.sort_unstable_by_key(|(seq, _)| *seq);
    Ok(entries.into_iter().map(|(_, body)| body).collect())
}

/// The tables are found from the schema, so that none can be forgotten.
pub(crate) fn purge_workspace(tx: &Tx, workspace: &str) -> Result<(), StoreError> {
    // These wait for the admissions and commits under way, and refuse all later ones.
    tx.one(LOCK_WORKSPACE, &[&workspace], |_| Ok(()))?;
    for run in tx.all(FENCE_RUNS, &[&workspace], |row| row.get::<String>(0))? {
        tx.announce(Topic::Orders(run.clone()));
        tx.announce(Topic::Run(run));
    }
    for table in tx.workspace_tables()? {
        tx.execute(&format!("DELETE FROM {table} WHERE workspace_id = $1"), &[&workspace])?;
    }
    tx.announce(Topic::Workspace(workspace.to_owned()));
    tx.announce(Topic::Jobs);
    tx.execute(DELETE_WORKSPACE, &[&workspace]).map(drop)
}
