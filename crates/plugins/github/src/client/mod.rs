//! Requests to GitHub's REST API. None is retried, and none follows a redirect with its token.

mod access;
mod app;
mod error;
mod issues;
mod oauth;
mod tarball;

use std::sync::Arc;
use std::time::Duration;

use pier_config::Env;
use pier_service::team::{Outside, read_body};
use reqwest::header::{ACCEPT, LINK};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub use access::{Access, Operation, Permission};
pub(crate) use app::{AppApi, AppKey};
pub use error::{FAULTS, GithubError, Written};
pub use issues::{Issue, marked, marker};

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 32 << 20;
const LARGEST_REFUSAL: usize = 64 << 10;

/// The connections to GitHub, made on first use. Clones share them.
#[derive(Clone)]
pub struct Github(Arc<Outside>);

/// One API, and the token that it is shown.
#[derive(Clone)]
pub(crate) struct Api {
    github: Github,
    base: String,
    token: Option<String>,
}

impl Github {
    /// `env` names the proxies.
    pub fn new(env: Arc<Env>) -> Self {
        Self(Arc::new(Outside::new(env)))
    }

    pub(crate) fn api(&self, base: &str, token: Option<String>) -> Api {
        Api { github: self.clone(), base: base.to_owned(), token }
    }

    async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, GithubError> {
        let request = self.0.request(method, url).await;
        Ok(request.map_err(|error| GithubError::new("github_unreachable", error))?.timeout(TIMEOUT))
    }
}

impl Api {
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T, GithubError> {
        json(send(self.request(Method::GET, self.url(path, query)?).await?).await?).await
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, GithubError> {
        let mut request = self.request(method, self.url(path, &[])?).await?;
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        json(send(request).await?).await
    }

    /// `field` holds each page's items, where the page is not itself a list.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        field: Option<&str>,
        most: usize,
    ) -> Result<Vec<T>, GithubError> {
        let (mut items, mut next) = (Vec::new(), Some(self.first_page(path, query)?));
        while let Some(url) = next.take().filter(|_| items.len() < most) {
            let (mut page, following): (Value, _) = self.page(url).await?;
            if let Some(field) = field {
                page = page.get_mut(field).map(Value::take).unwrap_or_default();
            }
            let page: Vec<T> = serde_json::from_value(page).map_err(unreadable)?;
            next = following.filter(|_| !page.is_empty());
            items.extend(page);
        }
        items.truncate(most);
        Ok(items)
    }

    fn first_page(&self, path: &str, query: &[(&str, &str)]) -> Result<Url, GithubError> {
        self.url(path, &[query, &[("per_page", "100")]].concat())
    }

    /// With the next page's URL, which must be on the same host, since it will be sent the token.
    async fn page<T: DeserializeOwned>(&self, url: Url) -> Result<(T, Option<Url>), GithubError> {
        let response = send(self.request(Method::GET, url.clone()).await?).await?;
        let links = response.headers().get(LINK).and_then(|links| links.to_str().ok()).unwrap_or_default();
        let next = links.split('<').filter_map(|link| link.split_once('>')).find(|it| it.1.contains("rel=\"next\""));
        let next = next.map(|(next, _)| url.join(next).map_err(unreadable)).transpose()?;
        if next.as_ref().is_some_and(|next| next.origin() != url.origin()) {
            return Err(unreadable("its next page is on another host"));
        }
        Ok((json(response).await?, next))
    }

    fn url(&self, path: &str, query: &[(&str, &str)]) -> Result<Url, GithubError> {
        let url = Url::parse(&format!("{}{path}", self.base));
        let mut url = url.map_err(|error| GithubError::new("github_unreachable", error))?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(url)
    }

    async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, GithubError> {
        // Enterprise Server refuses a version that it does not know. Pier reads no field that differs between these.
        let version = if self.base.ends_with("/api/v3") { "2022-11-28" } else { "2026-03-10" };
        let request = self.github.request(method, url).await?;
        let request = request.header(ACCEPT, "application/vnd.github+json").header("x-github-api-version", version);
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }
}

/// Percent-encodes one segment of a path.
pub fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

async fn send(request: RequestBuilder) -> Result<Response, GithubError> {
    successful(request.send().await.map_err(GithubError::of_transport)?).await
}

async fn successful(mut response: Response) -> Result<Response, GithubError> {
    if response.status().is_success() {
        return Ok(response);
    }
    let body = read(&mut response, LARGEST_REFUSAL).await.unwrap_or_default();
    Err(GithubError::of_reply(response.status(), response.headers(), &body))
}

/// An empty reply reads as `null`.
async fn json<T: DeserializeOwned>(mut response: Response) -> Result<T, GithubError> {
    let body = read(&mut response, LARGEST_REPLY).await?;
    // The parser's own message may quote the reply, which may hold a token.
    serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
        .map_err(|_| unreadable("it has another shape"))
}

async fn read(response: &mut Response, most: usize) -> Result<Vec<u8>, GithubError> {
    read_body(response, most).await.map_err(GithubError::of_transport)?.ok_or_else(|| too_large(most as u64))
}

fn too_large(most: u64) -> GithubError {
    GithubError::new("github_too_large", format!("GitHub sent more than {most} bytes"))
}

fn unreadable(cause: impl std::fmt::Display) -> GithubError {
    GithubError::new("github_unavailable", format!("GitHub's reply cannot be read: {cause}"))
}
