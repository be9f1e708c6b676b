//! `fetch` for a guest. The host makes every connection, so it can hold each one to the `net` grants.
//!
//! The guest numbers its requests. It asks for a response, then for its body piece by piece, and says when it wants
//! no more. Nothing is read from a server before the guest asks for it.

mod body;
mod clients;
mod error;
mod request;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use pier_config::Env;
use pier_sandbox::Trust;
use serde::Serialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use body::Body;
use clients::Clients;
pub use error::FetchError;
use request::Hop;
pub use request::Request;

/// Requests and unfinished bodies, each of which takes one of the host's descriptors. Further requests wait.
const MOST_OPEN: usize = 384;
/// While requests wait, a body that has been left alone this long is dropped.
const LONGEST_NEGLECT: Duration = Duration::from_secs(10);

pub struct Fetcher {
    trust: Trust,
    clients: Clients,
    open: Arc<Semaphore>,
    /// Each with when it was last read. A body is out of here while it is being read.
    unread: Mutex<HashMap<u64, (Body, Instant)>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    status: u16,
    status_text: String,
    /// Each character stands for one byte.
    headers: Vec<(String, String)>,
    url: String,
    redirected: bool,
    has_body: bool,
}

impl Fetcher {
    pub fn new(trust: Trust, env: Arc<Env>) -> Self {
        Self { trust, clients: Clients::new(env), open: Arc::new(Semaphore::new(MOST_OPEN)), unread: Mutex::default() }
    }

    pub async fn fetch(&self, request: Request) -> Result<Head, FetchError> {
        let id = request.id;
        let mut hop = Hop::first(request)?;
        let place = self.wait_for_place().await?;
        let response = loop {
            let response = self.send(&hop).await?;
            if !hop.follow(&response)? {
                break response;
            }
        };

        let status = response.status();
        let text = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
        let reason = response.extensions().get::<hyper::ext::ReasonPhrase>().map(|reason| text(reason.as_bytes()));
        let head = Head {
            status: status.as_u16(),
            status_text: reason.unwrap_or_else(|| status.canonical_reason().unwrap_or_default().into()),
            headers: response
                .headers()
                .iter()
                .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
                .collect(),
            url: hop.url.into(),
            redirected: hop.redirects > 0,
            has_body: hop.method != "HEAD" && !matches!(status.as_u16(), 101 | 204 | 205 | 304),
        };
        if head.has_body {
            self.keep(id, Body::of(response, place));
        }
        Ok(head)
    }

    /// The next piece of a body in base64, or `None` at its end.
    pub async fn read(&self, id: u64) -> Result<Option<String>, FetchError> {
        let mut body = self.take(id).ok_or(FetchError::Abandoned)?;
        let Some(piece) = body.next().await? else { return Ok(None) };
        self.keep(id, body);
        Ok(Some(BASE64_STANDARD.encode(piece)))
    }

    pub fn close(&self, id: u64) {
        self.take(id);
    }

    /// A client that connects only where the grants allow. Use it for no other host than that of `url`.
    pub async fn client_for(&self, url: &reqwest::Url) -> Result<reqwest::Client, FetchError> {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let reach = self.trust.reach(host, port);
        let reach = reach.ok_or_else(|| FetchError::Denied(format!("no net grant covers {host}:{port}")))?;
        self.clients.get(url, reach).await
    }

    async fn send(&self, hop: &Hop) -> Result<reqwest::Response, FetchError> {
        let Hop { url, method, headers, body, .. } = hop;
        if self.trust.is_read_only() && (!matches!(method.as_str(), "GET" | "HEAD") || body.is_some()) {
            return Err(FetchError::Denied(format!("a read-only plugin may send GET and HEAD, but not {method}")));
        }
        let mut request = reqwest::Request::new(method.clone(), url.clone());
        *request.headers_mut() = headers.clone();
        // Some servers refuse these without a length.
        if matches!(method.as_str(), "POST" | "PUT" | "PATCH") && body.as_ref().is_none_or(|body| body.is_empty()) {
            request.headers_mut().insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        *request.body_mut() = body.clone().map(Into::into);
        let response = self.client_for(url).await?.execute(request).await;
        response.map_err(|error| FetchError::of(&error.without_url()))
    }

    async fn wait_for_place(&self) -> Result<OwnedSemaphorePermit, FetchError> {
        let mut place = pin!(self.open.clone().acquire_owned());
        loop {
            match timeout(LONGEST_NEGLECT / 10, &mut place).await {
                Ok(place) => return place.map_err(|error| FetchError::of(&error)),
                Err(_) => self.unread.lock().retain(|_, (_, since)| since.elapsed() < LONGEST_NEGLECT),
            }
        }
    }

    fn keep(&self, id: u64, body: Body) {
        self.unread.lock().insert(id, (body, Instant::now()));
    }

    fn take(&self, id: u64) -> Option<Body> {
        self.unread.lock().remove(&id).map(|(body, _)| body)
    }
}
