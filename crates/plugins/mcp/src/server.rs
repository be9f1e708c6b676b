//! A server, through any number of connections.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use crate::Site;
use crate::catalog::Catalog;
use crate::config::ServerConfig;
use crate::connection::Connection;
use crate::elicitation::Caller;
use crate::failure::Failure;
use crate::problems::{Audience, Problems};

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Server {
    pub name: String,
    pub config: Arc<ServerConfig>,
    pub site: Arc<Site>,
    pub catalog: Arc<Catalog>,
    pub problems: Arc<Problems>,
    started: OnceCell<()>,
    link: tokio::sync::Mutex<Link>,
}

#[derive(Default)]
struct Link {
    connection: Option<Arc<Connection>>,
    /// Of the last attempt to connect, if it failed.
    setback: Option<Setback>,
}

struct Setback {
    at: Instant,
    cause: String,
    /// Until the next attempt that no call has asked for.
    pause: Duration,
}

impl Server {
    /// Connects to nothing yet. `None` if the entry is turned off, or has a fault that was reported.
    pub fn new(name: &str, entry: &Value, site: &Arc<Site>, audience: &Audience) -> Option<Arc<Self>> {
        let problems = Arc::new(Problems::new(name, site.secrets.clone(), audience.clone()));
        let config =
            Arc::new(ServerConfig::read(entry, site).inspect_err(|cause| problems.did_not_start(cause)).ok()??);
        let catalog = Arc::new(Catalog::new(config.clone(), site.clone(), problems.clone()));
        let (name, site) = (name.into(), site.clone());
        Some(Arc::new(Self {
            name,
            config,
            site,
            catalog,
            problems,
            started: OnceCell::new(),
            link: Default::default(),
        }))
    }

    /// Waits for the first attempt to connect.
    pub async fn start(&self) {
        let first = || async {
            if let Err(cause) = self.connection().await {
                self.problems.did_not_start(&cause);
            }
        };
        self.started.get_or_init(first).await;
    }

    /// Tries a server that is down again, among `tasks`, if it is time. One that never started has no tool whose
    /// call would do that.
    pub fn revive(self: &Arc<Self>, tasks: &mut JoinSet<()>) {
        let is_due = |setback: &Setback| setback.at.elapsed() >= setback.pause;
        if self.link.try_lock().is_ok_and(|link| link.setback.as_ref().is_some_and(is_due)) {
            let server = self.clone();
            tasks.spawn(async move { drop(server.connection().await) });
        }
    }

    /// A connection that is being made or used ends when it is dropped instead.
    pub async fn close(&self) {
        let connection = self.link.try_lock().ok().and_then(|mut link| link.connection.take());
        if let Some(connection) = connection.and_then(Arc::into_inner) {
            connection.close().await;
        }
    }

    /// The error is for the model. Only a request that the server never got is sent again.
    pub async fn call(&self, request: CallToolRequestParams, caller: &Arc<Caller>) -> Result<CallToolResult, String> {
        let mut answer = self.send(request.clone(), caller).await?;
        if matches!(answer, Err(Failure::Undelivered(_))) {
            answer = self.send(request, caller).await?;
        }
        answer.map_err(|failure| match failure {
            Failure::Undelivered(cause) => self.unreachable(&cause),
            Failure::Refused(cause) => format!("The MCP server \"{}\" refused the call: {cause}", self.name),
            failure => format!(
                "The call to the MCP server \"{}\" failed: {}\nIt may have had some or all of its effect: check before \
                 you repeat it.",
                self.name,
                failure.cause()
            ),
        })
    }

    async fn send(
        &self,
        request: CallToolRequestParams,
        caller: &Arc<Caller>,
    ) -> Result<Result<CallToolResult, Failure>, String> {
        let connection = self.connection().await.map_err(|cause| self.unreachable(&cause))?;
        let answer = connection.call(request, caller, self.config.call_limit).await;
        if matches!(answer, Err(Failure::Undelivered(_) | Failure::Closed)) {
            self.link.lock().await.connection.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        Ok(answer)
    }

    fn unreachable(&self, cause: &str) -> String {
        format!("The MCP server \"{}\" cannot be reached, so the call was not made: {cause}", self.name)
    }

    /// Callers that come during an attempt share its outcome.
    async fn connection(&self) -> Result<Arc<Connection>, String> {
        let asked = Instant::now();
        let mut link = self.link.lock().await;
        link.connection.take_if(|connection| !connection.is_open());
        if let Some(connection) = &link.connection {
            return Ok(connection.clone());
        }
        if let Some(setback) = link.setback.as_ref().filter(|setback| setback.at > asked) {
            return Err(setback.cause.clone());
        }
        let opened = Box::pin(Connection::open(self)).await.map(Arc::new);
        let pause = link.setback.as_ref().map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(last.pause * 2));
        link.setback = opened.as_ref().err().map(|cause| Setback { at: Instant::now(), cause: cause.clone(), pause });
        link.connection = opened.as_ref().ok().cloned().inspect(|_| self.problems.has_started());
        opened
    }
}
