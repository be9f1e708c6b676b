//! The host's end of the protocol: it pairs replies with requests, and passes a guest's requests to their threads.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;

use super::backlog::{Backlog, Charge};
use super::frame::{Incoming, Outgoing};
use super::log::Log;
use super::services::Services;
use super::{Call, CallError, Reporter, Request, Response, Step};
use crate::ExtensionOptions;

/// How long a guest may take to answer a ping.
const PATIENCE: Duration = Duration::from_secs(2);

/// A frame on its way to the guest.
pub(super) type Queued = (Vec<u8>, Option<Charge>);
/// A step of a call on its way to the caller.
pub(super) type Delivery = (Result<Step, CallError>, Option<Charge>);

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
    pub(super) log: Log,
    /// Answers a [`Caller`](super::Caller)'s own requests.
    pub(super) caller: Option<Arc<dyn Responder>>,
    outbox: UnboundedSender<Queued>,
    backlog: Backlog,
    services: Services,
    called: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: u64,
    calls: HashMap<u64, UnboundedSender<Delivery>>,
    threads: HashMap<u64, Arc<dyn Responder>>,
    /// The guest's requests that are being worked on, each with its thread.
    tasks: HashMap<u64, (Option<u64>, AbortHandle)>,
    /// The latest ping on which the process's life depends.
    check: Option<u64>,
    /// What became of the process.
    fate: Option<String>,
}

impl Connection {
    pub(super) fn new(outbox: UnboundedSender<Queued>, options: &Arc<ExtensionOptions>) -> Self {
        Self {
            runtime: Handle::current(),
            ended: CancellationToken::new(),
            log: Log::new(options.secrets.clone(), options.trust.is_confined()),
            caller: None,
            outbox,
            backlog: Backlog::new(),
            services: Services::new(options.clone()),
            called: Notify::new(),
            state: Mutex::default(),
        }
    }

    pub(super) fn of_caller(
        outbox: UnboundedSender<Queued>,
        options: &Arc<ExtensionOptions>,
        responder: Arc<dyn Responder>,
    ) -> Self {
        Self { caller: Some(responder), backlog: Backlog::unbounded(), ..Self::new(outbox, options) }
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
        self.called.notify_waiters();
        let call = Call { id, connection: self.clone(), steps };
        self.send(&Outgoing::Request { id: Some(id), thread, method, value })?;
        Ok(call)
    }

    pub(super) fn send(&self, frame: &Outgoing<'_, impl Serialize>) -> Result<(), CallError> {
        let bytes = frame.encode()?;
        let is_asked_for = !matches!(frame, Outgoing::Request { .. } | Outgoing::Cancel { .. });
        let charge = if is_asked_for { self.charge(bytes.len()) } else { None };
        self.outbox.send((bytes, charge)).map_err(|_| self.gone())
    }

    /// Ends a guest that has no room left. Call it with the state unlocked.
    fn charge(&self, bytes: usize) -> Option<Charge> {
        let charge = self.backlog.charge(bytes);
        if charge.is_none() {
            self.end("flooded the host and was killed".into());
        }
        charge
    }

    /// Whether something with a deadline of its own may be holding up this ping: an earlier call, or the check after one.
    pub(super) fn has_excuse_for(&self, ping: u64) -> bool {
        let state = self.state.lock();
        state.calls.keys().any(|other| *other < ping || Some(*other) == state.check)
    }

    /// Returns at once while a call or a ping is unanswered.
    pub(super) async fn until_called(&self) {
        let called = self.called.notified();
        if self.state.lock().calls.is_empty() {
            called.await;
        }
    }

    /// Whether the call was still unanswered.
    pub(super) fn forget(&self, id: u64) -> bool {
        self.state.lock().calls.remove(&id).is_some()
    }

    /// Ends a guest that does not get back to its event loop.
    pub(super) async fn check_alive(self: Arc<Self>) {
        if self.caller.is_some() {
            return;
        }
        let Ok(mut ping) = self.request(None, "ping", ()) else { return };
        self.state.lock().check = Some(ping.id);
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
                "log" => self.log.print(&text()),
                "problem" | "serviceProblem" | "serviceLog" if !self.log.admits(frame.value.size()) => {}
                "failed" => self.end(format!("failed: {}", text())),
                _ => self.answer(method, &frame),
            };
        }
        let charge = frame.progress.and_then(|_| self.charge(frame.value.size()));
        let mut state = self.state.lock();
        if let Some(cancelled) = frame.cancel {
            state.abort_tasks(|id, _| id == cancelled);
        } else if let Some(call) = frame.progress.and_then(|id| state.calls.get(&id)) {
            call.send((Ok(Step::Progress(frame.value)), charge)).ok();
        } else if let Some(call) = frame.reply.and_then(|id| state.calls.remove(&id)) {
            let result = frame.error.map_or(Ok(Step::Done(frame.value)), |error| Err(CallError::Thrown(error)));
            call.send((result, None)).ok();
        }
    }

    fn answer(self: &Arc<Self>, method: &str, frame: &Incoming) {
        let responder =
            frame.thread.map_or_else(|| self.caller.clone(), |thread| self.state.lock().threads.get(&thread).cloned());
        let request =
            Request { method, value: &frame.value, progress: Reporter { connection: self.clone(), id: frame.id } };
        let response = self.services.respond(&request).transpose().unwrap_or_else(|| {
            responder.clone().map_or(Err("The extension's thread has closed".into()), |to| to.respond(request))
        });
        match (frame.id, response) {
            (Some(id), Ok(Response::Now(value))) => self.reply(id, Ok(value)),
            (Some(id), Err(error)) => self.reply(id, Err(error)),
            (Some(id), Ok(Response::Later(work))) => {
                let Some(charge) = self.charge(frame.value.size()) else { return };
                let (connection, mut state) = (self.clone(), self.state.lock());
                let task = self.runtime.spawn(async move {
                    let result = work.await;
                    drop(charge);
                    connection.state.lock().tasks.remove(&id);
                    connection.reply(id, result);
                });
                if let Some((_, same_id)) = state.tasks.insert(id, (frame.thread, task.abort_handle())) {
                    same_id.abort();
                }
            }
            (None, Err(error)) if self.log.admits(error.len()) => {
                responder.iter().for_each(|responder| responder.refused(method, error.clone()))
            }
            (None, _) => {}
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
