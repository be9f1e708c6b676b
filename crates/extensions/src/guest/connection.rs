//! The host's end of the protocol: it pairs replies with requests, and passes a guest's requests to their threads.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_config::Secrets;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::frame::{Incoming, Outgoing};
use super::{Call, CallError, Reporter, Request, Response, Step};

/// How long a guest may take to answer a ping.
const PATIENCE: Duration = Duration::from_secs(2);

/// Answers what a guest asks about one thread. It must not wait, since the guest may be blocked meanwhile.
pub trait Responder: Send + Sync {
    fn respond(self: Arc<Self>, request: Request<'_>) -> Result<Response, String>;

    /// A notification could not be taken, and the guest does not hear of that.
    fn refused(&self, method: &str, error: String);
}

pub struct Connection {
    pub(super) runtime: Handle,
    /// Fires when the process must go.
    pub(super) ended: CancellationToken,
    outbox: UnboundedSender<Vec<u8>>,
    secrets: Secrets,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    calls: HashMap<u64, UnboundedSender<Result<Step, CallError>>>,
    threads: HashMap<u64, Arc<dyn Responder>>,
    /// The guest's requests that are being worked on, each with its thread.
    tasks: HashMap<u64, (Option<u64>, AbortHandle)>,
    /// What became of the process.
    fate: Option<String>,
}

impl Connection {
    pub(super) fn new(outbox: UnboundedSender<Vec<u8>>, secrets: Secrets) -> Self {
        Self { runtime: Handle::current(), ended: CancellationToken::new(), outbox, secrets, state: Mutex::default() }
    }

    pub fn is_alive(&self) -> bool {
        self.state.lock().fate.is_none()
    }

    /// Returns the number by which frames name the thread.
    pub fn open_thread(&self, info: impl Serialize, responder: Arc<dyn Responder>) -> Result<u64, CallError> {
        let thread = self.state.lock().next_id();
        self.notify(thread, "open", info)?;
        self.state.lock().threads.insert(thread, responder);
        Ok(thread)
    }

    pub fn close_thread(&self, thread: u64) {
        let responder = self.state.lock().threads.remove(&thread);
        self.state.lock().abort_tasks(|_, of| of == Some(thread));
        if responder.is_some() {
            self.notify(thread, "close", ()).ok();
        }
    }

    pub fn notify(&self, thread: u64, method: &str, value: impl Serialize) -> Result<(), CallError> {
        self.send(&Outgoing::Request { id: None, thread: Some(thread), method, value })
    }

    pub fn request(
        self: &Arc<Self>,
        thread: Option<u64>,
        method: &str,
        value: impl Serialize,
    ) -> Result<Call, CallError> {
        let (sender, steps) = mpsc::unbounded_channel();
        let mut state = self.state.lock();
        if let Some(fate) = &state.fate {
            return Err(CallError::Gone(fate.clone()));
        }
        let id = state.next_id();
        state.calls.insert(id, sender);
        drop(state);
        let call = Call { id, connection: self.clone(), steps };
        self.send(&Outgoing::Request { id: Some(id), thread, method, value })?;
        Ok(call)
    }

    pub(super) fn send(&self, frame: &Outgoing<'_, impl Serialize>) -> Result<(), CallError> {
        self.outbox.send(frame.encode()?).map_err(|_| self.gone())
    }

    /// Whether the call was still unanswered.
    pub(super) fn forget(&self, id: u64) -> bool {
        self.state.lock().calls.remove(&id).is_some()
    }

    /// Ends a guest that does not get back to its event loop.
    pub(super) async fn check_alive(self: Arc<Self>) {
        let Ok(mut ping) = self.request(None, "ping", ()) else { return };
        if tokio::time::timeout(PATIENCE, ping.next()).await.is_err() {
            self.end("stopped answering and was killed".into());
        }
        self.forget(ping.id);
    }

    /// Fails every call, now and later. The first fate stands.
    pub(super) fn end(&self, fate: String) {
        let mut state = self.state.lock();
        state.fate.get_or_insert(fate);
        state.calls.clear();
        state.abort_tasks(|_, _| true);
        self.ended.cancel();
    }

    pub(super) fn gone(&self) -> CallError {
        CallError::Gone(self.state.lock().fate.clone().unwrap_or_else(|| "was stopped".into()))
    }

    pub(super) fn receive(self: &Arc<Self>, frame: Incoming) {
        if let Some(method) = &frame.method {
            let text = || frame.value.parse::<String>().unwrap_or_default();
            return match method.as_str() {
                "log" => _ = writeln!(std::io::stderr(), "{}", self.secrets.redact(&text())),
                "failed" => self.end(format!("failed: {}", text())),
                _ => self.answer(method, &frame),
            };
        }
        let mut state = self.state.lock();
        if let Some(cancelled) = frame.cancel {
            state.abort_tasks(|id, _| id == cancelled);
        } else if let Some(call) = frame.progress.and_then(|id| state.calls.get(&id)) {
            call.send(Ok(Step::Progress(frame.value))).ok();
        } else if let Some(call) = frame.reply.and_then(|id| state.calls.remove(&id)) {
            call.send(frame.error.map_or(Ok(Step::Done(frame.value)), |error| Err(CallError::Thrown(error)))).ok();
        }
    }

    fn answer(self: &Arc<Self>, method: &str, frame: &Incoming) {
        let responder = frame.thread.and_then(|thread| self.state.lock().threads.get(&thread).cloned());
        let request =
            Request { method, value: &frame.value, progress: Reporter { connection: self.clone(), id: frame.id } };
        let response =
            responder.clone().map_or(Err("The extension's thread has closed".into()), |to| to.respond(request));
        match (frame.id, response) {
            (Some(id), Ok(Response::Now(value))) => self.reply(id, Ok(value)),
            (Some(id), Err(error)) => self.reply(id, Err(error)),
            (Some(id), Ok(Response::Later(work))) => {
                let (connection, mut state) = (self.clone(), self.state.lock());
                let task = self.runtime.spawn(async move {
                    let result = work.await;
                    connection.state.lock().tasks.remove(&id);
                    connection.reply(id, result);
                });
                if let Some((_, same_id)) = state.tasks.insert(id, (frame.thread, task.abort_handle())) {
                    same_id.abort();
                }
            }
            (None, Err(error)) => responder.iter().for_each(|responder| responder.refused(method, error.clone())),
            (None, Ok(_)) => {}
        }
    }

    fn reply(&self, reply: u64, result: Result<Box<serde_json::value::RawValue>, String>) {
        let send = |value| self.send(&Outgoing::Reply { reply, value }).map_err(|error| error.about("The extension"));
        if let Err(error) = result.and_then(send) {
            self.send(&Outgoing::Failure { reply, error }).ok();
        }
    }
}

impl State {
    fn abort_tasks(&mut self, chosen: impl Fn(u64, Option<u64>) -> bool) {
        self.tasks.extract_if(|id, (thread, _)| chosen(*id, *thread)).for_each(|(_, (_, task))| task.abort());
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}
