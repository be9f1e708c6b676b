//! Loading a thread's extensions into a guest, and again when the guest dies or the session is replaced.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use pier_core::{FaultCode, Host, PluginError, SessionReason};
use serde_json::json;

use super::{Seat, Thread, ThreadState};
use crate::LoadFailure;
use crate::files::ExtensionFile;
use crate::guest::CallError;
use crate::launcher::Launcher;

/// Long enough for a `session_shutdown` handler to ask a model.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(30);

impl Thread {
    pub async fn attach(launcher: Arc<Launcher>, host: Arc<dyn Host>) -> Result<Self, PluginError> {
        let reserved: Vec<_> = host.tools().iter().map(|spec| spec.tool.name.clone()).collect();
        let place = host.control().map_or(0, |control| control.instances().len());
        let mut files = launcher.loadable.get().unwrap_or(&launcher.files).clone();
        let mut seat = open_seat(&launcher, &host, place)?;
        let mut next = 0;
        while let Some(file) = files.get(next) {
            match load_supervised(&launcher, &seat, file, &reserved).await {
                Ok(()) => next += 1,
                Err(error) if !file.optional => return Err(error),
                Err(error) => {
                    seat.state.report(&files.remove(next).path, "load", &error.message);
                    if !seat.is_alive() {
                        (seat, next) = (open_seat(&launcher, &host, place)?, 0);
                    }
                }
            }
        }
        if let Some(name) = seat.state.registry.lock().valueless_flag.take() {
            let message = format!("the option --{name} needs a value: use --{name}=VALUE");
            return Err(PluginError::coded(FaultCode::InputInvalid, message));
        }
        launcher.loadable.get_or_init(|| files.clone());
        seat.state.registry.lock().share_tools(&launcher.usual_tools);
        let (seat, moving) = (Mutex::new(Arc::new(seat)), tokio::sync::Mutex::default());
        Ok(Self {
            launcher,
            files,
            reserved,
            seat,
            moving,
            started: false.into(),
            closed: false.into(),
            used: false.into(),
            prompt_is_forced: false.into(),
        })
    }

    /// The thread's place in a living guest. After a guest's death, the factories and `session_start` run again.
    pub async fn seat(&self) -> Result<Arc<Seat>, CallError> {
        let _moving = self.moving.lock().await;
        let old = self.seat.lock().clone();
        if old.is_alive() || self.closed.load(Ordering::Relaxed) {
            return Ok(old);
        }
        let restart_failed = |error: PluginError| CallError::Restart(error.message);
        let seat = Arc::new(open_seat(&self.launcher, &old.state.host, old.state.place).map_err(restart_failed)?);
        self.load_all(&seat).await.map_err(restart_failed)?;
        *self.seat.lock() = seat.clone();
        if self.started.load(Ordering::Relaxed) {
            self.announce_start(&seat, SessionReason::Reload).await;
        }
        Ok(seat)
    }

    /// For work on models, which `session_start` may itself be waiting for: this does not wait for that to end.
    pub async fn seat_for_models(&self) -> Result<Arc<Seat>, CallError> {
        let current = self.seat.lock().clone();
        if current.is_alive() { Ok(current) } else { self.seat().await }
    }

    pub async fn start(&self, reason: SessionReason) {
        let seat = self.seat().await;
        self.started.store(true, Ordering::Relaxed);
        match seat {
            Ok(seat) => self.announce_start(&seat, reason).await,
            Err(error) => self.report("session_start", &error),
        }
    }

    /// Unless the thread is quitting, the factories run again. As in Pi, only a reload evaluates modules again.
    pub async fn stop(&self, reason: SessionReason) {
        let quitting = reason == SessionReason::Quit;
        let is_awaited = self.started.load(Ordering::Relaxed) && self.handles("session_shutdown");
        // One extension's crash must not cost the others their shutdown.
        if is_awaited && let Err(error) = self.seat().await {
            self.report("session_shutdown", &error);
        }
        self.closed.store(quitting, Ordering::Relaxed);
        self.started.store(false, Ordering::Relaxed);
        let seat = self.seat.lock().clone();
        if is_awaited && seat.is_alive() {
            let limit = self.time_limit().min(SHUTDOWN_LIMIT);
            let fire = async { seat.fire("session_shutdown", json!({ "reason": reason }))?.finish(limit).await };
            fire.await.unwrap_or_else(|error| self.report("session_shutdown", &error));
        }
        seat.state.update_session_file();
        if quitting {
            if seat.state.has_last_words.load(Ordering::Relaxed) && seat.is_alive() {
                let finish = async { seat.request("finish", ())?.finish(self.time_limit().min(SHUTDOWN_LIMIT)).await };
                finish.await.unwrap_or_else(|error| self.report_for("extensions", "exit", &error.about("A listener")));
            }
            seat.close();
        } else if seat.is_alive() {
            seat.notify("unload", json!({ "keepsModules": reason != SessionReason::Reload }));
            self.load_again(&seat).await;
        }
    }

    /// With only some of the extensions, the thread could lack a guard. So after a failure its next use loads them all.
    async fn load_again(&self, seat: &Seat) {
        let former = std::mem::take(&mut *seat.state.registry.lock());
        seat.state.models.clear();
        let Err(error) = self.load_all(seat).await else { return };
        *seat.state.registry.lock() = former;
        seat.give_up();
        if let Ok(control) = seat.state.control() {
            control.fail(error.into());
        }
    }

    /// A `read-only` plugin keeps nothing from one run to the next.
    pub async fn begin_run(&self) {
        if self.is_read_only() && self.used.swap(true, Ordering::Relaxed) {
            self.stop(SessionReason::Reload).await;
            self.start(SessionReason::Reload).await;
        }
    }

    /// Fires `session_start`, then has the guest gather skills and prompt templates.
    async fn announce_start(&self, seat: &Seat, reason: SessionReason) {
        seat.state.lull.begin();
        let start = async { self.finish(seat, seat.request("start", reason)?).await };
        start.await.unwrap_or_else(|error| self.report("session_start", &error));
    }

    /// None is skipped this time, since the thread may have come to rely on an optional extension's guard.
    async fn load_all(&self, seat: &Seat) -> Result<(), PluginError> {
        for file in &self.files {
            load_supervised(&self.launcher, seat, file, &self.reserved).await?;
        }
        Ok(())
    }
}

async fn load_supervised(
    launcher: &Launcher,
    seat: &Seat,
    file: &ExtensionFile,
    reserved: &[String],
) -> Result<(), PluginError> {
    let Some(supervisor) = &launcher.supervisor else { return load(launcher, seat, file, reserved).await };
    supervisor.admit(&file.path)?;
    let loaded = load(launcher, seat, file, reserved).await.map_err(|error| LoadFailure::Error(error.message));
    let refused = seat.state.registry.lock().refused_tool.take().map(LoadFailure::RefusedTool);
    supervisor.conclude(&file.path, refused.map_or(loaded, Err))
}

fn open_seat(launcher: &Launcher, host: &Arc<dyn Host>, place: usize) -> Result<Seat, PluginError> {
    Seat::open(launcher.guest()?, ThreadState::new(host.clone(), place, launcher))
        .map_err(|error| PluginError::new(error.about("Loading extensions")))
}

async fn load(launcher: &Launcher, seat: &Seat, file: &ExtensionFile, reserved: &[String]) -> Result<(), PluginError> {
    let cause = match &file.defect {
        Some(defect) => defect.clone(),
        None => match seat.load(file, if file.optional { reserved } else { &[] }, &launcher.options).await {
            Ok(is_service) => {
                launcher.has_services.fetch_or(is_service, Ordering::Relaxed);
                return Ok(());
            }
            Err(error) => error.about("it"),
        },
    };
    // A cause that begins with a place in the file itself need not have the file named twice.
    let cause = if cause.starts_with(&format!("{}:", file.path)) { cause } else { format!("{}: {cause}", file.path) };
    Err(PluginError::new(format!("Cannot load extension {}", launcher.options.secrets.redact(&cause))))
}
