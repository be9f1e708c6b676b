//! Requests and their outcomes. The token is part of every URL, so no error of reqwest's leaves this file.

use std::sync::Arc;
use std::time::Duration;

use pier_config::Env;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, SetupError};

pub const DEFAULT_API_ROOT: &str = "https://api.telegram.org";
pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// For a 429 that names no wait, as a proxy's may not.
const DEFAULT_WAIT_SECONDS: u64 = 5;

/// A bot's connection to Telegram. It never repeats a request: [`Error`] says whether the caller may.
#[derive(Clone)]
pub struct Bot(Arc<Connection>);

struct Connection {
    http: Client,
    root: String,
    id: u64,
    token: String,
}

#[derive(Deserialize)]
struct Envelope {
    result: Option<Box<RawValue>>,
    description: Option<String>,
    parameters: Option<Advice>,
}

#[derive(Deserialize)]
struct Advice {
    retry_after: Option<u64>,
}

/// The id of the bot that a well-formed token belongs to.
pub fn check_token(token: &str) -> Result<u64, SetupError> {
    let (id, secret) = token.split_once(':').ok_or(SetupError::Token)?;
    let well_formed = id.len() >= 5
        && id.bytes().all(|byte| byte.is_ascii_digit())
        && secret.len() >= 30
        && secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    id.parse().ok().filter(|_| well_formed).ok_or(SetupError::Token)
}

impl Bot {
    /// Makes no request. `env` may name a proxy.
    pub async fn new(env: &Env, api_root: &str, token: &str) -> Result<Self, SetupError> {
        let id = check_token(token)?;
        let url = Url::parse(api_root).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(SetupError::ApiRoot)?;
        let http = pier_model::http_client(env, &url, |builder| builder).await;
        let http = http.map_err(|error| SetupError::Http(error.message))?;
        let root = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self(Arc::new(Connection { http, root, id, token: token.to_owned() })))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Calls a method, leaving out the parameters that are null.
    pub(crate) async fn call(&self, method: &str, parameters: Value) -> Result<Box<RawValue>, Error> {
        self.call_within(CALL_TIMEOUT, method, parameters).await
    }

    pub(crate) async fn call_within(
        &self,
        timeout: Duration,
        method: &str,
        mut parameters: Value,
    ) -> Result<Box<RawValue>, Error> {
        if let Some(fields) = parameters.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let request = self.post(method).header(CONTENT_TYPE, "application/json").body(parameters.to_string());
        self.result_of(request.timeout(timeout)).await
    }

    pub(crate) fn post(&self, method: &str) -> RequestBuilder {
        self.0.http.post(format!("{}/bot{}/{method}", self.0.root, self.0.token))
    }

    pub(crate) fn get_file(&self, path: &str) -> RequestBuilder {
        self.0.http.get(format!("{}/file/bot{}/{path}", self.0.root, self.0.token))
    }

    pub(crate) async fn result_of(&self, request: RequestBuilder) -> Result<Box<RawValue>, Error> {
        let body = self.accepted(request).await?.bytes().await.map_err(|error| self.failure(&error))?;
        match serde_json::from_slice(&body) {
            Ok(Envelope { result: Some(result), .. }) => Ok(result),
            _ => Err(Error::Unknown("the response is not the Bot API's".to_owned())),
        }
    }

    /// The response, if its status is a success.
    pub(crate) async fn accepted(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await.map_err(|error| self.failure(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let envelope: Option<Envelope> =
            response.bytes().await.ok().and_then(|body| serde_json::from_slice(&body).ok());
        let (description, advice) = envelope.map(|envelope| (envelope.description, envelope.parameters)).unzip();
        let description = description.flatten();
        let description = self.redact(description.as_deref().or(status.canonical_reason()).unwrap_or_default());
        Err(match status {
            StatusCode::UNAUTHORIZED => Error::Unauthorized,
            StatusCode::CONFLICT => Error::Conflict(description),
            StatusCode::TOO_MANY_REQUESTS => {
                let seconds = advice.flatten().and_then(|advice| advice.retry_after).unwrap_or(DEFAULT_WAIT_SECONDS);
                Error::RateLimited { retry_after: Duration::from_secs(seconds) }
            }
            _ if status.is_server_error() => Error::Unknown(format!("HTTP {}: {description}", status.as_u16())),
            _ => Error::Refused { code: status.as_u16(), description },
        })
    }

    pub(crate) fn failure(&self, error: &reqwest::Error) -> Error {
        let mut cause: &dyn std::error::Error = error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        let cause = self.redact(&cause.to_string());
        if error.is_connect() || error.is_builder() { Error::NotSent(cause) } else { Error::Unknown(cause) }
    }

    /// Looks for the token's secret half, since a URL may have the colon before it escaped.
    fn redact(&self, text: &str) -> String {
        text.replace(self.0.token.rsplit(':').next().unwrap_or(&self.0.token), "[token]")
    }
}

pub(crate) fn read<T: DeserializeOwned>(result: &RawValue) -> Result<T, Error> {
    serde_json::from_str(result.get()).map_err(|_| Error::Unknown("the result is not in the Bot API's form".to_owned()))
}
