//! Durable storage for threads, runs, tool calls and spending.
//!
//! [`Store`] admits input and hands out runs. Everything that a run then writes goes through its [`Lease`].
//! Messages and results are JSON text that the store never looks into.

mod error;
mod lease;
mod owners;
mod runs;
mod spending;
mod sqlite;
mod statements;

use std::path::Path;
use std::sync::Arc;

pub use error::StoreError;
pub use lease::{Change, Lease, Stage};
pub use runs::{Claim, ClaimedRun, NewRun, RecordedCall, RunRecord};
pub use spending::{Budget, Grant, Micros, Reservation};
pub use sqlite::Durability;

use owners::Owners;
use sqlite::{Database, Tx};

pub const DEFAULT_WORKSPACE: &str = "00000000-0000-4000-8000-000000000001";

/// A data folder, which other processes may have open too. Clones share one connection.
#[derive(Clone)]
pub struct Store {
    database: Arc<Database>,
    owners: Arc<Owners>,
}

impl Store {
    /// Creates the folder and its database if need be, readable by this user alone. Blocks while it does.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let database = Database::open(folder)?;
        let owners = Owners::join(folder).map_err(|error| StoreError::io(folder, error))?;
        Ok(Self { database: Arc::new(database), owners: Arc::new(owners) })
    }
}

fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
