//! The right to write a run.

pub(crate) mod change;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::database::Lane;
use crate::queue::orders::{self, Steer};
use crate::queue::turns;
use crate::{Change, Durability, Grant, Reservation, Row, Store, StoreError, Topic, Tx, spending};

crate::statements! {
    PASS_FENCE = "UPDATE runs SET fence = fence + 1 WHERE workspace_id = $1 AND id = $2 AND fence = $3 AND state = 'running'
        RETURNING (SELECT revision FROM workspaces WHERE id = $1), cancelled, steers";
    // Most commits bring no news, and RETURNING costs SQLite as much as the update.
    PASS_FENCE_WITHOUT_NEWS = "UPDATE runs SET fence = fence + 1 WHERE workspace_id = $1 AND id = $2 AND fence = $3
        AND state = 'running' AND cancelled IS NULL AND steers = $4 AND (SELECT revision FROM workspaces WHERE id = $1) = $5";
    CHECK_FENCE = "SELECT (SELECT revision FROM workspaces WHERE id = $1), cancelled, steers FROM runs
        WHERE workspace_id = $1 AND id = $2 AND fence = $3 AND state = 'running'";
}

/// What a run's guards need, as of its claim or its latest commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    /// The workspace's.
    pub revision: i64,
    /// The reason that came with a request to stop.
    pub cancelled: Option<String>,
    /// Whether [`Lease::take_steers`] has any.
    pub has_steers: bool,
}

pub struct Finish {
    pub outcome: String,
    /// The outcome in a word, which lists of runs are filtered by.
    pub ending: String,
    /// The workspace's revision that the outcome was checked against, if it needs checking.
    pub revision: Option<i64>,
}

pub(crate) struct RunKey {
    pub workspace: String,
    pub thread_id: String,
    pub id: String,
    pub member: Option<String>,
}

/// What others have done that bears on a run.
pub(crate) struct News {
    pub revision: i64,
    pub cancelled: Option<String>,
    /// Those that the lease had not handed out.
    pub steers: Vec<Steer>,
}

/// Changes are staged, and the next commit writes all of them or none.
///
/// Once a commit has been lost or another process has claimed the run, every later commit fails,
/// so what is stored never has a gap. Dropping the lease frees the run as a crash would.
pub struct Lease {
    store: Store,
    run: Arc<RunKey>,
    lane: Lane,
    state: Mutex<State>,
}

struct State {
    fence: i64,
    staged: Vec<Change>,
    news: News,
    /// The number of the first steer that has not been handed out.
    next_steer: u32,
    /// The run will be due again while this lease may still live.
    suspended: bool,
}

impl Lease {
    pub(crate) fn new(store: Store, run: RunKey, fence: i64, news: News) -> Self {
        store.owners.hold(&run);
        let state = State { fence, staged: Vec::new(), news, next_steer: orders::FIRST_STEER, suspended: false };
        Self { lane: store.database.new_lane(), store, run: Arc::new(run), state: Mutex::new(state) }
    }

    pub fn workspace(&self) -> &str {
        &self.run.workspace
    }

    pub fn run_id(&self) -> &str {
        &self.run.id
    }

    pub fn thread_id(&self) -> &str {
        &self.run.thread_id
    }

    pub fn standing(&self) -> Standing {
        let News { revision, cancelled, steers } = &self.state.lock().news;
        Standing { revision: *revision, cancelled: cancelled.clone(), has_steers: !steers.is_empty() }
    }

    /// The inputs that came from outside. Each lease hands out each of them once, whatever its stage.
    pub fn take_steers(&self) -> Vec<Steer> {
        let mut state = self.state.lock();
        let steers = std::mem::take(&mut state.news.steers);
        state.next_steer += steers.len() as u32;
        steers
    }

    pub fn stage(&self, change: Change) {
        let mut state = self.state.lock();
        state.suspended |= matches!(change, Change::Suspended);
        if let Change::StepClosed { step: closed } = change {
            state.staged.retain(|staged| !matches!(staged, Change::Call { step, .. } if *step == closed));
        }
        state.staged.push(change);
    }

    pub async fn commit(&self, durability: Durability) -> Result<(), StoreError> {
        self.exchange(Some(durability), |_, _, _| Ok(())).await
    }

    /// Brings the standing up to date, and writes nothing.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        self.exchange(None, |_, _, _| Ok(())).await
    }

    /// Commits, and sets money aside for a model request. Money once spent cannot be unspent, so this syncs.
    pub async fn reserve(&self, reservation: Reservation) -> Result<Grant, StoreError> {
        let durability = if reservation.wanted > 0 { Durability::Synced } else { Durability::Written };
        let owners = self.store.owners.clone();
        self.exchange(Some(durability), move |tx, run, _| spending::reserve(tx, &owners, run, &reservation)).await
    }

    /// Commits, and ends the run. False, with the run still held, if a steer has not been taken, or if the outcome
    /// needs checking and the revision has moved or the run was cancelled. Requests in flight count at their reservations.
    pub async fn finish(&self, finish: Finish) -> Result<bool, StoreError> {
        self.exchange(Some(Durability::Synced), move |tx, run, news| {
            let stands = |seen| seen == news.revision && news.cancelled.is_none();
            let may_end = news.steers.is_empty() && finish.revision.is_none_or(stands);
            if may_end {
                turns::finish(tx, &run.workspace, &run.id, &finish.outcome, Some(&finish.ending))?;
            }
            Ok(may_end)
        })
        .await
    }

    /// Passes the fence, writes what is staged if there is a `durability`, and learns the news.
    async fn exchange<T: Send + 'static>(
        &self,
        durability: Option<Durability>,
        then: impl Fn(&Tx, &RunKey, &News) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let outcome = {
            // Queued under the lock, so that commits reach the database in the order of their fences.
            let mut state = self.state.lock();
            let (run, mut changes) = (self.run.clone(), Vec::new());
            let known = Known { fence: state.fence, revision: state.news.revision, next_steer: state.next_steer };
            if durability.is_some() {
                state.fence += 1;
                changes = std::mem::take(&mut state.staged);
            }
            self.store.database.in_lane(self.lane, durability, move |tx| {
                let news = if durability.is_some() { known.pass(tx, &run) } else { known.ask(tx, CHECK_FENCE, &run) }?;
                changes.iter().try_for_each(|change| change::apply(tx, &run, change))?;
                if changes.iter().any(|change| matches!(change, Change::Entry { .. })) {
                    tx.announce(Topic::Run(run.id.clone()));
                }
                Ok((then(tx, &run, &news)?, news))
            })
        };
        let (result, news) = outcome.await.inspect_err(|error| {
            if matches!(error, StoreError::DiskFull(_) | StoreError::ServerDiskFull(_)) {
                *self.store.owners.last_full.lock() = Some(std::time::Instant::now());
            }
        })?;
        self.state.lock().learn(news);
        Ok(result)
    }
}

impl State {
    /// Tasks that commit side by side may bring their news in any order.
    fn learn(&mut self, news: News) {
        let known = &mut self.news;
        known.revision = known.revision.max(news.revision);
        known.cancelled = known.cancelled.take().or(news.cancelled);
        let unknown = self.next_steer + known.steers.len() as u32;
        known.steers.extend(news.steers.into_iter().filter(|steer| steer.seq >= unknown));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.owners.release(&self.run);
        if self.state.get_mut().suspended {
            self.store.database.wakes.wake(&Topic::Work);
        }
    }
}

/// What a lease knew when it asked for an exchange.
struct Known {
    fence: i64,
    revision: i64,
    next_steer: u32,
}

impl Known {
    fn pass(&self, tx: &Tx, run: &RunKey) -> Result<News, StoreError> {
        let (Self { fence, revision, .. }, steers) = (self, self.next_steer - orders::FIRST_STEER);
        if tx.execute(PASS_FENCE_WITHOUT_NEWS, &[&run.workspace, &run.id, fence, &steers, revision])? > 0 {
            return Ok(News { revision: *revision, cancelled: None, steers: Vec::new() });
        }
        self.ask(tx, PASS_FENCE, run)
    }

    fn ask(&self, tx: &Tx, statement: &str, run: &RunKey) -> Result<News, StoreError> {
        let read = |row: &Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        let found = tx.one(statement, &[&run.workspace, &run.id, &self.fence], read)?;
        let (revision, cancelled, sent) = found.ok_or_else(|| StoreError::LeaseLost(run.id.clone()))?;
        Ok(News { revision, cancelled, steers: orders::steers(tx, run, self.next_steer, sent)? })
    }
}
