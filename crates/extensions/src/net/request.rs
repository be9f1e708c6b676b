//! A request, and what each redirect makes of it, by the Fetch standard.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, Url};
use serde::Deserialize;

use super::FetchError;

const MOST_REDIRECTS: u8 = 20;
/// These say where a request goes and where it ends, so a plugin could use them to reach past a grant.
const FRAMING: [&str; 6] = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "expect"];
const ABOUT_THE_BODY: [&str; 4] = ["content-encoding", "content-language", "content-location", "content-type"];
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

#[derive(Deserialize)]
pub struct Request {
    pub id: u64,
    url: String,
    method: String,
    /// Each character stands for one byte.
    headers: Vec<(String, String)>,
    /// In base64.
    body: Option<String>,
    redirect: RedirectMode,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RedirectMode {
    Follow,
    Manual,
    Error,
}

pub struct Hop {
    pub url: Url,
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
    pub redirects: u8,
    mode: RedirectMode,
}

impl Hop {
    pub fn first(request: Request) -> Result<Self, FetchError> {
        let method = request.method.parse().ok().filter(|method| method != Method::CONNECT);
        let body = request.body.map(|body| BASE64_STANDARD.decode(body)).transpose();
        Ok(Self {
            url: web_url(request.url.parse().ok())?,
            method: method.ok_or(FetchError::Invalid("invalid method"))?,
            headers: headers(&request.headers).ok_or(FetchError::Invalid("invalid header"))?,
            body: body.map_err(|_| FetchError::Invalid("invalid body"))?.map(Bytes::from),
            redirects: 0,
            mode: request.redirect,
        })
    }

    /// Becomes the next request if `response` leads to one, and says whether it does.
    pub fn follow(&mut self, response: &Response) -> Result<bool, FetchError> {
        let status = response.status().as_u16();
        let location = match (self.mode, response.headers().get(header::LOCATION)) {
            _ if !matches!(status, 301..=303 | 307 | 308) => return Ok(false),
            (RedirectMode::Error, _) => return Err(FetchError::Invalid("unexpected redirect")),
            (RedirectMode::Manual, _) | (_, None) => return Ok(false),
            _ if self.redirects == MOST_REDIRECTS => return Err(FetchError::Invalid("redirect count exceeded")),
            (RedirectMode::Follow, Some(location)) => String::from_utf8_lossy(location.as_bytes()),
        };
        let url = web_url(self.url.join(&location).ok())?;
        let becomes_get = match status {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.drop_headers(&ABOUT_THE_BODY);
        }
        if url.origin() != self.url.origin() {
            self.drop_headers(&CREDENTIALS);
        }
        (self.url, self.redirects) = (url, self.redirects + 1);
        Ok(true)
    }

    fn drop_headers(&mut self, names: &[&str]) {
        for name in names {
            self.headers.remove(*name);
        }
    }
}

fn web_url(url: Option<Url>) -> Result<Url, FetchError> {
    let mut url = url.ok_or(FetchError::Invalid("Invalid URL"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(FetchError::Invalid("URL scheme must be a HTTP(S) scheme"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(FetchError::Invalid("URL includes credentials"));
    }
    url.set_fragment(None);
    Ok(url)
}

/// With Node's defaults.
fn headers(given: &[(String, String)]) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let name: HeaderName = name.parse().ok()?;
        let bytes = value.chars().map(|character| u8::try_from(character).ok()).collect::<Option<Vec<_>>>()?;
        if !FRAMING.contains(&name.as_str()) {
            headers.try_append(name, HeaderValue::from_bytes(&bytes).ok()?).ok()?;
        }
    }
    // A range of a compressed body could not be decoded.
    let encodings = if headers.contains_key(header::RANGE) { "identity" } else { "gzip, deflate" };
    for (name, value) in [("accept-encoding", encodings), ("accept-language", "*"), ("user-agent", "node")] {
        headers.try_entry(name).ok()?.or_try_insert(HeaderValue::from_static(value)).ok()?;
    }
    Some(headers)
}
