//! A few connections, each with a queue of its own, so that a lease's commits keep their order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;

use super::driver::Connection;
use super::failure::Failure;
use super::server::Server;
use crate::StoreError;
use crate::database::Lane;
use crate::database::job::Job;

const CONNECTIONS: usize = 6;
/// How long a transaction waits for the server to come back. A restart within this time fails none.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE_MS: u64 = 500;

pub(in crate::database) struct Pool {
    queues: Vec<Queue>,
    lanes_given: AtomicUsize,
}

struct Queue {
    jobs: mpsc::Sender<(Box<dyn Job>, Instant)>,
    length: Arc<AtomicUsize>,
}

impl Pool {
    /// Connections are made when they are first needed.
    pub(super) fn start(server: &Arc<Server>) -> Result<Self, StoreError> {
        let queues = (0..CONNECTIONS).map(|_| Queue::start(server.clone())).collect::<Result<_, _>>()?;
        Ok(Self { queues, lanes_given: AtomicUsize::new(0) })
    }

    pub fn new_lane(&self) -> Lane {
        Lane(self.lanes_given.fetch_add(1, Ordering::Relaxed) % CONNECTIONS)
    }

    pub fn submit(&self, lane: Option<Lane>, job: Box<dyn Job>) {
        let shortest = || self.queues.iter().min_by_key(|queue| queue.length.load(Ordering::Relaxed));
        if let Some(queue) = lane.map_or_else(shortest, |lane| self.queues.get(lane.0)) {
            queue.length.fetch_add(1, Ordering::Relaxed);
            // A job that cannot be sent is dropped, which its caller notices.
            let _ = queue.jobs.send((job, Instant::now() + PATIENCE));
        }
    }
}

impl Queue {
    fn start(server: Arc<Server>) -> Result<Self, StoreError> {
        let (jobs, waiting) = mpsc::channel::<(Box<dyn Job>, _)>();
        let queue = Self { jobs, length: Arc::default() };
        let length = queue.length.clone();
        super::spawn("pier-store", move |runtime| {
            let mut runner = Runner { runtime, server: &server, connection: None, outage: None };
            for (mut job, deadline) in waiting {
                let commit = runner.see_through(job.as_mut(), deadline);
                length.fetch_sub(1, Ordering::Relaxed);
                job.answer(commit);
            }
        })?;
        Ok(queue)
    }
}

struct Runner<'a> {
    runtime: &'a Runtime,
    server: &'a Server,
    connection: Option<Connection<'a>>,
    /// Why the last try did not reach the server.
    outage: Option<String>,
}

impl Runner<'_> {
    fn see_through(&mut self, job: &mut dyn Job, deadline: Instant) -> Result<(), StoreError> {
        // Jobs that have waited out an outage in the queue do not each wait for a connection too.
        if let Some(cause) = self.outage.as_ref().filter(|_| Instant::now() >= deadline) {
            return Err(StoreError::Unavailable(cause.clone()));
        }
        let mut pause_ms = 0;
        loop {
            match self.try_once(job) {
                Err(Failure::Conflict(_) | Failure::Lost(_)) if pause_ms == 0 || Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(pause_ms / 2..=pause_ms)));
                    pause_ms = (pause_ms * 2).clamp(10, LONGEST_PAUSE_MS);
                }
                result => return Ok(result?),
            }
        }
    }

    fn try_once(&mut self, job: &mut dyn Job) -> Result<(), Failure> {
        let connect =
            || self.runtime.block_on(self.server.connect(|_| ())).map(|client| Connection::new(self.runtime, client));
        let result = self
            .connection
            .take()
            .map_or_else(connect, Ok)
            .and_then(|connection| self.connection.insert(connection).transact(job));
        self.outage = match &result {
            Err(Failure::Lost(cause) | Failure::Final(StoreError::CommitUnknown(cause))) => {
                self.connection = None;
                Some(cause.clone())
            }
            _ => None,
        };
        result
    }
}
