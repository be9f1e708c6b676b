//! Group commit: one thread runs all waiting transactions inside one, so that they share a sync.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::driver::Sqlite;
use crate::database::job::{Access, Job};
use crate::database::tx::Driver;
use crate::{Durability, StoreError};

const LARGEST_GROUP: usize = 256;
/// After a group of this size, the next waits for more members. They share its pages as well as its sync.
const BUSY_GROUP: usize = 4;
const GATHERING: Duration = Duration::from_millis(3);
/// After this many busy groups the log may grow, so that pages which every run changes are copied out of it less often.
const MANY_GROUPS: u64 = 1000;
const LONGER_LOG: &str = "PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;";

pub(in crate::database) struct Writer {
    jobs: mpsc::Sender<Box<dyn Job>>,
}

impl Writer {
    pub fn start(folder: Option<&Path>) -> Result<Self, StoreError> {
        let connection = folder.map_or_else(super::open::in_memory, super::open::open)?;
        let folder = folder.unwrap_or(Path::new(":memory:"));
        let sqlite = Sqlite { connection, folder: folder.to_owned() };
        let (jobs, queue) = mpsc::channel();
        let committer = Committer { sqlite, durability: Durability::Synced };
        let thread = std::thread::Builder::new().name("pier-store".into()).spawn(move || committer.serve(&queue));
        thread.map_err(|error| StoreError::io(folder, error))?;
        Ok(Self { jobs })
    }

    pub fn submit(&self, job: Box<dyn Job>) {
        // A job that cannot be sent is dropped, which its caller notices.
        let _ = self.jobs.send(job);
    }
}

struct Committer {
    sqlite: Sqlite,
    /// What the connection is set to.
    durability: Durability,
}

impl Committer {
    fn serve(mut self, queue: &mpsc::Receiver<Box<dyn Job>>) {
        let (mut is_busy, mut busy_groups) = (false, 0);
        for first in queue {
            if is_busy {
                std::thread::sleep(GATHERING);
                busy_groups += 1;
                if busy_groups == MANY_GROUPS {
                    // The short log is only slower.
                    let _ = self.sqlite.connection.execute_batch(LONGER_LOG);
                }
            }
            let mut group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).take(LARGEST_GROUP).collect();
            is_busy = group.len() >= BUSY_GROUP;
            let commit = self.commit(&mut group);
            if !self.sqlite.connection.is_autocommit() {
                // The group is told of the failure that led here.
                let _ = self.sqlite.execute("ROLLBACK", &[]);
            }
            group.into_iter().for_each(|job| job.answer(commit.clone()));
        }
    }

    fn commit(&mut self, group: &mut [Box<dyn Job>]) -> Result<(), StoreError> {
        let sqlite = &self.sqlite;
        let begin = match group.iter().map(|job| job.access()).max() {
            Some(Access::Write(durability)) => {
                if durability != self.durability {
                    let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
                    sqlite
                        .connection
                        .pragma_update(None, "synchronous", level)
                        .map_err(|error| sqlite.failed(error))?;
                    self.durability = durability;
                }
                "BEGIN IMMEDIATE"
            }
            _ => "BEGIN",
        };
        sqlite.execute(begin, &[])?;
        // A savepoint copies each page that its job changes, so a group has them only once a job has failed.
        if let Err(error) = group.iter_mut().try_for_each(|job| job.run(sqlite)) {
            if group.len() == 1 || sqlite.connection.is_autocommit() {
                return Err(error);
            }
            sqlite.execute("ROLLBACK", &[])?;
            sqlite.execute(begin, &[])?;
            group.iter_mut().try_for_each(|job| run_apart(sqlite, job.as_mut()))?;
        }
        sqlite.execute("COMMIT", &[]).map(drop)
    }
}

/// Undoes a failed job alone, unless SQLite has already undone the whole group.
fn run_apart(sqlite: &Sqlite, job: &mut dyn Job) -> Result<(), StoreError> {
    sqlite.execute("SAVEPOINT job", &[])?;
    if let Err(error) = job.run(sqlite) {
        sqlite.execute("ROLLBACK TO job", &[]).map_err(|_| error)?;
    }
    sqlite.execute("RELEASE job", &[]).map(drop)
}
