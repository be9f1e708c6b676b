//! Cloudflare's v4 API, for one account and one token.

mod http;
mod resources;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use http::{Failure, Http};
pub use resources::{Account, Deployment, Page, PageInfo, Project, Record, Zone};

use crate::fault::{ACCESS_DENIED, Fault, NOT_FOUND, RATE_LIMITED, RECORD_CONFLICT, REQUEST_FAILED, ZONE_DENIED};
use crate::names::Id;

const NO_SUCH_RECORD: u64 = 81044;
/// Another record has the name, or an identical one exists.
const CONFLICTS: [u64; 4] = [81053, 81054, 81057, 81058];
/// Tokens that are malformed or unknown. These may come with status 400.
const BAD_TOKENS: [u64; 4] = [6003, 9106, 9109, 10000];

pub struct Api<'a> {
    pub http: &'a Http,
    pub url: &'a str,
    pub account: Id,
    pub token: String,
}

#[derive(Deserialize)]
struct Success<T> {
    success: bool,
    result: T,
    result_info: Option<PageInfo>,
}

impl Api<'_> {
    pub async fn account(&self) -> Result<Account, Fault> {
        Ok(self.call(Method::GET, &format!("/accounts/{}", self.account), &[], None).await?.result)
    }

    /// A token may reach several accounts, and a zone may move between them.
    pub async fn zone(&self, id: &Id) -> Result<Zone, Fault> {
        let zone: Zone = self.call(Method::GET, &format!("/zones/{id}"), &[], None).await?.result;
        if zone.account.id != self.account.to_string() {
            return Err(Fault::new(ZONE_DENIED, format!("the zone {id} belongs to another account")));
        }
        Ok(zone)
    }

    /// `None` only where Cloudflare says that this record does not exist: a proxy's 404 proves nothing.
    pub async fn record(&self, zone: &Id, id: &Id) -> Result<Option<Record>, Fault> {
        let (status, body) = self.send(Method::GET, &format!("/zones/{zone}/dns_records/{id}"), &[], None).await?;
        if status == StatusCode::NOT_FOUND && error_codes(&body).contains(&NO_SUCH_RECORD) {
            return Ok(None);
        }
        Ok(Some(read(status, &body)?.result))
    }

    pub async fn page<T: DeserializeOwned>(
        &self,
        path: &str,
        filters: &[(&str, &str)],
        page: u64,
        size: u64,
    ) -> Result<Page<T>, Fault> {
        let (page, size) = (page.to_string(), size.to_string());
        let query = [filters, &[("page", page.as_str()), ("per_page", size.as_str())]].concat();
        let Success { result, result_info, .. } = self.call(Method::GET, path, &query, None).await?;
        Ok(Page { result, result_info: result_info.unwrap_or_default() })
    }

    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<T, Failure> {
        Ok(self.call(method, path, &[], body).await?.result)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Success<T>, Failure> {
        let (status, body) = self.send(method, path, query, body).await?;
        read(status, &body)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let url = format!("{}{path}", self.url);
        let exchange = self.http.exchange(method, &url, |request| {
            let request = request.bearer_auth(&self.token).query(query);
            match body {
                Some(body) => request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
                None => request,
            }
        });
        exchange.await
    }
}

fn read<T: DeserializeOwned>(status: StatusCode, body: &[u8]) -> Result<Success<T>, Failure> {
    if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT {
        return Err(Failure::Refused(refusal(status, &error_codes(body))));
    }
    let reply = serde_json::from_slice::<Success<T>>(body).ok().filter(|it| it.success && status.is_success());
    let message = || format!("Cloudflare answered with status {} and no result", status.as_u16());
    reply.ok_or_else(|| Failure::Unknown(Fault::new(REQUEST_FAILED, message())))
}

fn refusal(status: StatusCode, codes: &[u64]) -> Fault {
    let is_among = |known: &[u64]| codes.iter().any(|code| known.contains(code));
    match status.as_u16() {
        429 => Fault::new(RATE_LIMITED, "Cloudflare's rate limit is reached: try again in five minutes"),
        404 => Fault::new(NOT_FOUND, "Cloudflare has no such thing"),
        status if status == 401 || status == 403 || is_among(&BAD_TOKENS) => {
            Fault::new(ACCESS_DENIED, "Cloudflare refused the token: it is not valid, or it lacks a permission")
        }
        _ if is_among(&CONFLICTS) => Fault::new(RECORD_CONFLICT, "another record stands in the way"),
        status => Fault::new(REQUEST_FAILED, format!("Cloudflare refused the request with status {status}")),
    }
}

fn error_codes(body: &[u8]) -> Vec<u64> {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    reply["errors"].as_array().into_iter().flatten().filter_map(|error| error["code"].as_u64()).collect()
}
