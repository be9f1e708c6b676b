//! Admitting runs, and handing them out in order.

use crate::lease::RunKey;
use crate::owners::Owners;
use crate::sqlite::Row;
use crate::statements as sql;
use crate::{Durability, Lease, Stage, Store, StoreError, Tx, new_id, now_ms};

pub struct NewRun {
    pub workspace: String,
    /// The thread's name. It is created if need be.
    pub thread: String,
    /// The caller's name for this input. A workspace admits each once.
    pub request_id: Option<String>,
    pub input: String,
    /// What it takes to go on with the run in another process.
    pub setup: String,
    /// The model and thinking level.
    pub selection: String,
}

#[derive(Debug, PartialEq)]
pub struct RunRecord {
    pub id: String,
    pub setup: String,
    pub selection: String,
    /// `None` until the run has finished.
    pub outcome: Option<String>,
}

pub enum Claim {
    /// The run asked for, or an earlier one of its thread that was abandoned and must be finished first.
    Claimed(Box<ClaimedRun>),
    /// The run, or one ahead of it, is in the hands of a live process.
    Busy,
    Finished {
        outcome: String,
    },
}

/// A run, with all that its earlier owners committed.
pub struct ClaimedRun {
    pub lease: Lease,
    /// The thread's entries, after those that the caller knows.
    pub entries: Vec<String>,
    pub inputs: Vec<(Stage, String)>,
    pub calls: Vec<RecordedCall>,
    /// Of each model request whose outcome is known.
    pub usage: Vec<String>,
    /// Crashes since the run last made progress.
    pub crashes: u32,
    /// Whether another lease came before this one.
    pub resumed: bool,
}

#[derive(Debug, PartialEq)]
pub struct RecordedCall {
    pub step: u32,
    pub position: u32,
    /// `None` if the call was cut off.
    pub result: Option<String>,
}

impl Store {
    /// Queues a run and returns its id, once that is on disk. A known request id returns its first run.
    pub async fn admit(&self, run: NewRun) -> Result<String, StoreError> {
        let owner = self.owners.me.clone();
        self.database.transact(Durability::Synced, move |tx| admit(tx, &run, &owner)).await
    }

    pub async fn latest_run(&self, workspace: &str, thread: &str) -> Result<Option<RunRecord>, StoreError> {
        Ok(self.runs_of_thread(sql::LATEST_RUN, workspace, thread).await?.pop())
    }

    /// Oldest first.
    pub async fn unfinished_runs(&self, workspace: &str, thread: &str) -> Result<Vec<RunRecord>, StoreError> {
        self.runs_of_thread(sql::UNFINISHED_RUNS, workspace, thread).await
    }

    /// Takes the oldest unfinished run of `run_id`'s thread, unless `run_id` has finished.
    pub async fn claim(&self, workspace: &str, run_id: &str, known_entries: u32) -> Result<Claim, StoreError> {
        let (store, workspace, run_id) = (self.clone(), workspace.to_owned(), run_id.to_owned());
        self.database.transact(Durability::Written, move |tx| claim(tx, store, workspace, run_id, known_entries)).await
    }

    /// Finishes a run that this process admitted and nobody has claimed. Any other run is left alone.
    pub async fn withdraw(&self, workspace: &str, run_id: &str, outcome: String) -> Result<(), StoreError> {
        let (workspace, run_id, me) = (workspace.to_owned(), run_id.to_owned(), self.owners.me.clone());
        let withdraw = move |tx: &Tx| tx.execute(sql::WITHDRAW_RUN, &[&workspace, &run_id, &me, &outcome, &now_ms()]);
        self.database.transact(Durability::Synced, withdraw).await.map(drop)
    }

    async fn runs_of_thread(
        &self,
        sql: &'static str,
        workspace: &str,
        thread: &str,
    ) -> Result<Vec<RunRecord>, StoreError> {
        let (workspace, thread) = (workspace.to_owned(), thread.to_owned());
        let read = |row: &Row| {
            Ok(RunRecord { id: row.get(0)?, setup: row.get(1)?, selection: row.get(2)?, outcome: row.get(3)? })
        };
        self.database.transact(Durability::Written, move |tx| tx.all(sql, &[&workspace, &thread], read)).await
    }
}

fn admit(tx: &Tx, run: &NewRun, owner: &str) -> Result<String, StoreError> {
    let NewRun { workspace, thread, request_id, input, setup, selection } = run;
    if let Some(request_id) = request_id
        && let Some(id) = tx.one(sql::RUN_OF_REQUEST, &[workspace, request_id], |row| row.get(0))?
    {
        return Ok(id);
    }
    let (id, now) = (new_id(), now_ms());
    let place = tx.one(sql::COUNT_RUN_IN_THREAD, &[workspace, &new_id(), thread, &now], |row| {
        Ok((row.get::<String>(0)?, row.get::<i64>(1)?))
    })?;
    let (thread_id, seq) = place.ok_or_else(|| StoreError::NoSuchRun(id.clone()))?;
    tx.execute(sql::ADD_RUN, &[workspace, &id, &thread_id, &seq, request_id, setup, selection, &owner, &now])?;
    tx.execute(sql::PUT_INPUT, &[workspace, &id, &0, input])?;
    Ok(id)
}

struct NextRun {
    id: String,
    state: String,
    owner: String,
}

impl NextRun {
    /// A queued run is kept for the process that admitted it, for as long as that lives.
    fn is_taken(&self, owners: &Owners, wanted: &str) -> bool {
        match self.state.as_str() {
            "running" => owners.is_executing(&self.owner, &self.id),
            "queued" if self.owner == owners.me => self.id != wanted,
            "queued" => owners.is_alive(&self.owner),
            _ => false,
        }
    }
}

fn claim(tx: &Tx, store: Store, workspace: String, wanted: String, known_entries: u32) -> Result<Claim, StoreError> {
    let missing = || StoreError::NoSuchRun(wanted.clone());
    let run = tx.one(sql::RUN, &[&workspace, &wanted], |row| Ok((row.get::<String>(0)?, row.get(1)?)))?;
    let (thread_id, outcome) = run.ok_or_else(missing)?;
    if let Some(outcome) = outcome {
        return Ok(Claim::Finished { outcome });
    }
    let read = |row: &Row| Ok(NextRun { id: row.get(0)?, state: row.get(1)?, owner: row.get(2)? });
    let next = tx.one(sql::NEXT_RUN, &[&workspace, &thread_id], read)?.ok_or_else(missing)?;
    if next.is_taken(&store.owners, &wanted) {
        return Ok(Claim::Busy);
    }

    let read = |row: &Row| Ok((row.get(0)?, row.get(1)?));
    let claimed = tx.one(sql::CLAIM_RUN, &[&workspace, &next.id, &store.owners.me], read)?;
    let (fence, crashes) = claimed.ok_or_else(missing)?;
    let text = |row: &Row| row.get(0);
    let (mut calls, mut usage) = (Vec::new(), Vec::new());
    let resumed = next.state != "queued";
    if resumed {
        tx.execute(sql::ABANDON_REQUESTS, &[&workspace, &next.id])?;
        let read = |row: &Row| Ok(RecordedCall { step: row.get(0)?, position: row.get(1)?, result: row.get(2)? });
        calls = tx.all(sql::CALLS, &[&workspace, &next.id], read)?;
        usage = tx.all(sql::RUN_USAGE, &[&workspace, &next.id], text)?;
    }
    Ok(Claim::Claimed(Box::new(ClaimedRun {
        entries: tx.all(sql::ENTRIES_FROM, &[&workspace, &thread_id, &known_entries], text)?,
        inputs: tx
            .all(sql::INPUTS, &[&workspace, &next.id], |row| Ok((Stage::named(&row.get::<String>(0)?), row.get(1)?)))?,
        resumed,
        calls,
        usage,
        crashes,
        lease: Lease::new(store, RunKey { workspace, thread_id, id: next.id }, fence),
    })))
}
