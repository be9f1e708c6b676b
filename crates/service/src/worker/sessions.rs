//! Sessions that stay open between a thread's runs, so that its extensions keep their state and its history is not
//! read again.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_core::{ContextFile, Session};
use pier_store::Topic;
use tokio::sync::{Notify, oneshot};

use super::outfit::Outfit;
use super::relay::Relay;
use crate::Service;

pub(super) struct OpenSession {
    pub session: Session,
    pub relay: Arc<Relay>,
    pub outfit: Outfit,
    pub takes_questions: bool,
    pub instructions: Vec<ContextFile>,
}

impl OpenSession {
    /// Whether the owner's instructions are still those that it was opened with.
    pub fn has_instructions_of(&self, service: &Service) -> bool {
        let workspace = &self.outfit.workspace;
        !workspace.is_default()
            || service.owner.instructions(&workspace.folder).is_ok_and(|now| now == self.instructions)
    }
}

#[derive(Default)]
pub(super) struct Sessions {
    /// The longest unused comes first.
    idle: Mutex<VecDeque<Idle>>,
    /// The ids of the threads that a job has in hand.
    busy: Mutex<HashSet<String>>,
    released: Notify,
}

struct Idle {
    thread: String,
    open: OpenSession,
    /// Dropping it dismisses the task that would close the session.
    _keeper: oneshot::Sender<()>,
}

/// A job's hold on its thread. The next run may be claimed before the last has put the session back.
pub(super) struct Turn<'a> {
    sessions: &'a Sessions,
    thread: String,
}

impl Sessions {
    pub async fn turn(&self, thread: &str) -> Turn<'_> {
        loop {
            let released = self.released.notified();
            if self.busy.lock().insert(thread.to_owned()) {
                return Turn { sessions: self, thread: thread.to_owned() };
            }
            released.await;
        }
    }

    pub fn idle_count(&self) -> usize {
        self.idle.lock().len()
    }

    pub fn take_all(&self) -> Vec<OpenSession> {
        self.idle.lock().drain(..).map(|idle| idle.open).collect()
    }

    fn take(&self, thread: &str) -> Option<OpenSession> {
        let mut idle = self.idle.lock();
        let at = idle.iter().rposition(|idle| idle.thread == thread)?;
        idle.remove(at).map(|idle| idle.open)
    }
}

impl Turn<'_> {
    pub fn take(&self) -> Option<OpenSession> {
        self.sessions.take(&self.thread)
    }

    /// Returns the session that had to make room, for the caller to close.
    pub fn keep(self, service: &Service, open: OpenSession) -> Option<OpenSession> {
        let (keeper, dismissed) = oneshot::channel();
        let (outfit, options) = (open.outfit.clone(), &service.worker.options);
        let mut idle = self.sessions.idle.lock();
        idle.push_back(Idle { thread: self.thread.clone(), open, _keeper: keeper });
        let evicted = if idle.len() > options.most_open_threads { idle.pop_front() } else { None };
        drop(idle);

        let (service, thread, longest) = (service.clone(), self.thread.clone(), options.longest_idle);
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = dismissed => return,
                () = until_stale(&service, &outfit, longest) => {}
            }
            if let Some(open) = service.worker.sessions.take(&thread) {
                service.worker.close(open);
            }
        });
        evicted.map(|idle| idle.open)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.sessions.busy.lock().remove(&self.thread);
        self.sessions.released.notify_waiters();
    }
}

/// Ends after `longest`, or once the workspace is gone or would give a new session something else.
async fn until_stale(service: &Service, outfit: &Outfit, longest: Duration) {
    let mut changes = service.store.subscribe(Topic::Workspace(outfit.workspace.id.clone()));
    let outdated = async {
        loop {
            changes.changed().await;
            if !Box::pin(outfit.is_current(service)).await {
                return;
            }
        }
    };
    tokio::time::timeout(longest, outdated).await.ok();
}
