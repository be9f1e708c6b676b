//! Durable storage for threads, runs, tool calls and spending, in SQLite or PostgreSQL.
//!
//! [`Store`] admits input and hands out runs. Everything that a run then writes goes through its [`Lease`].
//! Messages and results are JSON text that the store never looks into.

mod accounts;
mod actions;
mod charges;
mod chats;
mod database;
mod error;
mod inspection;
mod lease;
mod logs;
mod owners;
mod questions;
mod queue;
mod records;
mod retention;
mod schema;
mod skills;
mod spending;
mod timers;
mod usage;
mod views;
mod wakes;
mod workspaces;

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

pub use accounts::{LoginAttempt, OperatorRecord};
pub use actions::{ActionRecord, Decision, NewAction};
pub use charges::Charge;
pub use chats::ChatName;
pub use chats::inbox::Arrival;
pub use chats::outbox::{Letter, Mail, NewLetter, Unsent};
pub use chats::seats::{Occupancy, Seat, SeatKey};
pub use database::Durability;
pub use error::StoreError;
pub use inspection::Inspection;
pub use lease::change::{Change, Stage};
pub use lease::{Finish, Lease, Standing};
pub use logs::{LogFilter, LogLine, StoredLogLine};
pub use questions::{OpenQuestion, QuestionKey};
pub use queue::admission::{Admission, NewRun, Submission};
pub use queue::children::NewChild;
pub use queue::claims::{Claim, ClaimedRun, DueRun, RecordedCall};
pub use queue::orders::{Cancel, Cancelled, Steer};
pub use queue::waiting::WaitingMessage;
pub use records::jobs::{FreeJob, JobKey, JobSurvey};
pub use records::{RecordBatch, StoredRecord};
pub use skills::{Publication, SkillRecord, SkillVersionRecord};
pub use spending::{Budget, Grant, Micros, Reservation};
pub use timers::{DueTimer, Fired, Timer, TimerScope};
pub use usage::{Certainty, CostGroup, RequestRecord};
pub use views::Page;
pub use views::openings::Opened;
pub use views::runs::{QueueDepth, RunFilter, RunPhase, RunRecord, RunView, StateFilter};
pub use views::sayings::Saying;
pub use views::threads::{StoredEntry, ThreadView};
pub use wakes::{Subscription, Topic};
pub use workspaces::{
    Audit, AuditRecord, MemberChange, MemberRecord, TokenHolder, TokenRecord, Versioned, WorkspaceRecord,
};

use database::{Database, Row, Tx};
use owners::Owners;
use schema::statements;

pub const DEFAULT_WORKSPACE: &str = "00000000-0000-4000-8000-000000000001";
const SHORTEST_LEASE: Duration = Duration::from_millis(100);
const PING_PATIENCE: Duration = Duration::from_secs(2);

/// A database, which other processes may have open too. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    database: Arc<Database>,
    owners: Arc<Owners>,
    patrol: Arc<Once>,
}

impl Store {
    /// Creates the folder and its SQLite database if need be, readable by this user alone. Blocks while it does.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let database = Database::open(Some(folder))?;
        let owners = Owners::in_folder(folder).map_err(|error| StoreError::io(folder, error))?;
        Ok(Self::new(database, owners))
    }

    /// A database that is this process's alone, and ends with it.
    pub fn in_memory() -> Result<Self, StoreError> {
        Ok(Self::new(Database::open(None)?, Owners::alone()))
    }

    /// Connects to PostgreSQL and migrates it. If this process is silent for a `lease`, others take its runs.
    pub async fn connect(url: &str, lease: Duration) -> Result<Self, StoreError> {
        let owners = Owners::by_heartbeat();
        Ok(Self::new(Database::connect(url, &owners.me, lease.max(SHORTEST_LEASE)).await?, owners))
    }

    /// For a process that is ending: other processes need not wait out its lease.
    pub async fn close(&self) {
        self.database.close().await;
    }

    fn new(database: Database, owners: Owners) -> Self {
        Self { database: Arc::new(database), owners: Arc::new(owners), patrol: Arc::new(Once::new()) }
    }

    /// While [`Topic::Work`] has a subscriber, this process also frees the runs of dead ones. Needs a Tokio runtime.
    pub fn subscribe(&self, topic: Topic) -> Subscription {
        let subscription = self.database.wakes.subscribe(topic);
        self.patrol.call_once(|| {
            tokio::spawn(queue::recovery::patrol(Arc::downgrade(&self.database), Arc::downgrade(&self.owners)));
        });
        subscription
    }

    /// Wakes the topic's subscribers for a change that has been committed.
    pub fn announce(&self, topic: Topic) {
        self.database.wakes.announce(topic);
    }

    /// Whether the database answers.
    pub async fn ping(&self) -> Result<(), StoreError> {
        let answer = self.database.read(|tx| tx.one("SELECT 1", &[], |_| Ok(())).map(drop));
        let silent = |_| Err(StoreError::Unavailable("it did not answer".into()));
        tokio::time::timeout(PING_PATIENCE, answer).await.unwrap_or_else(silent)
    }
}

fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
