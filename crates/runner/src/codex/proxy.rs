//! Codex's way to its model. The key is added here, outside the sandbox, and every request is charged.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use pier_config::MASK;
use pier_model::Usage;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Meter, Provider, request};
use crate::RunnerError;
use crate::call::GRACE;
use crate::error::Result;
use crate::runner::Host;

const LARGEST_MESSAGE: usize = 32 << 20;
/// The headers that are passed on. They say which dialect a request is in, and route it to its cache.
const HEADERS: [&str; 5] =
    ["originator", "session-id", "user-agent", "x-codex-beta-features", "x-openai-internal-codex-responses-lite"];

/// Serves one turn. Dropping it breaks off the request in flight, which is still settled.
pub(super) struct ModelProxy(Arc<Shared>);

struct Shared {
    provider: Provider,
    meter: Arc<dyn Meter>,
    client: reqwest::Client,
    url: Url,
    /// With the key.
    headers: HeaderMap,
    closed: CancellationToken,
    /// The turn's usage. A request holds it from start to settlement, so they go one at a time.
    usage: tokio::sync::Mutex<Usage>,
    /// Why the turn cannot go on.
    refusal: Mutex<Option<RunnerError>>,
}

impl ModelProxy {
    pub async fn new(host: &Host, provider: &Provider, meter: Arc<dyn Meter>) -> Result<Self> {
        let invalid = |problem: &str| RunnerError::Invalid(format!("the provider's {problem}"));
        let url = Url::parse(&provider.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| invalid("base URL must start with http:// or https://"))?;
        url.set_path(&format!("{}/responses", url.path().trim_end_matches('/')));
        let headers = headers_of(provider).ok_or_else(|| invalid("key or headers cannot be sent over HTTP"))?;
        let client = pier_model::http_client(&host.env, &url, |builder| builder).await;
        Ok(Self(Arc::new(Shared {
            provider: provider.clone(),
            meter,
            client: client.map_err(|error| RunnerError::Unavailable(error.to_string()))?,
            url,
            headers,
            closed: CancellationToken::new(),
            usage: tokio::sync::Mutex::default(),
            refusal: Mutex::default(),
        })))
    }

    pub fn router(&self) -> Router {
        Router::new().route("/v1/responses", post(respond)).with_state(self.0.clone())
    }

    /// Waits for the last settlement. Gives what the turn used, and why its requests were refused if they were.
    pub async fn close(self) -> (Usage, Option<RunnerError>) {
        self.0.closed.cancel();
        let usage = tokio::time::timeout(GRACE, self.0.usage.lock()).await.map(|usage| *usage).unwrap_or_default();
        (usage, self.0.refusal.lock().take())
    }
}

impl Drop for ModelProxy {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

/// A configured header replaces the key's.
fn headers_of(provider: &Provider) -> Option<HeaderMap> {
    let key = Some(provider.key.trim()).filter(|key| !key.is_empty());
    let key = key.map(|key| (AUTHORIZATION.to_string(), format!("Bearer {key}")));
    let mut headers = HeaderMap::new();
    for (name, value) in key.into_iter().chain(provider.headers.clone()) {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).ok()?, value);
    }
    Some(headers)
}

async fn respond(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (reply, replied) = oneshot::channel();
    // A task of its own settles even if the client goes.
    tokio::spawn(async move { shared.charge(request, reply).await });
    replied.await.unwrap_or_else(|_| error(StatusCode::BAD_REQUEST, "the turn has ended"))
}

impl Shared {
    async fn charge(&self, request: Request, reply: oneshot::Sender<Response>) {
        let mut total = self.usage.lock().await;
        // Codex does not retry this status.
        let refuse =
            |reply: oneshot::Sender<Response>, reason: &str| drop(reply.send(error(StatusCode::BAD_REQUEST, reason)));
        let (head, body) = request.into_parts();
        let Some(body) = self.closed.run_until_cancelled(axum::body::to_bytes(body, LARGEST_MESSAGE)).await else {
            return;
        };
        let Ok(body) = body else { return refuse(reply, "the request is larger than 32 MiB") };
        let mut admitted = match request::admit(&body, &self.provider.model) {
            Ok(admitted) => admitted,
            Err(reason) => return refuse(reply, reason),
        };
        let (reservation, allowance) = match self.provider.reserve(&*self.meter, body.len()).await {
            Ok(reserved) => reserved,
            Err(reason) => {
                *self.refusal.lock() = Some(RunnerError::BudgetSpent(reason.clone()));
                return refuse(reply, &reason);
            }
        };
        admitted["max_output_tokens"] = allowance.into();
        let usage = match self.closed.is_cancelled() {
            true => Some(Usage::default()),
            false => self.closed.run_until_cancelled(self.send(&head.headers, admitted, reply)).await.flatten(),
        };
        *total += usage.unwrap_or_default();
        self.meter.settle(reservation, usage).await;
    }

    /// Gives the usage, where that is known.
    async fn send(&self, headers: &HeaderMap, body: Value, reply: oneshot::Sender<Response>) -> Option<Usage> {
        let mut request = self.client.post(self.url.clone());
        request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "text/event-stream");
        for (name, value) in headers.iter().filter(|(name, _)| HEADERS.contains(&name.as_str())) {
            request = request.header(name, value);
        }
        let (response, is_free) = match request.headers(self.headers.clone()).body(body.to_string()).send().await {
            Ok(response) if response.status().is_success() => return self.relay(response, reply).await,
            Ok(response) => {
                // A gateway that gave up waiting does not know what the model behind it did.
                let is_free = !matches!(response.status().as_u16(), 504 | 524);
                (self.pass_refusal(response).await, is_free)
            }
            Err(failure) => {
                let reason = format!("no reply from {}", self.url.origin().ascii_serialization());
                (error(StatusCode::BAD_GATEWAY, &reason), failure.is_connect())
            }
        };
        let _ = reply.send(response);
        is_free.then(Usage::default)
    }

    async fn pass_refusal(&self, mut refusal: reqwest::Response) -> Response {
        let status = refusal.status();
        if status == StatusCode::UNAUTHORIZED {
            // Its text tends to quote a part of the key.
            *self.refusal.lock() = Some(RunnerError::KeyRefused);
            return error(StatusCode::BAD_REQUEST, "the provider refused the key");
        } else if status.is_redirection() {
            return error(StatusCode::BAD_REQUEST, "a redirect would carry the key, so correct the base URL");
        }
        let wait = refusal.headers().get(RETRY_AFTER).cloned();
        let mut body = Vec::new();
        while body.len() < 64 << 10
            && let Ok(Some(chunk)) = refusal.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        let mut response = (status, self.without_key(&body)).into_response();
        response.headers_mut().extend(wait.map(|wait| (RETRY_AFTER, wait)));
        response
    }

    /// Streams the events on, up to the last.
    async fn relay(&self, mut response: reqwest::Response, reply: oneshot::Sender<Response>) -> Option<Usage> {
        let (lines, mut receiver) = mpsc::channel::<Bytes>(64);
        let stream = futures_util::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
        });
        reply.send(([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(stream)).into_response()).ok()?;
        let mut line = Vec::new();
        while line.len() < LARGEST_MESSAGE {
            let chunk = tokio::select! {
                chunk = response.chunk() => chunk.ok().flatten()?,
                () = lines.closed() => return None,
            };
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if !line.ends_with(b"\n") {
                    continue;
                }
                let text = self.without_key(&std::mem::take(&mut line));
                if let Some(last) = last_event(&text) {
                    let _ = lines.send((text + "\n").into()).await;
                    return self.provider.usage(&last["response"]["usage"]);
                }
                lines.send(text.into()).await.ok()?;
            }
        }
        None
    }

    /// A placeholder such as `none` is left alone, since masking it would garble the reply.
    fn without_key(&self, bytes: &[u8]) -> String {
        let secrets = self.provider.secrets().filter(|secret| secret.len() >= 12);
        secrets.fold(String::from_utf8_lossy(bytes).into_owned(), |text, secret| text.replace(secret, MASK))
    }
}

fn last_event(line: &str) -> Option<Value> {
    let event: Value = serde_json::from_str(line.strip_prefix("data:")?).ok()?;
    let is_last = matches!(event["type"].as_str()?, "response.completed" | "response.incomplete" | "response.failed");
    is_last.then_some(event)
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({ "error": { "message": message } }))).into_response()
}
