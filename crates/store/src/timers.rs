//! Timers, each of which starts a run in its thread when it comes due.
//!
//! Whatever sets, cancels or fires one first takes its workspace's turn to admit, so they never overlap.

use crate::queue::admission;
use crate::{Admission, Durability, Row, Store, StoreError, Submission, Topic, Tx};

crate::statements! {
    COUNT_PENDING = "SELECT COUNT(*) FROM timers WHERE workspace_id = $1 AND thread = $2 AND kind = $3";
    NEXT_NUMBER = "UPDATE workspaces SET timers = timers + 1 WHERE id = $1 RETURNING timers";
    ORIGIN = "SELECT member_id, setup FROM runs WHERE workspace_id = $1 AND id = $2";
    ADD_TIMER = "INSERT INTO timers (workspace_id, id, thread, kind, body, due_at, look_at, member_id, setup)
        VALUES ($1, $2, $3, $4, $5, $6, $6, $7, $8)";
    PENDING = "SELECT id, kind, body, due_at FROM timers WHERE workspace_id = $1 AND thread = $2 AND kind = $3
        ORDER BY due_at, length(id), id";
    CANCEL_TIMER = "DELETE FROM timers WHERE workspace_id = $1 AND thread = $2 AND kind = $3 AND id = $4
        RETURNING id, kind, body, due_at";
    RECEIPT = "SELECT id, kind, body, due_at FROM timer_receipts
        WHERE workspace_id = $1 AND run_id = $2 AND step = $3 AND position = $4";
    ADD_RECEIPT = "INSERT INTO timer_receipts (workspace_id, run_id, step, position, id, kind, body, due_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";

    NEXT_LOOK = "SELECT MIN(look_at) FROM timers";
    DUE_TIMERS = "SELECT id, kind, body, due_at, workspace_id, thread, member_id, setup FROM timers
        WHERE look_at <= $1 ORDER BY look_at LIMIT $2";
    STILL_DUE = "SELECT id FROM timers WHERE workspace_id = $1 AND id = $2 AND due_at = $3";
    NAME_REQUEST = "UPDATE runs SET request_id = $3 WHERE workspace_id = $1 AND id = $2
        AND NOT EXISTS (SELECT 1 FROM runs other WHERE other.workspace_id = $1 AND other.request_id = $3)";
    ADVANCE_TIMER = "UPDATE timers SET due_at = $4, look_at = $4 WHERE workspace_id = $1 AND id = $2 AND due_at = $3";
    POSTPONE_TIMER = "UPDATE timers SET look_at = $4 WHERE workspace_id = $1 AND id = $2 AND due_at = $3";
    END_TIMER = "DELETE FROM timers WHERE workspace_id = $1 AND id = $2 AND due_at = $3";
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timer {
    /// The first letter of its kind and a number. A workspace uses each once.
    pub id: String,
    pub kind: String,
    /// Whatever its plugin needs when it fires.
    pub body: String,
    /// Milliseconds since the Unix epoch.
    pub due_at: i64,
}

/// A thread's timers of one kind, as one tool call reaches them.
#[derive(Clone)]
pub struct TimerScope {
    pub workspace: String,
    /// The thread's name.
    pub thread: String,
    pub kind: String,
    /// The run whose member and setup a new timer's runs will have.
    pub run: String,
    /// The call's run, step and position. Under them, one timer is set or cancelled however often that is asked.
    pub call: Option<(String, u32, u32)>,
}

/// A timer whose time has come. Several workers may have it at once, and one of them fires it.
#[derive(Clone, Debug)]
pub struct DueTimer {
    pub timer: Timer,
    pub workspace: String,
    pub thread: String,
    /// `None` if a command line set it.
    pub member: Option<String>,
    pub setup: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Fired {
    Run(String),
    /// The workspace could not take the run, so the timer is still due.
    Refused,
    /// It has been fired or cancelled since it was read.
    Gone,
}

impl Store {
    /// Returns once the timer is on disk. `None` if the thread already has `most` of its kind.
    pub async fn set_timer(
        &self,
        scope: TimerScope,
        due_at: i64,
        body: String,
        most: u32,
    ) -> Result<Option<Timer>, StoreError> {
        let work = move |tx: &Tx| once(tx, &scope, || set(tx, &scope, due_at, &body, most));
        self.database.transact(Durability::Synced, work).await
    }

    /// `None` if the scope has no such timer.
    pub async fn cancel_timer(&self, scope: TimerScope, id: String) -> Result<Option<Timer>, StoreError> {
        let work = move |tx: &Tx| {
            once(tx, &scope, || tx.one(CANCEL_TIMER, &[&scope.workspace, &scope.thread, &scope.kind, &id], read_timer))
        };
        self.database.transact(Durability::Synced, work).await
    }

    /// The timer that the scope's call has already set or cancelled, as it was then.
    pub async fn timer_receipt(&self, scope: TimerScope) -> Result<Option<Timer>, StoreError> {
        self.database.read(move |tx| receipt(tx, &scope)).await
    }

    /// Soonest first.
    pub async fn pending_timers(&self, scope: TimerScope) -> Result<Vec<Timer>, StoreError> {
        self.database.read(move |tx| tx.all(PENDING, &[&scope.workspace, &scope.thread, &scope.kind], read_timer)).await
    }

    /// When [`Self::due_timers`] will next have any. [`Topic::Timers`] tells of an earlier time.
    pub async fn next_timer(&self) -> Result<Option<i64>, StoreError> {
        Ok(self.database.read(|tx| tx.one(NEXT_LOOK, &[], |row| row.get::<Option<i64>>(0))).await?.flatten())
    }

    /// Of all workspaces, earliest first.
    pub async fn due_timers(&self, now_ms: i64, most: u32) -> Result<Vec<DueTimer>, StoreError> {
        let read = |row: &Row| {
            let (workspace, thread) = (row.get(4)?, row.get(5)?);
            Ok(DueTimer { timer: read_timer(row)?, workspace, thread, member: row.get(6)?, setup: row.get(7)? })
        };
        self.database.read(move |tx| tx.all(DUE_TIMERS, &[&now_ms, &most], read)).await
    }

    /// In one commit, queues the timer's run and moves the timer on to `next_ms`, or else ends it.
    pub async fn fire_timer(&self, due: &Timer, run: Submission, next_ms: Option<i64>) -> Result<Fired, StoreError> {
        let (store, due, mut run) = (self.clone(), due.clone(), Submission { claim: false, ..run });
        // The timer's row is what admits the run once. Whoever takes its request id beforehand does not stop it.
        let request_id = run.run.request_id.take();
        let work = move |tx: &Tx| {
            let fired = fire(tx, &store, &due, &run, next_ms)?;
            if let Fired::Run(id) = &fired {
                tx.execute(NAME_REQUEST, &[&run.run.workspace, id, &request_id])?;
            }
            Ok(fired)
        };
        self.database.transact(Durability::Synced, work).await
    }

    /// Keeps a timer out of [`Self::due_timers`] until then. Its due time stays.
    pub async fn postpone_timer(&self, due: &DueTimer, until_ms: i64) -> Result<(), StoreError> {
        let (workspace, id, due_at) = (due.workspace.clone(), due.timer.id.clone(), due.timer.due_at);
        let work = move |tx: &Tx| tx.execute(POSTPONE_TIMER, &[&workspace, &id, &due_at, &until_ms]).map(drop);
        self.database.transact(Durability::Written, work).await
    }

    /// Ends a timer without a run. False if it has been fired or cancelled since it was read.
    pub async fn drop_timer(&self, due: &DueTimer) -> Result<bool, StoreError> {
        let (workspace, id, due_at) = (due.workspace.clone(), due.timer.id.clone(), due.timer.due_at);
        let work = move |tx: &Tx| Ok(tx.execute(END_TIMER, &[&workspace, &id, &due_at])? > 0);
        self.database.transact(Durability::Synced, work).await
    }
}

/// Makes the change, unless the scope's call has made one before.
fn once(
    tx: &Tx,
    scope: &TimerScope,
    change: impl FnOnce() -> Result<Option<Timer>, StoreError>,
) -> Result<Option<Timer>, StoreError> {
    admission::take_turn(tx, &scope.workspace)?;
    if let Some(timer) = receipt(tx, scope)? {
        return Ok(Some(timer));
    }
    let changed = change()?;
    if let (Some(Timer { id, kind, body, due_at }), Some((run, step, position))) = (&changed, &scope.call) {
        tx.execute(ADD_RECEIPT, &[&scope.workspace, run, step, position, id, kind, body, due_at])?;
    }
    Ok(changed)
}

fn receipt(tx: &Tx, scope: &TimerScope) -> Result<Option<Timer>, StoreError> {
    let Some((run, step, position)) = &scope.call else { return Ok(None) };
    tx.one(RECEIPT, &[&scope.workspace, run, step, position], read_timer)
}

fn set(tx: &Tx, scope: &TimerScope, due_at: i64, body: &str, most: u32) -> Result<Option<Timer>, StoreError> {
    let TimerScope { workspace, thread, kind, run, .. } = scope;
    if tx.one(COUNT_PENDING, &[workspace, thread, kind], |row| row.get::<u32>(0))?.unwrap_or(0) >= most {
        return Ok(None);
    }
    let origin = tx.one(ORIGIN, &[workspace, run], |row| Ok((row.get::<Option<String>>(0)?, row.get::<String>(1)?)))?;
    let (member, setup) = origin.ok_or_else(|| StoreError::NoSuchRun(run.clone()))?;
    let number = tx.one(NEXT_NUMBER, &[workspace], |row| row.get::<i64>(0))?.unwrap_or_default();
    let id = format!("{kind:.1}{number}");
    tx.execute(ADD_TIMER, &[workspace, &id, thread, kind, &body, &due_at, &member, &setup])?;
    tx.announce(Topic::Timers);
    Ok(Some(Timer { id, kind: kind.clone(), body: body.to_owned(), due_at }))
}

fn fire(tx: &Tx, store: &Store, due: &Timer, run: &Submission, next_ms: Option<i64>) -> Result<Fired, StoreError> {
    let (workspace, Timer { id, due_at, .. }) = (&run.run.workspace, due);
    admission::take_turn(tx, workspace)?;
    if tx.one(STILL_DUE, &[workspace, id, due_at], |_| Ok(()))?.is_none() {
        return Ok(Fired::Gone);
    }
    let Admission::Queued { id: run } = admission::enqueue(tx, store, run)? else { return Ok(Fired::Refused) };
    match next_ms {
        Some(next) => tx.execute(ADVANCE_TIMER, &[workspace, id, due_at, &next])?,
        None => tx.execute(END_TIMER, &[workspace, id, due_at])?,
    };
    Ok(Fired::Run(run))
}

fn read_timer(row: &Row) -> Result<Timer, StoreError> {
    Ok(Timer { id: row.get(0)?, kind: row.get(1)?, body: row.get(2)?, due_at: row.get(3)? })
}
