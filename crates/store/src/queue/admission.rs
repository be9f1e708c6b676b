//! Adding a run to its thread.

use super::{claims, turns};
use crate::lease::change::PUT_INPUT;
use crate::{DueRun, Durability, Row, Store, StoreError, Topic, Tx, new_id, now_ms};

crate::statements! {
    LOCK_ADMISSIONS = "SELECT id FROM workspaces WHERE id = $1 FOR NO KEY UPDATE";
    RUN_OF_REQUEST = "SELECT id, member_id FROM runs WHERE workspace_id = $1 AND request_id = $2";
    ACTIVE_RUNS = "SELECT COUNT(*) FROM runs WHERE workspace_id = $1 AND finished_at IS NULL";
    COUNT_RUN_IN_THREAD = "INSERT INTO threads (workspace_id, id, name, runs, member_id, created_at, updated_at)
        VALUES ($1, $2, $3, 1, $4, $5, $5)
        ON CONFLICT (workspace_id, name) DO UPDATE SET runs = threads.runs + 1, updated_at = $5
        WHERE threads.member_id = $6 OR $6 IS NULL RETURNING id, runs";
    ADD_RUN = "INSERT INTO runs
        (workspace_id, id, thread_id, seq, request_id, state, setup, selection, owner, member_id, due, created_at)
        VALUES ($1, $2, $3, $4, $5, 'queued', $6, $7, $8, $9, $10, $11)";
}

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

/// A run for any worker.
pub struct Submission {
    pub run: NewRun,
    pub member: String,
    /// Whether the run may join a thread that its member did not start.
    pub joins_any_thread: bool,
    /// How many unfinished runs the workspace may have.
    pub most_active: u32,
    /// Whether this process takes the run itself, if it is due at once.
    pub claim: bool,
}

pub enum Admission {
    Queued {
        id: String,
    },
    Claimed(Box<DueRun>),
    /// The request id has been admitted before, as this run.
    Known {
        id: String,
        member: Option<String>,
    },
    /// The workspace has as many unfinished runs as it may.
    Full,
    /// Someone else started the thread.
    ForeignThread,
}

/// A run's place in its thread.
struct Place {
    thread_id: String,
    seq: i64,
}

impl Store {
    /// Queues a run for this process and returns its id, once that is on disk. A known request id returns its first run.
    pub async fn admit(&self, run: NewRun) -> Result<String, StoreError> {
        let owner = self.owners.me.clone();
        self.database.transact(Durability::Synced, move |tx| admit(tx, &run, &owner)).await
    }

    /// Whether a run has been admitted under this request id.
    pub async fn knows_request(&self, workspace: &str, request_id: &str) -> Result<bool, StoreError> {
        let (workspace, id) = (workspace.to_owned(), request_id.to_owned());
        self.database.read(move |tx| Ok(tx.one(RUN_OF_REQUEST, &[&workspace, &id], |_| Ok(()))?.is_some())).await
    }

    /// Queues a run for any worker, and returns once that is on disk. A refusal stores nothing.
    pub async fn enqueue(&self, submission: Submission) -> Result<Admission, StoreError> {
        let store = self.clone();
        self.database.transact(Durability::Synced, move |tx| enqueue(tx, &store, &submission)).await
    }
}

fn admit(tx: &Tx, run: &NewRun, owner: &str) -> Result<String, StoreError> {
    if let Some((id, _)) = known_request(tx, run)? {
        return Ok(id);
    }
    add_for(tx, run, owner, None)
}

/// Adds a run that `owner` will claim by name.
pub(super) fn add_for(tx: &Tx, run: &NewRun, owner: &str, member: Option<&str>) -> Result<String, StoreError> {
    let place = take_place(tx, run, member, None)?.ok_or_else(|| StoreError::NoSuchWorkspace(run.workspace.clone()))?;
    add(tx, run, &place, owner, member, false)
}

pub(crate) fn enqueue(tx: &Tx, store: &Store, submission: &Submission) -> Result<Admission, StoreError> {
    let Submission { run, member, joins_any_thread, most_active, claim } = submission;
    if let Some((id, member)) = known_request(tx, run)? {
        return Ok(Admission::Known { id, member });
    }
    if tx.one(ACTIVE_RUNS, &[&run.workspace], |row| row.get::<u32>(0))?.unwrap_or(0) >= *most_active {
        return Ok(Admission::Full);
    }
    let Some(place) = take_place(tx, run, Some(member), (!joins_any_thread).then_some(member))? else {
        return Ok(Admission::ForeignThread);
    };

    let ahead = if place.seq == 1 { None } else { turns::head(tx, &run.workspace, &place.thread_id)? };
    let claim = *claim && ahead.is_none() && store.owners.may_claim(tx)?;
    let id = add(tx, run, &place, "", Some(member), ahead.is_none() && !claim)?;
    match ahead {
        None if claim => {
            return Ok(Admission::Claimed(Box::new(claims::take(tx, store, &run.workspace, &id, false)?)));
        }
        None => tx.announce(Topic::Work),
        Some(head) => turns::call_up(tx, &run.workspace, &head)?,
    }
    Ok(Admission::Queued { id })
}

/// Takes the workspace's turn to admit, which keeps request ids and the count of active runs exact.
pub(crate) fn take_turn(tx: &Tx, workspace: &str) -> Result<(), StoreError> {
    tx.one(LOCK_ADMISSIONS, &[&workspace], |_| Ok(()))?.ok_or_else(|| StoreError::NoSuchWorkspace(workspace.into()))
}

fn known_request(tx: &Tx, run: &NewRun) -> Result<Option<(String, Option<String>)>, StoreError> {
    take_turn(tx, &run.workspace)?;
    let Some(request_id) = &run.request_id else { return Ok(None) };
    tx.one(RUN_OF_REQUEST, &[&run.workspace, request_id], |row| Ok((row.get(0)?, row.get(1)?)))
}

/// `None` if the thread exists and was not `started_by` the member given.
fn take_place(
    tx: &Tx,
    run: &NewRun,
    member: Option<&str>,
    started_by: Option<&str>,
) -> Result<Option<Place>, StoreError> {
    let read = |row: &Row| Ok(Place { thread_id: row.get(0)?, seq: row.get(1)? });
    tx.one(COUNT_RUN_IN_THREAD, &[&run.workspace, &new_id(), &run.thread, &member, &now_ms(), &started_by], read)
}

fn add(
    tx: &Tx,
    run: &NewRun,
    place: &Place,
    owner: &str,
    member: Option<&str>,
    due: bool,
) -> Result<String, StoreError> {
    let (NewRun { workspace, request_id, input, setup, selection, .. }, Place { thread_id, seq }) = (run, place);
    let (id, now) = (new_id(), now_ms());
    tx.execute(ADD_RUN, &[workspace, &id, thread_id, seq, request_id, setup, selection, &owner, &member, &due, &now])?;
    tx.execute(PUT_INPUT, &[workspace, &id, &0, input])?;
    Ok(id)
}
