//! Each workspace's runtime log. An [`Incident`] has no room for private text, so none can get in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use jiff::{SignedDuration, Timestamp};
use pier_core::FaultCode;
use pier_store::{LogFilter, LogLine, Page, Store, StoreError, StoredLogLine};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use utoipa::{IntoParams, ToSchema};

use crate::ServiceError;

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const MOST_LINES: u32 = 10_000;
/// One line in this many trims its workspace's log, so a flood cannot outrun the retention job.
const TRIM_EVERY: u32 = 128;
/// Lines beyond this many that wait for the store are dropped.
const MOST_UNWRITTEN: u32 = 1_024;
const LONGEST_PLUGIN_NAME: usize = 300;

#[derive(Clone, Copy)]
pub(crate) enum Incident<'a> {
    RunFailed(FaultCode),
    RunCancelled(FaultCode),
    /// It is unfinished, and will be taken up again.
    RunInterrupted(FaultCode),
    RunResumed,
    ModelRetry,
    PluginProblem {
        plugin: &'a str,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warn,
    Error,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    #[param(inline)]
    pub severity: Option<Severity>,
    /// `worker`, `model` or `plugins`.
    pub service: Option<String>,
    /// Text to find in the code, the message, the run's id or the plugin's name.
    pub text: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = Severity)]
    pub severity: String,
    pub service: String,
    pub code: String,
    pub message: String,
    pub run: Option<String>,
    pub plugin: Option<String>,
}

#[derive(Clone)]
pub struct Logs {
    store: Store,
    unwritten: Arc<Semaphore>,
    count: Arc<AtomicU32>,
}

impl Severity {
    fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
        }
    }
}

impl Incident<'_> {
    /// Its severity, service, code and message.
    fn describe(self) -> (Severity, &'static str, &'static str, &'static str) {
        use Severity::{Error, Info, Warn};
        match self {
            Self::RunFailed(code) => (Error, "worker", code.name(), "The run failed"),
            Self::RunCancelled(code) => (Info, "worker", code.name(), "The run was cancelled"),
            Self::RunInterrupted(code) => (Warn, "worker", code.name(), "The run was put down unfinished"),
            Self::RunResumed => (Info, "worker", "run_resumed", "The run was taken up again"),
            Self::ModelRetry => (Warn, "model", "model_retry", "A model request failed, and will be sent again"),
            Self::PluginProblem { .. } => (Warn, "plugins", "plugin_problem", "A plugin failed without stopping a run"),
        }
    }
}

impl Logs {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, unwritten: Arc::new(Semaphore::new(MOST_UNWRITTEN as usize)), count: Arc::default() }
    }

    /// Writes to the process's log now, and to the workspace's soon. It never waits and never fails.
    pub(crate) fn record(&self, workspace: &str, run: Option<&str>, incident: Incident) {
        self.record_with_cause(workspace, run, incident, None);
    }

    /// The cause goes to the process's log alone.
    pub(crate) fn record_with_cause(
        &self,
        workspace: &str,
        run: Option<&str>,
        incident: Incident,
        error: Option<&str>,
    ) {
        let (severity, service, code, message) = incident.describe();
        let plugin = match incident {
            Incident::PluginProblem { plugin } => Some(&plugin[..plugin.floor_char_boundary(LONGEST_PLUGIN_NAME)]),
            _ => None,
        };
        match severity {
            Severity::Info => tracing::info!(workspace, run, plugin, code, error, "{message}"),
            Severity::Warn => tracing::warn!(workspace, run, plugin, code, error, "{message}"),
            Severity::Error => tracing::error!(workspace, run, plugin, code, error, "{message}"),
        }

        let Ok(room) = self.unwritten.clone().try_acquire_owned() else { return };
        let [severity, service, code, message] = [severity.name(), service, code, message].map(String::from);
        let line =
            LogLine { severity, service, code, message, run: run.map(Into::into), plugin: plugin.map(Into::into) };
        let (logs, workspace) = (self.clone(), workspace.to_owned());
        tokio::spawn(async move {
            if let Err(error) = logs.write(&workspace, line).await {
                tracing::debug!(workspace, %error, "A line of the runtime log was not stored");
            }
            drop(room);
        });
    }

    /// Newest first. Only the workspace's operator may be shown them.
    pub async fn find(&self, workspace: &str, query: LogQuery, page: Page) -> Result<Vec<LogEntry>, ServiceError> {
        let LogQuery { severity, service, text } = query;
        let filter = LogFilter { severity: severity.map(|severity| severity.name().into()), service, text };
        let entry = |StoredLogLine { id, created_at, line }| {
            let LogLine { severity, service, code, message, run, plugin } = line;
            LogEntry { id, at: crate::time(created_at), severity, service, code, message, run, plugin }
        };
        Ok(self.store.logs(workspace, filter, page).await?.into_iter().map(entry).collect())
    }

    /// Waits until what has been recorded is stored.
    pub(crate) async fn flush(&self) {
        drop(self.unwritten.acquire_many(MOST_UNWRITTEN).await);
    }

    pub(crate) async fn trim(&self, workspace: &str, now: Timestamp) -> Result<(), StoreError> {
        self.store.trim_logs(workspace, (now - KEPT_FOR).as_millisecond(), MOST_LINES).await
    }

    async fn write(&self, workspace: &str, line: LogLine) -> Result<(), StoreError> {
        self.store.log(workspace, line).await?;
        if self.count.fetch_add(1, Ordering::Relaxed).is_multiple_of(TRIM_EVERY) {
            self.trim(workspace, Timestamp::now()).await?;
        }
        Ok(())
    }
}
