//! Handing a run to a process.

use std::collections::VecDeque;

use super::{orders, turns};
use crate::lease::{News, RunKey};
use crate::{Durability, Lease, Row, Stage, Store, StoreError, Topic, Tx, spending};

crate::statements! {
    // One probe of the index for each workspace, however long its backlog.
    DUE_WORKSPACES = "WITH RECURSIVE found (id) AS (
            SELECT MIN(workspace_id) FROM runs WHERE due = 1
            UNION ALL
            SELECT (SELECT MIN(workspace_id) FROM runs WHERE due = 1 AND workspace_id > found.id)
            FROM found WHERE found.id IS NOT NULL
        ) SELECT id FROM found WHERE id IS NOT NULL";
    NEXT_DUE = "SELECT id, state FROM runs WHERE workspace_id = $1 AND due = 1 AND id > $2
        ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED";
    LOCK_CLAIMS = "SELECT t.id FROM threads t WHERE t.workspace_id = $1
        AND t.id = (SELECT thread_id FROM runs WHERE workspace_id = $1 AND id = $2) FOR NO KEY UPDATE";
    OUTCOME = "SELECT outcome FROM runs WHERE workspace_id = $1 AND id = $2";
    CLAIM_RUN = "UPDATE runs SET owner = $3, fence = fence + $4, state = 'running', due = 0,
        crashes = crashes + CASE WHEN state = 'running' THEN 1 ELSE 0 END, first_entry = COALESCE(first_entry,
            (SELECT COALESCE(MAX(e.seq) + 1, 0) FROM entries e WHERE e.workspace_id = $1 AND e.thread_id = runs.thread_id))
        WHERE workspace_id = $1 AND id = $2";
    CLAIMED_RUN = "SELECT r.thread_id, CASE WHEN r.parent_id IS NULL THEN r.member_id END,
        r.fence, w.revision, r.cancelled, r.steers, r.crashes, t.name,
        r.setup, r.selection, r.pinned, r.created_at,
        (SELECT COALESCE(MAX(e.seq) + 1, 0) FROM entries e WHERE e.workspace_id = $1 AND e.thread_id = r.thread_id),
        (SELECT COUNT(*) FROM waiting_messages m WHERE m.workspace_id = $1 AND m.thread_id = r.thread_id), r.aborted_input
        FROM runs r JOIN threads t ON t.workspace_id = $1 AND t.id = r.thread_id JOIN workspaces w ON w.id = $1
        WHERE r.workspace_id = $1 AND r.id = $2";
    OWN_INPUTS = "SELECT stage, body FROM inputs WHERE workspace_id = $1 AND run_id = $2 AND seq < $3 ORDER BY seq";
    CALLS = "SELECT step, position, result FROM tool_calls WHERE workspace_id = $1 AND run_id = $2";
    RUN_USAGE = "SELECT usage FROM model_requests WHERE workspace_id = $1 AND usage IS NOT NULL AND $2 IN (run_id, child_id)
        AND run_id = (SELECT COALESCE(parent_id, id) FROM runs WHERE workspace_id = $1 AND id = $2)";
    ENTRIES_FROM = "SELECT body FROM entries WHERE workspace_id = $1 AND thread_id = $2 AND seq >= $3 ORDER BY seq";
}

pub enum Claim {
    /// The run asked for, or an earlier one of its thread that was abandoned and must be finished first.
    Claimed(Box<ClaimedRun>),
    /// The run, or one ahead of it, is the service's or in the hands of a live process.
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
    /// By number. Steers come from the lease.
    pub inputs: Vec<(Stage, String)>,
    pub calls: Vec<RecordedCall>,
    /// Of each model request whose outcome is known.
    pub usage: Vec<String>,
    /// Crashes since the run last made progress.
    pub crashes: u32,
    /// Whether another lease came before this one.
    pub resumed: bool,
    /// Whether [`Store::waiting_messages`] had any for the thread.
    pub has_waiting_messages: bool,
    /// The latest input whose work a plugin has stopped.
    pub aborted_input: Option<u32>,
}

#[derive(Debug, PartialEq)]
pub struct RecordedCall {
    pub step: u32,
    pub position: u32,
    /// `None` if the call was cut off.
    pub result: Option<String>,
}

/// A run that a worker has claimed, with what it takes to open a session for it.
pub struct DueRun {
    pub workspace: String,
    /// The thread's name.
    pub thread: String,
    /// `None` for a command line's run that was abandoned ahead of one of the service's. That is closed, not executed.
    pub member: Option<String>,
    pub setup: String,
    pub selection: String,
    pub pinned: Option<String>,
    pub created_at: i64,
    /// How many entries the thread has.
    pub entry_count: u32,
    /// Without entries, until they are loaded.
    pub run: ClaimedRun,
    store: Store,
}

impl DueRun {
    /// Reads the thread's entries after the first `known`, if it has any.
    pub async fn load_entries(&mut self, known: u32) -> Result<(), StoreError> {
        if known < self.entry_count {
            let (workspace, thread_id) = (self.workspace.clone(), self.run.lease.thread_id().to_owned());
            self.run.entries = self.store.database.read(move |tx| entries(tx, &workspace, &thread_id, known)).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Takes the oldest unfinished run of `run_id`'s thread for a command line, unless `run_id` has finished.
    pub async fn claim(&self, workspace: &str, run_id: &str, known_entries: u32) -> Result<Claim, StoreError> {
        let (store, workspace, run_id) = (self.clone(), workspace.to_owned(), run_id.to_owned());
        self.database
            .transact(Durability::Written, move |tx| claim(tx, &store, &workspace, &run_id, known_entries))
            .await
    }

    /// Takes up to `most` runs that are due. Each is the oldest of the workspace that has the fewest runs in this
    /// process, and equals take turns. A run is passed over while this process has an earlier lease on it.
    pub async fn claim_next(&self, most: usize) -> Result<Vec<DueRun>, StoreError> {
        let store = self.clone();
        self.database.transact(Durability::Written, move |tx| claim_next(tx, &store, most)).await
    }
}

fn claim(tx: &Tx, store: &Store, workspace: &str, wanted: &str, known_entries: u32) -> Result<Claim, StoreError> {
    let missing = || StoreError::NoSuchRun(wanted.to_owned());
    let thread_id: String = tx.one(LOCK_CLAIMS, &[&workspace, &wanted], |row| row.get(0))?.ok_or_else(missing)?;
    if let Some(outcome) = tx.one(OUTCOME, &[&workspace, &wanted], |row| row.get(0))?.ok_or_else(missing)? {
        return Ok(Claim::Finished { outcome });
    }
    let head = turns::head(tx, workspace, &thread_id)?.ok_or_else(missing)?;
    let is_own_turn = head.id == wanted && head.state == "queued" && head.owner == store.owners.me;
    if head.member.is_some() || !(is_own_turn || head.is_abandoned(tx, &store.owners)?) {
        return Ok(Claim::Busy);
    }
    let run = take(tx, store, workspace, &head.id, head.state != "queued")?.run;
    Ok(Claim::Claimed(Box::new(ClaimedRun { entries: entries(tx, workspace, &thread_id, known_entries)?, ..run })))
}

fn claim_next(tx: &Tx, store: &Store, most: usize) -> Result<Vec<DueRun>, StoreError> {
    let owners = &store.owners;
    let mut workspaces: Vec<String> = tx.all(DUE_WORKSPACES, &[], |row| row.get(0))?;
    if workspaces.is_empty() || !owners.may_claim(tx)? {
        return Ok(Vec::new());
    }
    let last_served = owners.last_served.lock().clone();
    workspaces.sort_by(|one, other| (*one <= last_served, one).cmp(&(*other <= last_served, other)));
    // Each workspace, with the last of its runs that has been looked at.
    let mut line: VecDeque<_> = workspaces.into_iter().map(|workspace| (workspace, String::new())).collect();

    let mut claimed = Vec::new();
    while claimed.len() < most {
        let neediest = (0..line.len()).min_by_key(|&place| owners.held_in(&line[place].0));
        let Some((workspace, after)) = neediest.and_then(|place| line.remove(place)) else { break };
        let read = |row: &Row| Ok((row.get::<String>(0)?, row.get::<String>(1)?));
        let Some((id, state)) = tx.one(NEXT_DUE, &[&workspace, &after], read)? else { continue };
        if !owners.holds(&id) {
            claimed.push(take(tx, store, &workspace, &id, state != "queued")?);
            owners.last_served.lock().clone_from(&workspace);
        }
        line.push_back((workspace, id));
    }
    Ok(claimed)
}

pub(super) fn take(tx: &Tx, store: &Store, workspace: &str, id: &str, resumed: bool) -> Result<DueRun, StoreError> {
    // A database that crashes may forget a claim. The next must not arrive at the fence that the forgotten one has.
    let leap = fastrand::i64(1 << 16..1 << 40);
    tx.execute(CLAIM_RUN, &[&workspace, &id, &store.owners.me, &leap])?;
    tx.announce(Topic::Run(id.to_owned()));

    let (mut calls, mut usage) = (Vec::new(), Vec::new());
    if resumed {
        spending::abandon(tx, workspace, id)?;
        let read = |row: &Row| Ok(RecordedCall { step: row.get(0)?, position: row.get(1)?, result: row.get(2)? });
        calls = tx.all(CALLS, &[&workspace, &id], read)?;
        usage = tx.all(RUN_USAGE, &[&workspace, &id], |row| row.get(0))?;
    }
    let read = |row: &Row| Ok((Stage::named(&row.get::<String>(0)?), row.get(1)?));
    let inputs = tx.all(OWN_INPUTS, &[&workspace, &id, &orders::FIRST_STEER], read)?;

    let due = tx.one(CLAIMED_RUN, &[&workspace, &id], |row| {
        let key = RunKey { workspace: workspace.into(), id: id.into(), thread_id: row.get(0)?, member: row.get(1)? };
        let steers = orders::steers(tx, &key, orders::FIRST_STEER, row.get(5)?)?;
        let news = News { revision: row.get(3)?, cancelled: row.get(4)?, steers };
        let lease = Lease::new(store.clone(), key, row.get(2)?, news);
        let (entries, inputs, calls, usage) = Default::default();
        let (crashes, has_waiting_messages, aborted_input) = (row.get(6)?, row.get::<u32>(13)? > 0, row.get(14)?);
        Ok(DueRun {
            workspace: workspace.into(),
            thread: row.get(7)?,
            member: row.get(1)?,
            setup: row.get(8)?,
            selection: row.get(9)?,
            pinned: row.get(10)?,
            created_at: row.get(11)?,
            entry_count: row.get(12)?,
            run: ClaimedRun {
                lease,
                entries,
                inputs,
                calls,
                usage,
                crashes,
                resumed,
                has_waiting_messages,
                aborted_input,
            },
            store: store.clone(),
        })
    })?;
    let due = due.ok_or_else(|| StoreError::NoSuchRun(id.to_owned()))?;
    Ok(DueRun { run: ClaimedRun { inputs, calls, usage, ..due.run }, ..due })
}

fn entries(tx: &Tx, workspace: &str, thread_id: &str, from: u32) -> Result<Vec<String>, StoreError> {
    tx.all(ENTRIES_FROM, &[&workspace, &thread_id, &from], |row| row.get(0))
}
