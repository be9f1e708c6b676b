//! The connections that all requests share.

use std::convert::Infallible;
use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use pier_config::Env;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Body, Client, ClientBuilder, NoProxy, Proxy, Response, Url, redirect};
use tokio::sync::OnceCell;

use crate::{Fence, ModelError, ModelErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a provider may stay silent, before its response or within it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
pub(super) const LARGEST_ERROR_BODY: usize = 64 << 10;

pub(crate) struct Http {
    env: Arc<Env>,
    /// By whether the URL is `https`, then by whether it is on loopback. Each is built on first use.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Http {
    pub fn new(env: Arc<Env>) -> Self {
        Self { env, clients: Default::default() }
    }

    /// Posts JSON that comes in pieces. A response of any status is a success here.
    pub(super) async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        body: Vec<Bytes>,
        fence: Option<&dyn Fence>,
    ) -> Result<Response, ModelError> {
        let shared = &self.clients[usize::from(url.scheme() == "https")][usize::from(is_loopback(url))];
        let client = match fence {
            Some(fence) => &fence.client_for(url).await.map_err(ModelError::unsent)?,
            None => shared.get_or_try_init(|| http_client(&self.env, url, |builder| builder)).await?,
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("text/event-stream"));
        headers.insert(CONTENT_LENGTH, body.iter().map(Bytes::len).sum::<usize>().into());
        // As a stream it is freed once written, and not held while the model thinks.
        let body = Body::wrap_stream(futures_util::stream::iter(body.into_iter().map(Ok::<_, Infallible>)));
        match client.post(url.clone()).headers(headers).body(body).send().await {
            Ok(response) => Ok(response),
            Err(error) if error.is_connect() => {
                let message = format!("cannot reach {}: {}", url.origin().ascii_serialization(), cause(&error));
                // No wait mends a certificate or a missing grant, and those errors arrive only as text.
                let kind = if message.contains("peer certificate") || message.contains("net grant") {
                    ModelErrorKind::Rejected
                } else {
                    ModelErrorKind::Transient
                };
                Err(ModelError { kind, ..ModelError::unsent(message) })
            }
            Err(error) => Err(broken(&error)),
        }
    }
}

/// A client for URLs with the scheme of `url` that are on loopback if it is. It follows no redirects.
pub async fn http_client(
    env: &Env,
    url: &Url,
    customise: impl FnOnce(ClientBuilder) -> ClientBuilder,
) -> Result<Client, ModelError> {
    let variable = |lowercase: &str| env.get(lowercase).or_else(|| env.get(&lowercase.to_ascii_uppercase()));
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build")]
    let crypto = rustls::crypto::ring::default_provider();
    // This fails only if the process has chosen a provider already, and then that one serves.
    let _ = crypto.install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("pier/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT)
        .redirect(redirect::Policy::none())
        .no_proxy();
    let proxy = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
    let proxy = proxy.filter(|_| !is_loopback(url));
    if let Some(proxy) = proxy {
        let proxy = Proxy::all(proxy).map_err(|_| ModelError::unsent("the proxy variable does not hold a URL"))?;
        builder = builder.proxy(proxy.no_proxy(variable("no_proxy").and_then(NoProxy::from_string)));
    }
    let builder = customise(builder);
    let unbuilt = |error: &dyn Error| ModelError::unsent(format!("cannot set up HTTP: {}", cause(error)));
    let built = if url.scheme() == "https" || proxy.is_some_and(|proxy| proxy.starts_with("https:")) {
        // Reading the system's roots takes milliseconds of file work.
        tokio::task::spawn_blocking(|| builder.build()).await.map_err(|error| unbuilt(&error))?
    } else {
        builder.tls_certs_only([]).build()
    };
    built.map_err(|error| unbuilt(&error))
}

/// The error does not quote the URL, which may hold a password.
pub(crate) fn parse_base_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ if text.is_empty() => Err("is missing"),
        _ => Err("must be an http:// or https:// URL"),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
}

/// A connection that failed after the request may have arrived.
pub(super) fn broken(error: &reqwest::Error) -> ModelError {
    let message = match error.is_timeout() {
        true => format!("nothing arrived for {} seconds", IDLE_TIMEOUT.as_secs()),
        false => format!("the connection broke: {}", cause(error)),
    };
    ModelError::new(ModelErrorKind::Transient, message)
}

pub(crate) fn cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// As much of a short body as arrives.
pub(crate) async fn read_start(response: &mut Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < LARGEST_ERROR_BODY
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

pub(super) async fn refusal(mut response: Response) -> ModelError {
    let (status, body) = (response.status(), read_start(&mut response).await);
    let error = ModelError::from_body(Some(status.as_u16()), &String::from_utf8_lossy(&body));
    let said = match error.message.as_str() {
        _ if status.is_redirection() => "a redirect is not followed, as it would carry the key; correct the baseUrl",
        "" => status.canonical_reason().unwrap_or("no explanation"),
        said => said,
    };
    ModelError {
        kind: error.kind,
        message: format!("HTTP {}: {said}", status.as_u16()),
        retry_after: retry_after(response.headers()).or(error.retry_after),
        // A gateway that gave up waiting does not know what the model behind it did.
        may_be_billed: matches!(status.as_u16(), 504 | 524),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
