//! The right to write a run.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::statements as sql;
use crate::{Durability, Grant, Micros, Reservation, Store, StoreError, Tx, now_ms, spending};

/// One thing that a run writes.
#[derive(Debug)]
pub enum Change {
    /// The thread's entry number `seq`, counting from zero.
    Entry {
        seq: u32,
        body: String,
    },
    /// The run's input number `seq`. A new one is waiting.
    Input {
        seq: u32,
        body: String,
    },
    InputStage {
        seq: u32,
        stage: Stage,
    },
    /// The run's model and thinking level from now on.
    Selection(String),
    /// Without a result, the call is about to run.
    Call {
        step: u32,
        position: u32,
        result: Option<String>,
    },
    /// The results of the step's calls have all joined the thread.
    StepClosed {
        step: u32,
    },
    /// The real cost of a model request.
    Settled {
        request: u32,
        cost: Micros,
        usage: String,
    },
    /// The run got somewhere, so its crashes so far are forgiven.
    Progress,
    /// The run is put down on purpose, for anyone to pick up. Requests in flight count at their reservations.
    Suspended,
    /// The run is over. Requests in flight count at their reservations.
    Finished {
        outcome: String,
    },
}

/// How far a run has got with one of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    Active,
    Done,
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Active => "active",
            Self::Done => "done",
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        [Self::Waiting, Self::Active].into_iter().find(|stage| stage.name() == name).unwrap_or(Self::Done)
    }
}

pub(crate) struct RunKey {
    pub workspace: String,
    pub thread_id: String,
    pub id: String,
}

/// Changes are staged, and the next commit writes all of them or none.
///
/// Once a commit has failed or another process has claimed the run, every later commit fails,
/// so what is stored never has a gap. Dropping the lease frees the run as a crash would.
pub struct Lease {
    store: Store,
    run: Arc<RunKey>,
    staged: Mutex<Staged>,
}

struct Staged {
    fence: i64,
    changes: Vec<Change>,
}

impl Lease {
    pub(crate) fn new(store: Store, run: RunKey, fence: i64) -> Self {
        store.owners.hold(&run.id);
        Self { store, run: Arc::new(run), staged: Mutex::new(Staged { fence, changes: Vec::new() }) }
    }

    pub fn run_id(&self) -> &str {
        &self.run.id
    }

    pub fn thread_id(&self) -> &str {
        &self.run.thread_id
    }

    pub fn stage(&self, change: Change) {
        self.staged.lock().changes.push(change);
    }

    pub async fn commit(&self, durability: Durability) -> Result<(), StoreError> {
        self.commit_with(durability, |_, _| Ok(())).await
    }

    /// Commits, and sets money aside for a model request. Money once spent cannot be unspent, so this syncs.
    pub async fn reserve(&self, reservation: Reservation) -> Result<Grant, StoreError> {
        let durability = if reservation.wanted > 0 { Durability::Synced } else { Durability::Written };
        let owners = self.store.owners.clone();
        self.commit_with(durability, move |tx, run| spending::reserve(tx, &owners, run, &reservation)).await
    }

    fn commit_with<T: Send + 'static>(
        &self,
        durability: Durability,
        then: impl FnOnce(&Tx, &RunKey) -> Result<T, StoreError> + Send + 'static,
    ) -> impl Future<Output = Result<T, StoreError>> + Send {
        // Queued under the lock, so that commits reach the database in the order of their fences.
        let mut staged = self.staged.lock();
        let (fence, changes) = (staged.fence, std::mem::take(&mut staged.changes));
        staged.fence += 1;
        let (run, owners) = (self.run.clone(), self.store.owners.clone());
        self.store.database.transact(durability, move |tx| {
            if tx.execute(sql::PASS_FENCE, &[&run.workspace, &run.id, &owners.me, &fence])? == 0 {
                return Err(StoreError::LeaseLost(run.id.clone()));
            }
            changes.iter().try_for_each(|change| apply(tx, &run, change))?;
            then(tx, &run)
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.owners.release(&self.run.id);
    }
}

fn apply(tx: &Tx, run: &RunKey, change: &Change) -> Result<(), StoreError> {
    let RunKey { workspace, thread_id, id } = run;
    if matches!(change, Change::Suspended | Change::Finished { .. }) {
        tx.execute(sql::ABANDON_REQUESTS, &[workspace, id])?;
    }
    match change {
        Change::Entry { seq, body } => tx.execute(sql::ADD_ENTRY, &[workspace, thread_id, seq, id, body]),
        Change::Input { seq, body } => tx.execute(sql::PUT_INPUT, &[workspace, id, seq, body]),
        Change::InputStage { seq, stage } => tx.execute(sql::MOVE_INPUT, &[workspace, id, seq, &stage.name()]),
        Change::Selection(selection) => tx.execute(sql::SELECT_MODEL, &[workspace, id, selection]),
        Change::Call { step, position, result } => {
            tx.execute(sql::RECORD_CALL, &[workspace, id, step, position, result])
        }
        Change::StepClosed { step } => tx.execute(sql::FORGET_CALLS, &[workspace, id, step]),
        Change::Settled { request, cost, usage } => return spending::settle(tx, run, *request, *cost, usage),
        Change::Progress => tx.execute(sql::RESET_CRASHES, &[workspace, id]),
        Change::Suspended => tx.execute(sql::SUSPEND_RUN, &[workspace, id]),
        Change::Finished { outcome } => tx.execute(sql::FINISH_RUN, &[workspace, id, outcome, &now_ms()]),
    }
    .map(drop)
}
