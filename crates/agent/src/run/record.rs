//! Where a run's entries are kept: with its thread, or in a durable agent's folder.

use std::sync::Arc;

use pier_core::{Entry, Fault, Session};
use pier_store::{DEFAULT_WORKSPACE, Store};

use super::Plan;
use crate::{Error, Thread};

const PAGE: u32 = 1_000;

pub(super) struct Record {
    store: Store,
    /// The thread's name in the store.
    pub name: String,
    /// What the run starts from, unless the store has it.
    recalled: Vec<Arc<Entry>>,
    is_durable: bool,
}

impl Record {
    pub fn new(Plan { agent, thread, request_id, label, .. }: &Plan) -> Result<Self, Error> {
        let (store, is_durable) = (agent.0.engine.store.clone(), agent.0.durable.is_some());
        let new_name = || label.clone().unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        let (name, recalled) = match thread {
            _ if request_id.is_some() && !is_durable => {
                return Err(Error::invalid("a request id needs a durable agent: any other forgets its runs"));
            }
            Some(thread) if is_durable && !thread.is_empty() => {
                return Err(Error::invalid(format!(
                    "the thread {:?} holds its own history, which a durable agent cannot continue",
                    thread.id()
                )));
            }
            Some(thread) if is_durable => (thread.id().to_owned(), Vec::new()),
            Some(thread) => (new_name(), thread.history()),
            None => (new_name(), Vec::new()),
        };
        Ok(Self { store, name, recalled, is_durable })
    }

    pub async fn has_admitted(&self, request_id: Option<&str>) -> Result<bool, Error> {
        let Some(id) = request_id else { return Ok(false) };
        Ok(self.store.knows_request(DEFAULT_WORKSPACE, id).await?)
    }

    pub fn recall(&self, session: &Session) {
        if !self.is_durable {
            session.recall(self.recalled.iter().cloned());
        }
    }

    /// What the run added. A store in memory then forgets the run.
    pub async fn take_entries(&self, run_id: &str) -> Result<Vec<Arc<Entry>>, Fault> {
        let bodies = match self.is_durable {
            true => self.stored_entries(run_id).await?,
            false => self.store.take_thread(DEFAULT_WORKSPACE, &self.name).await?,
        };
        bodies.iter().map(|body| serde_json::from_str(body).map_err(Fault::corrupt)).collect()
    }

    /// For a run that succeeded.
    pub fn extend(self, thread: Option<&Thread>, entries: Vec<Arc<Entry>>) {
        if let Some(thread) = thread.filter(|_| !self.is_durable) {
            thread.set_history([self.recalled, entries].concat());
        }
    }

    async fn stored_entries(&self, run_id: &str) -> Result<Vec<String>, Fault> {
        let (mut bodies, mut from) = (Vec::new(), 0);
        loop {
            let page = self.store.run_entries(DEFAULT_WORKSPACE, run_id, from, PAGE).await?;
            let Some(last) = page.last() else { return Ok(bodies) };
            from = last.seq + 1;
            bodies.extend(page.into_iter().map(|entry| entry.body));
        }
    }
}
