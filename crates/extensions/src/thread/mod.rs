//! A thread's extensions, which outlast any one guest.

mod calls;
mod clock;
mod lifecycle;
mod lull;
pub mod read_only;
mod registry;
mod requests;
mod seat;
mod session_file;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pier_core::{Fault, FaultCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use registry::Registry;
use seat::Seat;
pub use state::ThreadState;

use crate::files::ExtensionFile;
use crate::guest::{Call, CallError};
use crate::launcher::Launcher;

pub struct Thread {
    launcher: Arc<Launcher>,
    /// The extensions that loaded.
    files: Vec<ExtensionFile>,
    /// The tools of the plugins before this one, which an optional extension may not replace.
    reserved: Vec<String>,
    /// If its guest is gone, it still says what was registered, until another guest has loaded everything.
    seat: Mutex<Arc<Seat>>,
    moving: tokio::sync::Mutex<()>,
    started: AtomicBool,
    closed: AtomicBool,
    used: AtomicBool,
    /// Whether a hook has given the run's whole system prompt.
    pub prompt_is_forced: AtomicBool,
}

impl Thread {
    /// How long a tool or the handlers of one event may take.
    pub fn time_limit(&self) -> Duration {
        self.launcher.options.tool_timeout
    }

    pub fn has_services(&self) -> bool {
        self.launcher.has_services.load(Ordering::Relaxed)
    }

    pub fn is_read_only(&self) -> bool {
        self.launcher.options.trust.is_read_only()
    }

    /// Whether a hook's change may take effect. A `read-only` plugin's may not, and stops the run:
    /// a guard that was silently ignored would be worse.
    pub fn may_change(&self, event: &str, what: &str) -> bool {
        if self.is_read_only() {
            self.state().fail_hook(&self.handlers(event), event, &read_only::refusal(read_only::API_UNSUPPORTED, what));
        }
        !self.is_read_only()
    }

    pub fn state(&self) -> Arc<ThreadState> {
        self.seat.lock().state.clone()
    }

    pub fn registry<T>(&self, read: impl FnOnce(&Registry) -> T) -> T {
        read(&self.seat.lock().state.registry.lock())
    }

    pub fn handles(&self, event: &str) -> bool {
        self.registry(|registry| !registry.subscribers(event).is_empty())
    }

    /// Makes a request that has the time limit of a tool.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, value: impl Serialize) -> Result<T, CallError> {
        let seat = self.seat().await?;
        self.finish(&seat, seat.request(method, value)?).await
    }

    pub async fn finish<T: DeserializeOwned>(&self, seat: &Seat, call: Call) -> Result<T, CallError> {
        call.finish_by(seat.state.clock.after(self.time_limit()), self.time_limit()).await
    }

    pub async fn fire<T: DeserializeOwned>(&self, event: &str, fields: impl Serialize) -> Result<T, CallError> {
        let is_about_models = event.contains("provider") || matches!(event, "model_select" | "thinking_level_select");
        let seat = if is_about_models { self.seat_for_models().await? } else { self.seat().await? };
        self.finish(&seat, seat.fire(event, fields)?).await
    }

    /// Fires an event, and reports a failure in place of giving a result.
    pub async fn attempt<T: DeserializeOwned>(&self, event: &str, fields: impl Serialize) -> Option<T> {
        self.fire(event, fields).await.map_err(|error| self.report(event, &error)).ok()
    }

    /// The extensions that handle `event`. The host cannot tell which of them failed.
    pub fn handlers(&self, event: &str) -> String {
        self.registry(|registry| registry.subscribers(event).join(", "))
    }

    pub fn report(&self, event: &str, error: &CallError) {
        self.report_for(&self.handlers(event), event, &error.about("The handler"));
    }

    pub fn report_for(&self, extension: &str, activity: &str, error: &str) {
        self.state().report(extension, activity, error);
    }

    /// The error as a model or a user may read it.
    pub fn describe(&self, subject: &str, error: &CallError) -> String {
        self.launcher.options.secrets.redact(&self.state().with_names(&error.about(subject))).into_owned()
    }

    /// Ends the run, for a failure that it cannot safely go on after.
    pub fn fail(&self, subject: &str, error: &CallError) {
        if let Ok(control) = self.state().control() {
            control.fail(Fault::new(FaultCode::ExtensionHookFailed, self.describe(subject, error)));
        }
    }

    /// Lets the guest settle the signal that it gave out for the run, if it did.
    pub fn end_run(&self, aborted: bool) {
        let seat = self.seat.lock().clone();
        if seat.state.run_is_watched.swap(false, Ordering::Relaxed) {
            seat.notify("runEnded", aborted);
        }
    }
}
