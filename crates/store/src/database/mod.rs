//! Transactions as plain closures, on either database. The rest of the crate sees statements and rows.

mod job;
pub(crate) mod postgres;
pub(crate) mod sqlite;
mod tx;
mod value;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use tx::{Row, Tx};

use crate::StoreError;
use crate::wakes::Wakes;
use job::Access;

/// What a commit must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// The death of the process. It reaches the disk with the next synced commit.
    Written,
    /// A loss of power, as must a commit that acknowledges input or precedes an unrepeatable effect.
    Synced,
}

/// Transactions in one lane run in the order in which they were asked for.
#[derive(Clone, Copy)]
pub(crate) struct Lane(usize);

pub(crate) struct Database {
    backend: Backend,
    pub wakes: Arc<Wakes>,
}

enum Backend {
    Sqlite(sqlite::Writer),
    Postgres(postgres::Postgres),
}

impl Database {
    /// Without a folder, in memory.
    pub fn open(folder: Option<&Path>) -> Result<Self, StoreError> {
        Ok(Self { backend: Backend::Sqlite(sqlite::Writer::start(folder)?), wakes: Arc::default() })
    }

    pub async fn connect(url: &str, me: &str, lease: Duration) -> Result<Self, StoreError> {
        let (postgres, wakes) = postgres::Postgres::connect(url, me, lease).await?;
        Ok(Self { backend: Backend::Postgres(postgres), wakes })
    }

    pub async fn close(&self) {
        if let Backend::Postgres(postgres) = &self.backend {
            postgres.beacon.leave().await;
        }
    }

    /// Runs `work` atomically, whether or not the future is polled, and yields its result once that is committed.
    ///
    /// `work` is run again if its transaction was certainly undone, by a deadlock or a lost connection.
    pub fn transact<T, W>(&self, durability: Durability, work: W) -> impl Outcome<T> + use<T, W>
    where
        T: Send + 'static,
        W: Fn(&Tx) -> Result<T, StoreError> + Send + 'static,
    {
        self.submit(None, Access::Write(durability), work)
    }

    /// For `work` that writes nothing. Each of its statements may see later commits than the one before.
    pub fn read<T, W>(&self, work: W) -> impl Outcome<T> + use<T, W>
    where
        T: Send + 'static,
        W: Fn(&Tx) -> Result<T, StoreError> + Send + 'static,
    {
        self.submit(None, Access::Read, work)
    }

    pub fn new_lane(&self) -> Lane {
        match &self.backend {
            Backend::Sqlite(_) => Lane(0),
            Backend::Postgres(postgres) => postgres.pool.new_lane(),
        }
    }

    /// Without a `durability`, `work` only reads.
    pub fn in_lane<T, W>(&self, lane: Lane, durability: Option<Durability>, work: W) -> impl Outcome<T> + use<T, W>
    where
        T: Send + 'static,
        W: Fn(&Tx) -> Result<T, StoreError> + Send + 'static,
    {
        self.submit(Some(lane), durability.map_or(Access::Read, Access::Write), work)
    }

    /// A number that changes when another process commits, where processes cannot tell each other.
    pub async fn foreign_commits(&self) -> Result<Option<i64>, StoreError> {
        match &self.backend {
            Backend::Sqlite(_) => self.read(|tx| tx.one("PRAGMA data_version", &[], |row| row.get(0))).await,
            Backend::Postgres(_) => Ok(None),
        }
    }

    fn submit<T, W>(&self, lane: Option<Lane>, access: Access, work: W) -> impl Outcome<T> + use<T, W>
    where
        T: Send + 'static,
        W: Fn(&Tx) -> Result<T, StoreError> + Send + 'static,
    {
        let (job, outcome) = job::new(access, self.wakes.clone(), work);
        match &self.backend {
            Backend::Sqlite(writer) => writer.submit(job),
            Backend::Postgres(postgres) => postgres.pool.submit(lane, job),
        }
        outcome
    }
}

/// The result of a transaction that has been queued.
pub(crate) trait Outcome<T>: Future<Output = Result<T, StoreError>> + Send {}

impl<T, F: Future<Output = Result<T, StoreError>> + Send> Outcome<T> for F {}
