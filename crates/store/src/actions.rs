//! Writes to outside services, from their proposal to their outcome.

use crate::queue::admission::LOCK_ADMISSIONS;
use crate::workspaces::{WORKSPACE, audit, lock_workspace};
use crate::{Audit, Durability, Page, Row, Store, StoreError, Topic, Tx, new_id, now_ms};

/// How often an action in doubt is looked for without anyone asking.
const LOOKS: u32 = 6;

macro_rules! with_columns {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            " workspace_id, id, run_id, thread, member_id, kind, destination, draft, state, outcome, created_at, expires_at ",
            $after
        )
    };
}

crate::statements! {
    OF_CALL = "SELECT id FROM actions WHERE workspace_id = $1 AND run_id = $2 AND step = $3 AND position = $4";
    EXPIRE = "UPDATE actions SET state = 'expired'
        WHERE workspace_id = $1 AND member_id = $2 AND state = 'pending' AND expires_at <= $3";
    ADD = "INSERT INTO actions
        (workspace_id, id, run_id, step, position, thread, member_id, kind, destination, draft, state, created_at, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'pending', $11, $12) ON CONFLICT DO NOTHING";

    ACTION = with_columns!("SELECT", "FROM actions WHERE workspace_id = $1 AND id = $2");
    ACTIONS = with_columns!("SELECT", "FROM actions WHERE workspace_id = $1 AND id < $2
        AND (member_id = $4 OR $4 IS NULL) ORDER BY id DESC LIMIT $3");
    OF_THREAD = with_columns!("SELECT", "FROM actions WHERE workspace_id = $1 AND thread = $5 AND id < $2
        AND (member_id = $4 OR $4 IS NULL) ORDER BY id DESC LIMIT $3");

    DECIDE = "UPDATE actions SET state = $3, look_at = $4
        WHERE workspace_id = $1 AND id = $2 AND state = 'pending' AND expires_at > $5";
    SETTLE = "UPDATE actions SET state = $3, outcome = $4, look_at = NULL
        WHERE workspace_id = $1 AND id = $2 AND state IN ('sending', 'unknown')";
    DOUBT = "UPDATE actions SET state = 'unknown' WHERE workspace_id = $1 AND id = $2 AND state = 'sending'";
    NEXT_DOUBTS = "SELECT kind, MIN(look_at) FROM actions WHERE look_at IS NOT NULL GROUP BY kind";
    TAKE_DOUBTFUL = with_columns!("UPDATE actions SET state = 'unknown', looks = looks + 1,
        look_at = CASE WHEN looks + 1 < $4 THEN (looks + 1) * (looks + 1) * $3 + $2 END
        WHERE kind = $1 AND look_at <= $2 RETURNING", "");
}

pub struct NewAction {
    pub workspace: String,
    /// With `step` and `position`, the tool call that proposes it.
    pub run: String,
    pub step: u32,
    pub position: u32,
    /// The thread's name.
    pub thread: String,
    pub member: String,
    pub kind: String,
    pub destination: String,
    pub draft: String,
    pub lifetime_ms: i64,
}

pub struct ActionRecord {
    pub workspace: String,
    pub id: String,
    pub run: String,
    pub thread: String,
    pub member: String,
    pub kind: String,
    pub destination: String,
    pub draft: String,
    /// One that is `pending` may have expired since.
    pub state: String,
    pub outcome: Option<String>,
    pub created_at: i64,
    pub expires_at: i64,
}

/// What becomes of a pending action.
pub struct Decision {
    /// `sending`, `rejected` or `revoked`.
    pub state: &'static str,
    /// For one that is to be sent: how long from now it is in doubt, if it has no outcome by then.
    pub patience_ms: Option<i64>,
    /// The workspace's revision, by which the decision was judged.
    pub revision: i64,
    pub entry: Audit,
}

impl Store {
    /// Returns its id, which for a call that is repeated is the first one's. `None` if its member has one pending.
    pub async fn propose_action(&self, action: NewAction) -> Result<Option<String>, StoreError> {
        let propose = move |tx: &Tx| {
            let NewAction { workspace, run, step, position, thread, member, kind, destination, draft, .. } = &action;
            let (id, now) = (new_id(), now_ms());
            let end = now + action.lifetime_ms;
            // As in a decision, the workspace is locked before any action.
            tx.one(LOCK_ADMISSIONS, &[workspace], |_| Ok(()))?;
            tx.execute(EXPIRE, &[workspace, member, &now])?;
            tx.execute(
                ADD,
                &[workspace, &id, run, step, position, thread, member, kind, destination, draft, &now, &end],
            )?;
            tx.one(OF_CALL, &[workspace, run, step, position], |row| row.get(0))
        };
        self.database.transact(Durability::Synced, propose).await
    }

    pub async fn action(&self, workspace: &str, id: &str) -> Result<Option<ActionRecord>, StoreError> {
        let (workspace, id) = (workspace.to_owned(), id.to_owned());
        self.database.read(move |tx| tx.one(ACTION, &[&workspace, &id], read)).await
    }

    /// Newest first.
    pub async fn actions(
        &self,
        workspace: &str,
        member: Option<String>,
        thread: Option<String>,
        page: Page,
    ) -> Result<Vec<ActionRecord>, StoreError> {
        let workspace = workspace.to_owned();
        let list = move |tx: &Tx| match &thread {
            Some(thread) => tx.all(OF_THREAD, &[&workspace, &page.bound(), &page.limit, &member, thread], read),
            None => tx.all(ACTIONS, &[&workspace, &page.bound(), &page.limit, &member], read),
        };
        self.database.read(list).await
    }

    /// True at most once for an action, and only when that is on disk.
    /// False if it is decided or has expired, or the workspace has changed.
    pub async fn decide_action(&self, workspace: &str, id: &str, decision: Decision) -> Result<bool, StoreError> {
        let (workspace, id) = (workspace.to_owned(), id.to_owned());
        let decide = move |tx: &Tx| {
            let Decision { state, patience_ms, revision, entry } = &decision;
            if !lock_workspace(tx, &workspace)?
                || tx.one(WORKSPACE, &[&workspace], |row| row.get(2))? != Some(*revision)
            {
                return Ok(false);
            }
            let now = now_ms();
            let look_at = patience_ms.map(|patience| now + patience);
            if tx.execute(DECIDE, &[&workspace, &id, state, &look_at, &now])? == 0 {
                return Ok(false);
            }
            if look_at.is_some() {
                tx.announce(Topic::Actions);
            }
            audit(tx, &workspace, entry).map(|()| true)
        };
        self.database.transact(Durability::Synced, decide).await
    }

    /// Records that a sent action has `succeeded` or `failed`. The first to say so stands.
    pub async fn settle_action(
        &self,
        action: &ActionRecord,
        state: &'static str,
        outcome: String,
    ) -> Result<(), StoreError> {
        let (workspace, id) = (action.workspace.clone(), action.id.clone());
        let settle = move |tx: &Tx| tx.execute(SETTLE, &[&workspace, &id, &state, &outcome]).map(drop);
        self.database.transact(Durability::Synced, settle).await
    }

    /// Records that its sender learned no outcome.
    pub async fn doubt_action(&self, action: &ActionRecord) -> Result<(), StoreError> {
        let (workspace, id) = (action.workspace.clone(), action.id.clone());
        self.database.transact(Durability::Written, move |tx| tx.execute(DOUBT, &[&workspace, &id]).map(drop)).await
    }

    /// For each kind, when [`Self::take_doubtful_actions`] will next have any. [`Topic::Actions`] tells of more.
    pub async fn next_doubts(&self) -> Result<Vec<(String, i64)>, StoreError> {
        self.database.read(|tx| tx.all(NEXT_DOUBTS, &[], |row| Ok((row.get(0)?, row.get(1)?)))).await
    }

    /// Those of all workspaces whose effect is due to be looked for. They are now `unknown`, and come again after
    /// 1, 4, 9, 16 and 25 pauses.
    pub async fn take_doubtful_actions(&self, kind: String, pause_ms: i64) -> Result<Vec<ActionRecord>, StoreError> {
        let take = move |tx: &Tx| tx.all(TAKE_DOUBTFUL, &[&kind, &now_ms(), &pause_ms, &LOOKS], read);
        self.database.transact(Durability::Written, take).await
    }
}

fn read(row: &Row) -> Result<ActionRecord, StoreError> {
    Ok(ActionRecord {
        workspace: row.get(0)?,
        id: row.get(1)?,
        run: row.get(2)?,
        thread: row.get(3)?,
        member: row.get(4)?,
        kind: row.get(5)?,
        destination: row.get(6)?,
        draft: row.get(7)?,
        state: row.get(8)?,
        outcome: row.get(9)?,
        created_at: row.get(10)?,
        expires_at: row.get(11)?,
    })
}
