//! Runs within runs. Whoever holds the parent claims a child by name, as a command line claims its own run.

use super::{admission, turns};
use crate::{Durability, NewRun, Row, RunRecord, Store, StoreError, Tx};

crate::statements! {
    MARK_PARENT = "UPDATE runs SET has_children = 1
        WHERE workspace_id = $1 AND id = $2 AND owner = $3 AND state = 'running' RETURNING member_id";
    // The process that had the child may still live, having lost only the parent.
    TAKE_OVER_CHILD = "UPDATE runs SET owner = $4 WHERE workspace_id = $1 AND parent_id = $2
        AND thread_id = (SELECT id FROM threads WHERE workspace_id = $1 AND name = $3)
        RETURNING id, setup, selection, outcome";
    MARK_CHILD = "UPDATE runs SET parent_id = $3, orphan_outcome = $4 WHERE workspace_id = $1 AND id = $2";
    ORPHANS = "SELECT id, orphan_outcome FROM runs
        WHERE workspace_id = $1 AND parent_id = $2 AND finished_at IS NULL FOR NO KEY UPDATE";
}

const ORPHAN_ENDING: &str = "cancelled";

pub struct NewChild {
    /// A parent has one child in each thread.
    pub run: NewRun,
    pub parent: String,
    /// What the child ends with if its parent ends first.
    pub orphan_outcome: String,
}

impl Store {
    /// Queues a child of a run that this process holds, or finds the one that it has in that thread.
    pub async fn admit_child(&self, child: NewChild) -> Result<RunRecord, StoreError> {
        let me = self.owners.me.clone();
        self.database.transact(Durability::Written, move |tx| admit(tx, &child, &me)).await
    }
}

fn admit(tx: &Tx, NewChild { run, parent, orphan_outcome }: &NewChild, me: &str) -> Result<RunRecord, StoreError> {
    let workspace = &run.workspace;
    let member = tx.one(MARK_PARENT, &[workspace, parent, &me], |row| row.get::<Option<String>>(0))?;
    let member = member.ok_or_else(|| StoreError::LeaseLost(parent.clone()))?;
    if let Some(known) = tx.one(TAKE_OVER_CHILD, &[workspace, parent, &run.thread, &me], RunRecord::read)? {
        return Ok(known);
    }
    let id = admission::add_for(tx, run, me, member.as_deref())?;
    tx.execute(MARK_CHILD, &[workspace, &id, parent, orphan_outcome])?;
    Ok(RunRecord { id, setup: run.setup.clone(), selection: run.selection.clone(), outcome: None })
}

/// Ends the children that a run leaves unfinished.
pub(super) fn close_orphans(tx: &Tx, workspace: &str, parent: &str) -> Result<(), StoreError> {
    let read = |row: &Row| Ok((row.get::<String>(0)?, row.get::<String>(1)?));
    let orphans = tx.all(ORPHANS, &[&workspace, &parent], read)?;
    orphans.iter().try_for_each(|(id, outcome)| turns::finish(tx, workspace, id, outcome, Some(ORPHAN_ENDING)))
}
