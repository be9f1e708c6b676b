//! One session with a server.

use std::sync::Arc;
use std::time::Duration;

use pier_config::Secrets;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationCapability, Implementation, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, ClientLifecycleMode, ErrorData, Peer, RoleClient, serve_client_with_lifecycle};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::catalog::Catalog;
use crate::config::Endpoint;
use crate::elicitation::{Caller, Calls};
use crate::failure::Failure;
use crate::server::Server;
use crate::transport::http;
use crate::transport::process::Process;

const FAREWELL_LIMIT: Duration = Duration::from_millis(500);
const RESUBSCRIBE_DELAY: Duration = Duration::from_secs(5);

/// Dropping it ends the session, and the server if it is a child.
pub struct Connection {
    service: RunningService<RoleClient, Client>,
    process: Option<Process>,
    _subscription: JoinSet<()>,
}

impl Connection {
    /// Returns once the server's catalog has its tools.
    ///
    /// `initialize` comes first, because older servers break on a request that they do not know. One that refuses it
    /// is tried again with the stateless revision of the protocol.
    pub async fn open(server: &Server) -> Result<Self, String> {
        let deadline = Instant::now() + server.site.start_limit();
        let stateless = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let opened = match Self::attempt(server, ClientLifecycleMode::Initialize, deadline).await {
            Err(refusal @ Failure::Refused(_)) => Self::attempt(server, stateless, deadline).await.or(Err(refusal)),
            opened => opened,
        };
        opened.map_err(|failure| match &server.config.endpoint {
            Endpoint::Remote(remote) if remote.claims_sse => {
                format!(
                    "{}. The older SSE transport is not supported: look for a URL that ends in /mcp",
                    failure.cause()
                )
            }
            _ => failure.cause().into(),
        })
    }

    async fn attempt(server: &Server, lifecycle: ClientLifecycleMode, deadline: Instant) -> Result<Self, Failure> {
        let (site, mut process) = (&server.site, None);
        let client = Client {
            server: server.name.clone(),
            catalog: server.catalog.clone(),
            calls: Calls::default(),
            secrets: site.secrets.clone(),
        };
        let start = async {
            let served = match &server.config.endpoint {
                Endpoint::Program(program) => {
                    let (started, (output, input)) =
                        Process::spawn(program, site, &server.problems).map_err(Failure::Undelivered)?;
                    process = Some(started);
                    serve_client_with_lifecycle(client, AsyncRwTransport::new_client(output, input), lifecycle).await
                }
                Endpoint::Remote(remote) => {
                    let transport = http::transport(remote, site).await.map_err(Failure::Undelivered)?;
                    serve_client_with_lifecycle(client, transport, lifecycle).await
                }
            };
            let service = served.map_err(|error| Failure::of_handshake(&error, &site.secrets))?;
            server.catalog.load(service.peer()).await?;
            Ok(service)
        };
        let late = || Failure::Uncertain(format!("it did not answer within {} s", site.start_limit().as_secs_f64()));
        match timeout_at(deadline, Box::pin(start)).await.unwrap_or_else(|_| Err(late())) {
            Ok(service) => {
                let mut subscription = JoinSet::new();
                subscription.spawn(subscribe(service.peer().clone(), server.catalog.clone()));
                Ok(Self { service, process, _subscription: subscription })
            }
            Err(failure) => Err(with_last_words(failure, process.as_ref(), &site.secrets).await),
        }
    }

    /// Ends the session in good order, and waits for a child to be gone.
    pub async fn close(mut self) {
        let _ = self.service.close_with_timeout(FAREWELL_LIMIT).await;
        if let Some(process) = self.process {
            process.end().await;
        }
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// Dropping the future tells the server to stop.
    pub async fn call(
        &self,
        request: CallToolRequestParams,
        caller: &Arc<Caller>,
        limit: Duration,
    ) -> Result<CallToolResult, Failure> {
        let Client { calls, catalog, secrets, .. } = self.service.service();
        let call = calls.open(caller);
        let answer = tokio::select! {
            answer = Box::pin(self.service.call_tool(request)) => answer,
            () = call.overdue(limit) => {
                return Err(Failure::Uncertain(format!("it did not answer within {} s", limit.as_secs_f64())));
            }
        };
        drop(call);
        match answer.map_err(|error| Failure::of_request(&error, secrets)) {
            Err(Failure::Closed) => Err(with_last_words(Failure::Closed, self.process.as_ref(), secrets).await),
            Err(failure) => Err(failure),
            Ok(result) => {
                // A call that adds tools must have added them by the model's next request.
                catalog.catch_up(self.service.peer()).await;
                Ok(result)
            }
        }
    }
}

async fn with_last_words(failure: Failure, process: Option<&Process>, secrets: &Secrets) -> Failure {
    let Some(process) = process else { return failure };
    let cause = match failure {
        Failure::Closed => process.ending().await,
        Failure::Uncertain(cause) => cause,
        other => return other,
    };
    Failure::Uncertain(process.last_words(secrets).map_or_else(|| cause.clone(), |words| format!("{cause}: {words}")))
}

/// A stateless server announces changes only to those who ask.
async fn subscribe(peer: Peer<RoleClient>, catalog: Arc<Catalog>) {
    let Some(info) = peer.peer_info().filter(|info| !info.protocol_version.has_initialize()) else { return };
    if info.capabilities.tools.as_ref().and_then(|tools| tools.list_changed) != Some(true) {
        return;
    }
    while !peer.is_transport_closed() {
        if let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
            // The first reading covers the time when nobody listened.
            catalog.hear_of_change(&peer).await;
            while let Ok(Some(_)) = changes.next().await {
                catalog.hear_of_change(&peer).await;
            }
        }
        tokio::time::sleep(RESUBSCRIBE_DELAY).await;
    }
}

/// Answers what a server sends unasked.
struct Client {
    server: String,
    catalog: Arc<Catalog>,
    calls: Calls,
    secrets: Secrets,
}

impl ClientHandler for Client {
    /// Roots are not offered: the filesystem server would take them in place of the folders that it was given.
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(ElicitationCapability::new().with_form(Default::default()));
        ClientConfig::new(capabilities, Implementation::new("pier", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.catalog.hear_of_change(&context.peer).await;
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        let schema = json!(requested_schema);
        let answer = context.ct.run_until_cancelled(self.calls.ask(&self.server, &message, &schema, &self.secrets));
        Ok(answer.await.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
