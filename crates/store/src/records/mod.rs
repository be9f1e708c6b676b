//! JSON records by kind and key, which change by compare-and-swap.

pub(crate) mod jobs;

use crate::chats::outbox;
use crate::queue::admission::LOCK_ADMISSIONS;
use crate::workspaces::{WORKSPACE, audit};
use crate::{Audit, Durability, JobKey, NewLetter, Row, Store, StoreError, Topic, Tx, now_ms};

crate::statements! {
    RECORD = "SELECT key, revision, body, due_at, expires_at FROM records
        WHERE workspace_id = $1 AND kind = $2 AND key = $3 AND (expires_at > $4 OR expires_at IS NULL)";
    RECORDS = "SELECT key, revision, body, due_at, expires_at FROM records
        WHERE workspace_id = $1 AND kind = $2 AND substr(key, 1, length($3)) = $3 AND (key < $4 OR $4 IS NULL)
        AND (expires_at > $5 OR expires_at IS NULL) ORDER BY key DESC LIMIT $6";
    LAST_TO_EXPIRE = "SELECT key, revision, body, due_at, expires_at FROM records
        WHERE workspace_id = $1 AND kind = $2 AND expires_at > $3 ORDER BY expires_at DESC, key DESC LIMIT $4";
    REVISION = "SELECT revision FROM records
        WHERE workspace_id = $1 AND kind = $2 AND key = $3 AND (expires_at > $4 OR expires_at IS NULL)";
    PUT = "INSERT INTO records (workspace_id, kind, key, revision, body, due_at, look_at, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $6, $7) ON CONFLICT (workspace_id, kind, key) DO UPDATE
        SET revision = $4, body = $5, due_at = $6, look_at = $6, expires_at = $7 RETURNING holder";
    DELETE = "DELETE FROM records WHERE workspace_id = $1 AND kind = $2 AND key = $3 RETURNING holder";
    FORGET = "DELETE FROM records WHERE workspace_id = $1 AND expires_at <= $2";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRecord {
    pub key: String,
    /// 0 for one that is absent or has expired.
    pub revision: i64,
    pub body: String,
    pub due_at: Option<i64>,
    pub expires_at: Option<i64>,
}

/// Changes to one workspace, of which all are made or none.
#[derive(Default)]
pub struct RecordBatch {
    /// By kind. Each has the revision that it expects to replace, and is stored with the next.
    pub saves: Vec<(String, StoredRecord)>,
    /// A kind, a key and the expected revision.
    pub deletions: Vec<(String, String, i64)>,
    /// Records that are added with their letters. One that exists is passed over, and fails nothing.
    pub notices: Vec<(String, StoredRecord, NewLetter)>,
    pub entries: Vec<Audit>,
    /// The revision that the workspace must have.
    pub workspace_revision: Option<i64>,
    /// A job that this process must still hold.
    pub job: Option<JobKey>,
}

impl Store {
    pub async fn record(&self, workspace: &str, kind: &str, key: &str) -> Result<Option<StoredRecord>, StoreError> {
        let (workspace, kind, key) = (workspace.to_owned(), kind.to_owned(), key.to_owned());
        self.database.read(move |tx| tx.one(RECORD, &[&workspace, &kind, &key, &now_ms()], read)).await
    }

    /// Those whose keys start with `prefix`, the greatest key first.
    pub async fn list_records(
        &self,
        workspace: &str,
        kind: &str,
        prefix: &str,
        before: Option<String>,
        limit: u32,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let (workspace, kind, prefix) = (workspace.to_owned(), kind.to_owned(), prefix.to_owned());
        let list = move |tx: &Tx| tx.all(RECORDS, &[&workspace, &kind, &prefix, &before, &now_ms(), &limit], read);
        self.database.read(list).await
    }

    /// Of records that all last equally long, these are the newest, and the newest is first.
    pub async fn last_records_to_expire(
        &self,
        workspace: &str,
        kind: &str,
        limit: u32,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let (workspace, kind) = (workspace.to_owned(), kind.to_owned());
        let list = move |tx: &Tx| tx.all(LAST_TO_EXPIRE, &[&workspace, &kind, &now_ms(), &limit], read);
        self.database.read(list).await
    }

    /// True once it is on disk. False if a revision is not the expected one.
    pub async fn commit_records(&self, workspace: &str, batch: RecordBatch) -> Result<bool, StoreError> {
        let (workspace, me) = (workspace.to_owned(), self.owners.me.clone());
        let commit = move |tx: &Tx| {
            // The workspace's batches take turns, so what is checked stays true.
            tx.one(LOCK_ADMISSIONS, &[&workspace], |_| Ok(()))?
                .ok_or_else(|| StoreError::NoSuchWorkspace(workspace.clone()))?;
            batch.job.iter().try_for_each(|job| jobs::check_hold(tx, job, &me))?;
            if !is_current(tx, &workspace, &batch)? {
                return Ok(false);
            }
            apply(tx, &workspace, &batch).map(|()| true)
        };
        self.database.transact(Durability::Synced, commit).await
    }

    pub async fn forget_expired_records(&self, workspace: &str, now_ms: i64) -> Result<(), StoreError> {
        let workspace = workspace.to_owned();
        self.database
            .transact(Durability::Written, move |tx| tx.execute(FORGET, &[&workspace, &now_ms]).map(drop))
            .await
    }
}

fn is_current(tx: &Tx, workspace: &str, batch: &RecordBatch) -> Result<bool, StoreError> {
    let saves = batch.saves.iter().map(|(kind, record)| (kind, &record.key, record.revision));
    for (kind, key, expected) in saves.chain(batch.deletions.iter().map(|(kind, key, revision)| (kind, key, *revision)))
    {
        if revision(tx, workspace, kind, key)? != expected {
            return Ok(false);
        }
    }
    match batch.workspace_revision {
        Some(expected) => Ok(tx.one(WORKSPACE, &[&workspace], |row| row.get(2))? == Some(expected)),
        None => Ok(true),
    }
}

fn apply(tx: &Tx, workspace: &str, batch: &RecordBatch) -> Result<(), StoreError> {
    for (kind, record) in &batch.saves {
        put(tx, workspace, kind, record)?;
    }
    for (kind, key, _) in &batch.deletions {
        if tx.one(DELETE, &[&workspace, kind, key], is_held)? == Some(true) {
            tx.announce(Topic::Jobs);
        }
    }
    for (kind, record, letter) in &batch.notices {
        if revision(tx, workspace, kind, &record.key)? == 0 {
            put(tx, workspace, kind, record)?;
            outbox::post(tx, workspace, letter)?;
        }
    }
    batch.entries.iter().try_for_each(|entry| audit(tx, workspace, entry))
}

fn put(tx: &Tx, workspace: &str, kind: &str, record: &StoredRecord) -> Result<(), StoreError> {
    let StoredRecord { key, revision, body, due_at, expires_at } = record;
    let held = tx.one(PUT, &[&workspace, &kind, key, &(revision + 1), body, due_at, expires_at], is_held)?;
    if due_at.is_some() || held == Some(true) {
        tx.announce(Topic::Jobs);
    }
    Ok(())
}

fn revision(tx: &Tx, workspace: &str, kind: &str, key: &str) -> Result<i64, StoreError> {
    Ok(tx.one(REVISION, &[&workspace, &kind, &key, &now_ms()], |row| row.get(0))?.unwrap_or(0))
}

fn is_held(row: &Row) -> Result<bool, StoreError> {
    Ok(row.get::<Option<String>>(0)?.is_some())
}

fn read(row: &Row) -> Result<StoredRecord, StoreError> {
    Ok(StoredRecord {
        key: row.get(0)?,
        revision: row.get(1)?,
        body: row.get(2)?,
        due_at: row.get(3)?,
        expires_at: row.get(4)?,
    })
}
