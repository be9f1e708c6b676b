use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pier_core::ThreadInfo;
use pier_model::Message;
use serde::Serialize;
use serde_json::json;

use super::{ThreadState, read_only};
use crate::ExtensionOptions;
use crate::files::ExtensionFile;
use crate::guest::{Call, CallError, Guest};
use crate::history::{self, Piece};

const LOAD_LIMIT: Duration = Duration::from_secs(60);

/// One thread in one guest. Dropping it closes the thread there.
pub struct Seat {
    pub state: Arc<ThreadState>,
    pub hook_history: Mirror,
    pub provider_history: Mirror,
    guest: Arc<Guest>,
    thread: u64,
    is_given_up: AtomicBool,
}

/// The list of messages that the guest was last sent.
#[derive(Default)]
pub struct Mirror(Mutex<Vec<Arc<Message>>>);

impl Mirror {
    /// Has `send` send the way from that list to `messages`.
    pub fn update(
        &self,
        messages: Vec<Arc<Message>>,
        send: impl FnOnce(Vec<Piece>) -> Result<Call, CallError>,
    ) -> Result<Call, CallError> {
        let mut known = self.0.lock();
        let call = send(history::delta(&known, &messages))?;
        *known = messages;
        Ok(call)
    }
}

impl Seat {
    pub fn open(guest: Arc<Guest>, state: ThreadState) -> Result<Self, CallError> {
        let state = Arc::new(state);
        let ThreadInfo { name, cwd, mode, flags, .. } = state.host.thread();
        let is_read_only = state.trust.is_read_only();
        let info = json!({
            "name": name,
            "cwd": cwd.to_string_lossy(),
            "mode": mode,
            "flags": flags,
            "readOnly": is_read_only,
            "allowedEvents": is_read_only.then_some(read_only::EVENTS),
            "lastToolWins": state.last_tool_wins,
        });
        let thread = guest.connection.open_thread(info, state.clone())?;
        let (hook_history, provider_history, is_given_up) = Default::default();
        Ok(Self { state, guest, thread, hook_history, provider_history, is_given_up })
    }

    /// Runs an extension's factory. It may not register the `reserved` tool names. True for a service plugin.
    pub async fn load(
        &self,
        file: &ExtensionFile,
        reserved: &[String],
        options: &ExtensionOptions,
    ) -> Result<bool, CallError> {
        self.state.is_loading.store(true, Ordering::Relaxed);
        let ExtensionFile { path, source, package, skills, prompts, optional, .. } = file;
        let data_dir = options.services.data_dir.as_ref().filter(|_| !options.trust.is_confined());
        let value = json!({
            "file": path,
            "optional": optional,
            "reserved": reserved,
            "reservedForServices": optional.then_some(&options.services.reserved),
            "dataDir": data_dir.map(|folder| folder.to_string_lossy()),
            "source": source,
            "package": package,
            "skills": skills,
            "prompts": prompts,
        });
        let call = self.request("load", value);
        let loaded = call?.finish(LOAD_LIMIT).await;
        self.state.is_loading.store(false, Ordering::Relaxed);
        loaded
    }

    pub fn is_alive(&self) -> bool {
        self.guest.connection.is_alive() && !self.is_given_up.load(Ordering::Relaxed)
    }

    /// Has the thread move on, as if the guest had died.
    pub fn give_up(&self) {
        self.is_given_up.store(true, Ordering::Relaxed);
    }

    pub fn request(&self, method: &str, value: impl Serialize) -> Result<Call, CallError> {
        self.state.update_session_file();
        self.guest.connection.request(Some(self.thread), method, value)
    }

    /// Runs the handlers of an event, which has the `fields` beside its type.
    pub fn fire(&self, event: &str, fields: impl Serialize) -> Result<Call, CallError> {
        #[derive(Serialize)]
        struct Typed<'a, T> {
            r#type: &'a str,
            #[serde(flatten)]
            fields: T,
        }
        self.request("event", Typed { r#type: event, fields })
    }

    pub fn notify(&self, method: &str, value: impl Serialize) {
        self.guest.connection.notify(self.thread, method, value).ok();
    }

    pub fn close(&self) {
        self.guest.connection.close_thread(self.thread);
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.close();
    }
}
