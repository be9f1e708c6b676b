//! How a built-in reaches an outside service: which addresses may be given a secret, and clients that repeat nothing.

use std::sync::Arc;
use std::time::Duration;

use pier_config::Env;
use pier_model::{ModelError, http_client, is_loopback};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, Url};
use tokio::sync::OnceCell;

use crate::ServiceError;

/// Shorter than any request's time, so that a write whose connection never opened is known to have had no effect.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);
/// A write on a connection that the server has just closed would have an unknown outcome, so none is kept for long.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);
const LONGEST_URL: usize = 2_048;

/// Connections, made on first use.
pub struct Outside {
    env: Arc<Env>,
    /// By whether the URL is `https`, then by whether it is on loopback.
    clients: [[OnceCell<Client>; 2]; 2],
}

/// A reply's body, or `None` as soon as it has more than `most` bytes.
pub async fn read_body(response: &mut Response, most: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

impl Outside {
    /// `env` names the proxies.
    pub fn new(env: Arc<Env>) -> Self {
        Self { env, clients: Default::default() }
    }

    /// It is neither retried nor redirected.
    pub async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, ModelError> {
        let shared = &self.clients[usize::from(url.scheme() == "https")][usize::from(is_loopback(&url))];
        let customise = |builder: ClientBuilder| {
            builder.retry(reqwest::retry::never()).connect_timeout(CONNECT_TIMEOUT).pool_idle_timeout(IDLE_CONNECTION)
        };
        let client = shared.get_or_try_init(|| http_client(&self.env, &url, customise)).await?;
        Ok(client.request(method, url))
    }
}

/// Whether a secret may be sent there.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// A setting that says where a service is, without its last slash. The error names it as `field`.
pub fn base_url(field: &str, text: &str) -> Result<String, ServiceError> {
    let is_plain = |url: &Url| {
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none()
    };
    let url = Url::parse(text).ok().filter(|url| text.len() <= LONGEST_URL && is_confidential(url) && is_plain(url));
    url.map(|url| url.as_str().trim_end_matches('/').to_owned()).ok_or_else(|| {
        ServiceError::invalid(format!("{field} must be an https:// URL with no user or query (or http:// on loopback)"))
    })
}
