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
/// Once a process has committed so many groups, its log may grow to so many pages. That saves checkpoints, but a
/// commit that lengthens the file costs more, which only a process that lives on earns back.
const LOG_PAGES: [(u64, u32); 2] = [(100, 1000), (10_000, 4000)];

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
        let mut is_busy = false;
        for (groups, first) in (0..).zip(queue) {
            if let Some((_, pages)) = LOG_PAGES.iter().find(|(after, _)| *after == groups) {
                // The short log is only slower.
                let _ = super::open::limit_log(&self.sqlite.connection, *pages);
            }
            if is_busy {
                std::thread::sleep(GATHERING);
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
