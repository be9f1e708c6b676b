use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use pier_config::Env;
use pier_core::{Control, Host, Problem};
use pier_model::Message;
use pier_sandbox::Trust;
use serde::Serialize;

use super::calls::RunningCalls;
use super::clock::Clock;
use super::lull::Lull;
use super::read_only;
use super::registry::Registry;
use super::session_file::SessionFile;
use crate::Supervisor;
use crate::guest::Response;
use crate::launcher::Launcher;
use crate::models::Models;

/// A thread as one guest knows it.
pub struct ThreadState {
    pub host: Arc<dyn Host>,
    /// How many of the thread's plugins come before these extensions.
    pub place: usize,
    pub trust: Trust,
    pub env: Arc<Env>,
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Whether a factory is running, which is when a `read-only` plugin may register tools.
    pub is_loading: AtomicBool,
    pub last_tool_wins: bool,
    pub registry: Mutex<Registry>,
    pub models: Models,
    pub calls: RunningCalls,
    pub mcp_pool: Arc<pier_mcp::Pool>,
    /// Whether the guest holds a signal for the agent's current work.
    pub run_is_watched: AtomicBool,
    /// Whether the guest has code to run when the thread closes, for which the host must not exit first.
    pub has_last_words: AtomicBool,
    /// For tools and hooks. It pauses while a person is being asked.
    pub clock: Clock,
    /// For commands. It also pauses while they wait for the agent.
    pub command_clock: Clock,
    pub lull: Lull,
    /// Tells this guest's broadcasts from the others'.
    pub voice: u64,
    pub(super) session_file: Option<SessionFile>,
    /// The messages of the last boundary preview.
    pub(super) previewed: Mutex<Vec<Arc<Message>>>,
}

impl ThreadState {
    pub fn new(
        host: Arc<dyn Host>,
        place: usize,
        Launcher { options, supervisor, last_tool_wins, mcp_pool, .. }: &Launcher,
    ) -> Self {
        let sessions = options.sessions_dir.as_ref().filter(|_| !options.trust.is_confined());
        Self {
            session_file: sessions.map(|folder| SessionFile::new(folder, &host.thread().cwd, options.secrets.clone())),
            host,
            place,
            trust: options.trust.clone(),
            env: options.env.clone(),
            supervisor: supervisor.clone(),
            is_loading: false.into(),
            last_tool_wins: *last_tool_wins,
            registry: Mutex::default(),
            models: Models::default(),
            calls: RunningCalls::default(),
            mcp_pool: mcp_pool.clone(),
            run_is_watched: false.into(),
            has_last_words: false.into(),
            clock: Clock::default(),
            command_clock: Clock::default(),
            lull: Lull::default(),
            voice: fastrand::u64(..),
            previewed: Mutex::default(),
        }
    }

    pub fn control(&self) -> Result<Control, String> {
        self.host.control().ok_or_else(|| "The extension's thread has closed".into())
    }

    /// Makes a change now, or in the run that is about to begin.
    pub fn change<T: Serialize>(
        &self,
        change: impl FnOnce(Control) -> Result<T, String> + Send + 'static,
    ) -> Result<Response, String> {
        let control = self.control()?;
        if !control.is_between_runs() {
            return change(control).and_then(Response::now);
        }
        self.change_later(|control| async { change(control) })
    }

    /// As [`Self::change`], for one that takes a while.
    pub fn change_later<T: Serialize, F: Future<Output = Result<T, String>> + Send>(
        &self,
        change: impl FnOnce(Control) -> F + Send + 'static,
    ) -> Result<Response, String> {
        let control = self.control()?;
        Response::later(async move {
            control.until_next_run().await;
            change(control).await
        })
    }

    /// A failure is left for the next `getSessionFile()` to meet and to throw.
    pub fn update_session_file(&self) {
        if let Some(file) = self.session_file.as_ref().filter(|file| file.is_wanted()) {
            self.control().and_then(|control| file.path(&control)).ok();
        }
    }

    /// For what others than the owner read, since a supervised extension's file is a private copy.
    pub fn with_names(&self, text: &str) -> String {
        self.supervisor.as_ref().map_or_else(|| text.to_owned(), |supervisor| supervisor.with_names(text))
    }

    /// Tells the user of a failure. That of a `read-only` plugin's hook stops the run instead.
    pub fn report(&self, extension: &str, activity: &str, mut error: &str) {
        if self.trust.is_read_only() && activity != "load" {
            if read_only::EVENTS.contains(&activity) && activity != "session_shutdown" {
                return self.fail_hook(extension, activity, error);
            }
            error = read_only::shown(error, "extension_hook_failed");
        }
        self.host.report(Problem {
            plugin: self.with_names(extension),
            event: activity.to_owned(),
            error: error.to_owned(),
        });
    }
}
