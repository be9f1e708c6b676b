//! The slow check: it frees the runs of dead processes, and notices what no wake-up told of.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::turns::Head;
use crate::database::Database;
use crate::owners::Owners;
use crate::{Durability, Row, StoreError, Topic, Tx};

const PAUSE: Duration = Duration::from_millis(500);
/// A full disk may still take small changes, such as a claim. A run that met one waits this long for its next try.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(3);
/// For this long, a run that this process put down is taken to have met that disk, which is no crash of the run's.
const BLAME_THE_DISK: Duration = Duration::from_secs(30);

crate::statements! {
    HOLDERS = "SELECT DISTINCT owner FROM runs WHERE state = 'running' AND member_id IS NOT NULL";
    HELD_BY = "SELECT workspace_id, id, fence FROM runs WHERE state = 'running' AND member_id IS NOT NULL AND owner = $1
        AND parent_id IS NULL";
    AWAITED_RUNS = "SELECT id, thread_id, state, owner, member_id, fence, workspace_id FROM runs
        WHERE awaited = 1 AND due = 0";
    FREE_RUN = "UPDATE runs SET due = 1, crashes = crashes + CASE WHEN state = 'running' THEN $4 ELSE CAST(0 AS BIGINT) END,
        state = CASE WHEN state = 'running' THEN 'suspended' ELSE state END
        WHERE workspace_id = $1 AND id = $2 AND fence = $3 AND state <> 'finished'";
    ANY_DUE = "SELECT MIN(workspace_id) FROM runs WHERE due = 1";
}

/// A run in nobody's hands, as of a fence.
struct Orphan {
    workspace: String,
    id: String,
    fence: i64,
    /// What it adds to the run's count, if the run was under way.
    crashes: i64,
}

/// Goes on for as long as the store is open. What fails is tried again the next time round.
pub(crate) async fn patrol(database: Weak<Database>, owners: Weak<Owners>) {
    let mut commits_seen = None;
    while let Some((database, owners)) = database.upgrade().zip(owners.upgrade()) {
        if let Ok(commits) = database.foreign_commits().await
            && std::mem::replace(&mut commits_seen, commits) != commits
        {
            database.wakes.wake_all();
        }
        if database.wakes.is_watched(&Topic::Work) {
            let _ = recover(&database, owners).await;
        } else {
            drop(owners);
        }
        drop(database);
        tokio::time::sleep(PAUSE).await;
    }
}

async fn recover(database: &Database, owners: Arc<Owners>) -> Result<(), StoreError> {
    let look = move |tx: &Tx| Ok((orphans(tx, &owners)?, tx.one(ANY_DUE, &[], |row| row.get::<Option<String>>(0))?));
    let (orphans, due) = database.read(look).await?;
    if due.flatten().is_some() {
        database.wakes.wake(&Topic::Work);
    }
    if orphans.is_empty() {
        return Ok(());
    }
    let free = move |tx: &Tx| {
        tx.announce(Topic::Work);
        orphans
            .iter()
            .try_for_each(|run| tx.execute(FREE_RUN, &[&run.workspace, &run.id, &run.fence, &run.crashes]).map(drop))
    };
    database.transact(Durability::Written, free).await
}

fn orphans(tx: &Tx, owners: &Owners) -> Result<Vec<Orphan>, StoreError> {
    let mut orphans = Vec::new();
    for holder in tx.all(HOLDERS, &[], |row| row.get::<String>(0))? {
        let is_me = holder == owners.me;
        let was_full = |within| is_me && owners.last_full.lock().is_some_and(|at| at.elapsed() < within);
        if (is_me && !was_full(WAIT_FOR_ROOM)) || (!is_me && !owners.is_alive(tx, &holder)?) {
            let crashes = i64::from(!was_full(BLAME_THE_DISK));
            let read = |row: &Row| Ok(Orphan { workspace: row.get(0)?, id: row.get(1)?, fence: row.get(2)?, crashes });
            orphans
                .extend(tx.all(HELD_BY, &[&holder], read)?.into_iter().filter(|run| !(is_me && owners.holds(&run.id))));
        }
    }
    for (head, workspace) in tx.all(AWAITED_RUNS, &[], |row| Ok((Head::read(row)?, row.get(6)?)))? {
        if head.is_abandoned(tx, owners)? {
            orphans.push(Orphan { workspace, id: head.id, fence: head.fence, crashes: 1 });
        }
    }
    // Workers that free the same runs together lock them in the same order.
    orphans.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(orphans)
}
