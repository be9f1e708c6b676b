//! Group commit: one thread runs all waiting transactions inside one, so that they share a sync.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{Durability, Tx};
use crate::StoreError;

const LARGEST_GROUP: usize = 256;

pub(crate) struct Database {
    folder: PathBuf,
    jobs: mpsc::Sender<Box<dyn Job>>,
}

impl Database {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let connection = super::open::open(folder)?;
        let (jobs, queue) = mpsc::channel();
        let writer = Writer { connection, folder: folder.to_owned(), durability: Durability::Synced };
        let thread = std::thread::Builder::new().name("pier-store".into()).spawn(move || writer.serve(&queue));
        thread.map_err(|error| StoreError::io(folder, error))?;
        Ok(Self { folder: folder.to_owned(), jobs })
    }

    /// Runs `work` atomically and yields its result once that is committed.
    ///
    /// Transactions run in the order of these calls, whether or not their futures are polled.
    pub fn transact<T, W>(&self, durability: Durability, work: W) -> impl Future<Output = Result<T, StoreError>> + Send
    where
        T: Send + 'static,
        W: FnOnce(&Tx) -> Result<T, StoreError> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        // A job that cannot be sent is dropped, and so is its `reply`.
        let _ = self.jobs.send(Box::new(Transaction { durability, work: Some(work), result: None, reply }));
        async move { result.await.unwrap_or_else(|_| Err(StoreError::io(&self.folder, "the writer has stopped"))) }
    }
}

trait Job: Send {
    fn durability(&self) -> Durability;
    fn run(&mut self, tx: &Tx) -> Result<(), StoreError>;
    fn answer(self: Box<Self>, commit: Result<(), StoreError>);
}

struct Transaction<T, W> {
    durability: Durability,
    work: Option<W>,
    result: Option<Result<T, StoreError>>,
    reply: oneshot::Sender<Result<T, StoreError>>,
}

impl<T: Send, W: FnOnce(&Tx) -> Result<T, StoreError> + Send> Job for Transaction<T, W> {
    fn durability(&self) -> Durability {
        self.durability
    }

    fn run(&mut self, tx: &Tx) -> Result<(), StoreError> {
        self.result = self.work.take().map(|work| work(tx));
        match &self.result {
            Some(Err(error)) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    fn answer(self: Box<Self>, commit: Result<(), StoreError>) {
        if let Some(result) = commit.err().map(Err).or(self.result) {
            // The caller may have stopped waiting.
            let _ = self.reply.send(result);
        }
    }
}

struct Writer {
    connection: Connection,
    folder: PathBuf,
    /// What the connection is set to.
    durability: Durability,
}

impl Writer {
    fn serve(mut self, queue: &mpsc::Receiver<Box<dyn Job>>) {
        while let Ok(first) = queue.recv() {
            let mut group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).take(LARGEST_GROUP).collect();
            let commit = self.commit(&mut group);
            if !self.connection.is_autocommit() {
                // The group is told of the failure that led here.
                let _ = self.connection.execute_batch("ROLLBACK");
            }
            group.into_iter().for_each(|job| job.answer(commit.clone()));
        }
    }

    fn commit(&mut self, group: &mut [Box<dyn Job>]) -> Result<(), StoreError> {
        let tx = Tx { connection: &self.connection, folder: &self.folder };
        let durability = group.iter().map(|job| job.durability()).max().unwrap_or(self.durability);
        if durability != self.durability {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            let set = self.connection.pragma_update(None, "synchronous", level);
            set.map_err(|error| StoreError::sqlite(&self.folder, error))?;
            self.durability = durability;
        }

        tx.execute("BEGIN IMMEDIATE", &[])?;
        if let [only] = group {
            only.run(&tx)?;
        } else {
            for job in group {
                run_apart(&tx, job.as_mut())?;
            }
        }
        tx.execute("COMMIT", &[]).map(drop)
    }
}

/// Undoes a failed job alone, unless SQLite has already undone the whole group.
fn run_apart(tx: &Tx, job: &mut dyn Job) -> Result<(), StoreError> {
    tx.execute("SAVEPOINT job", &[])?;
    if let Err(error) = job.run(tx) {
        tx.execute("ROLLBACK TO job", &[]).map_err(|_| error)?;
    }
    tx.execute("RELEASE job", &[]).map(drop)
}
