//! Records that have come due. A process holds one until it releases it or dies, so nothing has to be renewed.

use crate::{Durability, Row, Store, StoreError, Topic, Tx, now_ms};

crate::statements! {
    HELD = "SELECT workspace_id, kind, key, holder FROM records WHERE holder IS NOT NULL";
    DUE = "SELECT workspace_id, kind, key, holder FROM records
        WHERE look_at <= $1 AND (expires_at > $1 OR expires_at IS NULL) ORDER BY look_at LIMIT 1024";
    NEXT = "SELECT MIN(look_at) FROM records WHERE look_at > $1";
    CLAIM = "UPDATE records SET holder = $4 WHERE workspace_id = $1 AND kind = $2 AND key = $3
        AND look_at <= $5 AND (holder = $6 OR holder IS NULL) RETURNING revision";
    HOLDER = "SELECT holder FROM records WHERE workspace_id = $1 AND kind = $2 AND key = $3 FOR UPDATE";
    RELEASE = "UPDATE records SET holder = NULL,
        look_at = CASE WHEN look_at < $5 AND revision <= $6 THEN $5 ELSE look_at END
        WHERE workspace_id = $1 AND kind = $2 AND key = $3 AND holder = $4";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JobKey {
    pub workspace: String,
    pub kind: String,
    pub key: String,
}

/// A job that no other live process held when it was seen.
pub struct FreeJob {
    pub key: JobKey,
    holder: Option<String>,
}

pub struct JobSurvey {
    /// The longest due first. Those that this process holds are among them.
    pub free: Vec<FreeJob>,
    /// Those that this process holds, due or not.
    pub held: Vec<JobKey>,
    /// Whether any are due. Nothing announces the death of a holder, so they must be looked at again.
    pub is_busy: bool,
    /// When the next comes due. [`Topic::Jobs`] tells of an earlier time.
    pub next_ms: Option<i64>,
}

impl Store {
    pub async fn survey_jobs(&self) -> Result<JobSurvey, StoreError> {
        let owners = self.owners.clone();
        let survey = move |tx: &Tx| {
            let (now, me) = (now_ms(), Some(&owners.me));
            let due = tx.all(DUE, &[&now], read)?;
            let (is_busy, mut free) = (!due.is_empty(), Vec::new());
            for job in due {
                match job.holder.as_ref() {
                    Some(holder) if Some(holder) != me && owners.is_alive(tx, holder)? => {}
                    _ => free.push(job),
                }
            }
            let held = tx.all(HELD, &[], read)?.into_iter().filter(|job| job.holder.as_ref() == me);
            let next_ms = tx.one(NEXT, &[&now], |row| row.get::<Option<i64>>(0))?.flatten();
            Ok(JobSurvey { free, held: held.map(|job| job.key).collect(), is_busy, next_ms })
        };
        self.database.read(survey).await
    }

    /// The record's revision, or `None` if another process was quicker or it is no longer due.
    pub async fn claim_job(&self, job: &FreeJob) -> Result<Option<i64>, StoreError> {
        let (owners, JobKey { workspace, kind, key }, holder) =
            (self.owners.clone(), job.key.clone(), job.holder.clone());
        let claim = move |tx: &Tx| {
            if !owners.may_claim(tx)? {
                return Ok(None);
            }
            tx.one(CLAIM, &[&workspace, &kind, &key, &owners.me, &now_ms(), &holder], |row| row.get(0))
        };
        self.database.transact(Durability::Written, claim).await
    }

    /// Unless the record has got past `revision`, it is left alone for `pause_ms` or until it is saved again.
    pub async fn release_job(&self, job: JobKey, revision: i64, pause_ms: i64) -> Result<(), StoreError> {
        let (me, JobKey { workspace, kind, key }) = (self.owners.me.clone(), job);
        let release = move |tx: &Tx| {
            tx.announce(Topic::Jobs);
            tx.execute(RELEASE, &[&workspace, &kind, &key, &me, &(now_ms() + pause_ms), &revision]).map(drop)
        };
        self.database.transact(Durability::Written, release).await
    }
}

/// Keeps the job from changing hands until the transaction ends.
pub(super) fn check_hold(tx: &Tx, JobKey { workspace, kind, key }: &JobKey, me: &str) -> Result<(), StoreError> {
    let holder = tx.one(HOLDER, &[workspace, kind, key], |row| row.get::<Option<String>>(0))?.flatten();
    if holder.as_deref() == Some(me) { Ok(()) } else { Err(StoreError::LeaseLost(format!("{kind} {key}"))) }
}

fn read(row: &Row) -> Result<FreeJob, StoreError> {
    Ok(FreeJob { key: JobKey { workspace: row.get(0)?, kind: row.get(1)?, key: row.get(2)? }, holder: row.get(3)? })
}
