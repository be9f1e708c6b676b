//! A server that is reached over streamable HTTP.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use pier_sandbox::Reach;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{ClientBuilder, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcError, JsonRpcMessage};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use sse_stream::Sse;

use crate::Site;
use crate::config::{LONGEST_CALL, Remote};

pub type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

const MOST_REDIRECTS: usize = 5;
/// At once. All of a workspace's threads share the connection.
const MOST_REQUESTS: usize = 256;

pub async fn transport(remote: &Remote, site: &Site) -> Result<StreamableHttpClientTransport<Client>, String> {
    let pinned = admitted_addresses(remote).await?;
    let customise = |builder: ClientBuilder| {
        let builder = builder.redirect(Policy::custom(within_origin)).read_timeout(LONGEST_CALL);
        match &pinned {
            // A proxy would choose the address, and nobody would check it.
            Some((name, addresses)) => builder.resolve_to_addrs(name, addresses).no_proxy(),
            None => builder,
        }
    };
    let client = pier_model::http_client(&site.env, &remote.url, customise).await.map_err(|error| error.to_string())?;

    // A stream that breaks is resumed for about eight seconds. Its call would otherwise wait out its time limit.
    let mut resumption = ExponentialBackoff::default();
    (resumption.max_times, resumption.base_duration) = (Some(5), Duration::from_millis(250));
    let mut config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str())
        .custom_headers(remote.headers.clone())
        .max_concurrent_requests(MOST_REQUESTS)
        .reinit_on_expired_session(false);
    config.retry_config = Arc::new(resumption);
    Ok(StreamableHttpClientTransport::with_client(Client(client), config))
}

/// Whether the server cannot have acted on the request.
pub fn was_not_delivered(error: &HttpError) -> bool {
    match error {
        HttpError::Client(error) => error.is_connect(),
        HttpError::Io(error) => error.get_ref().is_some_and(|cause| cause.is::<UnknownSession>()),
        _ => false,
    }
}

/// The host's name and the only addresses at which a confined server may be reached, so that they cannot change
/// between check and use.
async fn admitted_addresses(Remote { url, reach, .. }: &Remote) -> Result<Option<(&str, Vec<SocketAddr>)>, String> {
    if *reach == Reach::Anywhere {
        return Ok(None);
    }
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((name, 0)).await.map_err(|error| format!("cannot find {name}: {error}"))?;
    let admitted: Vec<_> = found.filter(|address| reach.admits(address.ip())).collect();
    if admitted.is_empty() {
        return Err(format!("{name} has a private address that no net grant names"));
    }
    Ok(Some((name, admitted)))
}

/// Python servers send `/mcp` on to `/mcp/`. Another origin must not get the headers.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

#[derive(Debug, thiserror::Error)]
#[error("it does not know the session")]
struct UnknownSession;

/// The SDK's client, made to tell a forgotten session from other failures.
#[derive(Clone)]
pub struct Client(reqwest::Client);

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let request = if let JsonRpcMessage::Request(request) = &message { Some(request.id.clone()) } else { None };
        let has_session = session.is_some();
        let mut response = self.0.post_message(uri, message, session, token, headers).await;
        if has_session && disowns_session(&response) {
            return Err(io::Error::other(UnknownSession).into());
        }
        // The SDK drops an error without an id, and the request would wait in vain.
        if let Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), _)) = &mut response {
            error.id = request;
        }
        response
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, HttpError> {
        self.0.get_stream(uri, session, last_event, token, headers).await
    }
}

/// The protocol asks for a 404. Servers made from the TypeScript and Python SDKs' examples answer 400.
fn disowns_session(response: &Result<StreamableHttpPostResponse, HttpError>) -> bool {
    let is_about_session =
        |text: &str| text.contains("Bad Request") && text.to_ascii_lowercase().contains("session id");
    match response {
        Err(HttpError::SessionExpired) => true,
        Err(HttpError::UnexpectedServerResponse(text)) => text.starts_with("HTTP 400") && is_about_session(text),
        Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(JsonRpcError { error, .. }), _)) => {
            error.message.starts_with("Bad Request") && is_about_session(&error.message)
        }
        _ => false,
    }
}
