//! One request and its whole reply, with no redirect and no retry.

use std::sync::Arc;
use std::time::Duration;

use pier_config::Env;
use pier_service::team::{Outside, read_body};
use reqwest::{Method, RequestBuilder, StatusCode};
use url::Url;

use crate::fault::{Fault, RESPONSE_TOO_LARGE, UNREACHABLE};

const PATIENCE: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 1 << 20;

pub struct Http(Outside);

/// A request that was not done.
pub enum Failure {
    /// It never left, or Cloudflare said no.
    Refused(Fault),
    /// Cloudflare may have acted on it.
    Unknown(Fault),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(fault) | Failure::Unknown(fault) => fault,
        }
    }
}

impl Http {
    pub fn new(env: Arc<Env>) -> Self {
        Self(Outside::new(env))
    }

    pub async fn exchange(
        &self,
        method: Method,
        url: &str,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(StatusCode, Vec<u8>), Failure> {
        let unreachable = || Failure::Refused(Fault::new(UNREACHABLE, "Cloudflare cannot be reached"));
        let lost = |_| Failure::Unknown(Fault::new(UNREACHABLE, "Cloudflare's reply did not arrive"));
        let url = Url::parse(url).map_err(|_| unreachable())?;
        let request = self.0.request(method, url).await.map_err(|_| unreachable())?;

        let mut reply = match complete(request.timeout(PATIENCE)).send().await {
            Err(error) if error.is_connect() || error.is_builder() => return Err(unreachable()),
            sent => sent.map_err(lost)?,
        };
        let too_large = || Failure::Unknown(Fault::new(RESPONSE_TOO_LARGE, "Cloudflare's reply is over 1 MiB"));
        let body = read_body(&mut reply, LARGEST_REPLY).await.map_err(lost)?.ok_or_else(too_large)?;
        Ok((reply.status(), body))
    }
}
