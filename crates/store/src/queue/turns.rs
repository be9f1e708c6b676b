//! Whose turn it is in a thread.

use crate::chats::outbox;
use crate::owners::Owners;
use crate::{Row, StoreError, Topic, Tx, now_ms, spending};

crate::statements! {
    // To the queue, a child run has no member: it is claimed by name.
    HEAD_OF_THREAD = "SELECT id, thread_id, state, owner, CASE WHEN parent_id IS NULL THEN member_id END, fence FROM runs
        WHERE workspace_id = $1 AND thread_id = $2 AND finished_at IS NULL ORDER BY seq LIMIT 1";
    FINISH_RUN = "UPDATE runs SET state = 'finished', due = 0, awaited = 0, outcome = $3, ending = $4, finished_at = $5
        WHERE workspace_id = $1 AND id = $2 RETURNING thread_id, seq, has_children";
    TOUCH_THREAD = "UPDATE threads SET updated_at = $3 WHERE workspace_id = $1 AND id = $2 RETURNING runs, name";
    MAKE_DUE = "UPDATE runs SET due = 1 WHERE workspace_id = $1 AND id = $2 AND state = 'queued' AND due = 0";
    MARK_AWAITED = "UPDATE runs SET awaited = 1 WHERE workspace_id = $1 AND id = $2 AND state <> 'finished' AND EXISTS
        (SELECT 1 FROM runs b WHERE b.workspace_id = $1 AND b.thread_id = $3 AND b.finished_at IS NULL AND b.owner = '')";
}

/// A thread's first unfinished run.
pub(super) struct Head {
    pub id: String,
    pub thread_id: String,
    pub state: String,
    pub owner: String,
    pub member: Option<String>,
    pub fence: i64,
}

impl Head {
    pub fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get(0)?,
            thread_id: row.get(1)?,
            state: row.get(2)?,
            owner: row.get(3)?,
            member: row.get(4)?,
            fence: row.get(5)?,
        })
    }

    /// Whether a command line's run is in nobody's hands. One that is queued is kept for the process that admitted it.
    pub fn is_abandoned(&self, tx: &Tx, owners: &Owners) -> Result<bool, StoreError> {
        Ok(match self.state.as_str() {
            "running" => !owners.is_executing(tx, &self.owner, &self.id)?,
            "queued" => !owners.is_alive(tx, &self.owner)?,
            _ => true,
        })
    }
}

pub(super) fn head(tx: &Tx, workspace: &str, thread_id: &str) -> Result<Option<Head>, StoreError> {
    tx.one(HEAD_OF_THREAD, &[&workspace, &thread_id], Head::read)
}

/// Offers a thread's head to the workers. If it is a command line's, they only watch in case it is abandoned.
pub(super) fn call_up(tx: &Tx, workspace: &str, head: &Head) -> Result<(), StoreError> {
    if head.member.is_none() {
        tx.execute(MARK_AWAITED, &[&workspace, &head.id, &head.thread_id])?;
    } else if head.state == "queued" && tx.execute(MAKE_DUE, &[&workspace, &head.id])? > 0 {
        tx.announce(Topic::Work);
    }
    Ok(())
}

/// Ends a run whose row this transaction has locked, and passes the turn on.
pub(crate) fn finish(
    tx: &Tx,
    workspace: &str,
    id: &str,
    outcome: &str,
    ending: Option<&str>,
) -> Result<(), StoreError> {
    let now = now_ms();
    spending::abandon(tx, workspace, id)?;
    crate::usage::roll_up(tx, workspace, id)?;
    let read = |row: &Row| Ok((row.get::<String>(0)?, row.get::<i64>(1)?, row.get::<bool>(2)?));
    let place = tx.one(FINISH_RUN, &[&workspace, &id, &outcome, &ending, &now], read)?;
    let (thread_id, seq, has_children) = place.ok_or_else(|| StoreError::NoSuchRun(id.to_owned()))?;
    tx.announce(Topic::Run(id.to_owned()));
    if has_children {
        super::children::close_orphans(tx, workspace, id)?;
    }

    let read = |row: &Row| Ok((row.get::<i64>(0)?, row.get::<String>(1)?));
    let (last, thread) = tx.one(TOUCH_THREAD, &[&workspace, &thread_id, &now], read)?.unwrap_or_default();
    outbox::owe(tx, workspace, &thread, id)?;
    if last > seq
        && let Some(head) = head(tx, workspace, &thread_id)?
    {
        call_up(tx, workspace, &head)?;
    }
    Ok(())
}
