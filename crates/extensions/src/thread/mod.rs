//! A thread's extensions, which outlast any one guest.

mod registry;
mod requests;
mod seat;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pier_core::{Host, PluginError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use registry::RegisteredProvider;
use registry::Registry;
use requests::ThreadState;
use seat::Seat;

use crate::files::ExtensionFile;
use crate::guest::CallError;
use crate::launcher::Launcher;

/// A user who quits does not wait longer than this for `session_shutdown`.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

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
}

impl Thread {
    pub async fn attach(launcher: Arc<Launcher>, host: Arc<dyn Host>) -> Result<Self, PluginError> {
        let reserved: Vec<_> = host.tools().iter().map(|spec| spec.tool.name.clone()).collect();
        let mut files = launcher.files.clone();
        let mut seat = open_seat(&launcher, &host)?;
        let mut next = 0;
        while let Some(file) = files.get(next) {
            match load(&launcher, &seat, file, &reserved).await {
                Ok(()) => next += 1,
                Err(error) if !file.optional => return Err(error),
                Err(error) => {
                    seat.state.report(&files.remove(next).path, "load", &error.0);
                    if !seat.is_alive() {
                        (seat, next) = (open_seat(&launcher, &host)?, 0);
                    }
                }
            }
        }
        let (seat, moving) = (Mutex::new(Arc::new(seat)), tokio::sync::Mutex::default());
        Ok(Self { launcher, files, reserved, seat, moving, started: false.into(), closed: false.into() })
    }

    /// How long a tool or the handlers of one event may take.
    pub fn time_limit(&self) -> Duration {
        self.launcher.options.tool_timeout
    }

    pub fn registry<T>(&self, read: impl FnOnce(&Registry) -> T) -> T {
        read(&self.seat.lock().state.registry.lock())
    }

    pub fn handles(&self, event: &str) -> bool {
        self.registry(|registry| !registry.subscribers(event).is_empty())
    }

    /// The thread's place in a living guest. After a guest's death, the factories and `session_start` run again.
    pub async fn seat(&self) -> Result<Arc<Seat>, CallError> {
        let _moving = self.moving.lock().await;
        let old = self.seat.lock().clone();
        if old.is_alive() || self.closed.load(Ordering::Relaxed) {
            return Ok(old);
        }
        let seat = Arc::new(self.reload(&old.state.host).await.map_err(|error| CallError::Restart(error.0))?);
        if self.started.load(Ordering::Relaxed) {
            self.fire_session_event(&seat, "session_start", "reload", self.time_limit()).await;
        }
        *self.seat.lock() = seat.clone();
        Ok(seat)
    }

    /// None is skipped this time, since the thread may have come to rely on an optional extension's guard.
    async fn reload(&self, host: &Arc<dyn Host>) -> Result<Seat, PluginError> {
        let seat = open_seat(&self.launcher, host)?;
        for file in &self.files {
            load(&self.launcher, &seat, file, &self.reserved).await?;
        }
        Ok(seat)
    }

    pub async fn fire<T: DeserializeOwned>(&self, event: &str, fields: impl Serialize) -> Result<T, CallError> {
        self.seat().await?.fire(event, fields)?.finish(self.time_limit()).await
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
        let state = self.seat.lock().state.clone();
        state.report(extension, activity, error);
    }

    /// The error as a model or a user may read it.
    pub fn describe(&self, subject: &str, error: &CallError) -> String {
        self.launcher.options.secrets.redact(&error.about(subject)).into_owned()
    }

    pub async fn start(&self) {
        if self.handles("session_start") {
            self.attempt::<()>("session_start", json!({ "reason": "startup" })).await;
        }
        self.started.store(true, Ordering::Relaxed);
    }

    /// Lets the guest settle the signal that it gave out for the run, if it did.
    pub fn end_run(&self, aborted: bool) {
        let seat = self.seat.lock().clone();
        if seat.state.run_is_watched.swap(false, Ordering::Relaxed) {
            seat.notify("runEnded", aborted);
        }
    }

    pub async fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        let seat = self.seat.lock().clone();
        if seat.is_alive() {
            self.fire_session_event(&seat, "session_shutdown", "quit", self.time_limit().min(SHUTDOWN_LIMIT)).await;
        }
        seat.close();
    }

    async fn fire_session_event(&self, seat: &Seat, event: &str, reason: &str, limit: Duration) {
        if seat.state.registry.lock().subscribers(event).is_empty() {
            return;
        }
        let fire = async { seat.fire(event, json!({ "reason": reason }))?.finish::<()>(limit).await };
        if let Err(error) = fire.await {
            self.report(event, &error);
        }
    }
}

fn open_seat(launcher: &Launcher, host: &Arc<dyn Host>) -> Result<Seat, PluginError> {
    Seat::open(launcher.guest()?, host.clone()).map_err(|error| PluginError(error.about("Loading extensions")))
}

async fn load(launcher: &Launcher, seat: &Seat, file: &ExtensionFile, reserved: &[String]) -> Result<(), PluginError> {
    let cause = match &file.defect {
        Some(defect) => defect.clone(),
        None => match seat.load(&file.path, if file.optional { reserved } else { &[] }).await {
            Ok(()) => return Ok(()),
            Err(error) => error.about("it"),
        },
    };
    // A cause that begins with a place in the file itself need not have the file named twice.
    let cause = if cause.starts_with(&format!("{}:", file.path)) { cause } else { format!("{}: {cause}", file.path) };
    Err(PluginError(format!("Cannot load extension {}", launcher.options.secrets.redact(&cause))))
}
