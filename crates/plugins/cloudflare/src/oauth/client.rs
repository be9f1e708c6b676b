//! Cloudflare's token and revocation endpoints (RFC 6749 and 7009).

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use pier_config::Secrets;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::api::{Failure, Http};
use crate::fault::{Fault, NOT_CONFIGURED, OAUTH_FAILED};
use crate::session::Session;
use crate::settings::{AuthMethod, CLIENT_SECRET, is_word, sealed};

const LONGEST_TOKEN: usize = 8192;

pub struct Client {
    http: Arc<Http>,
    url: String,
    id: String,
    secret: String,
    known: Secrets,
}

pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    pub expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: u32,
}

impl Client {
    pub fn of(Session { http, workspace, settings, .. }: &Session) -> Result<Self, Fault> {
        let secret = sealed(workspace, CLIENT_SECRET).filter(|_| settings.auth_method == AuthMethod::Oauth);
        let secret = secret.ok_or_else(|| Fault::new(NOT_CONFIGURED, "save an OAuth client's id and secret first"))?;
        let (url, id, known) =
            (settings.oauth_url.clone(), settings.client_id.clone(), workspace.engine.secrets.clone());
        Ok(Self { http: http.clone(), url, id, secret: secret.to_owned(), known })
    }

    /// `Refused` only if the request never left, since any answer may have used up the code or the refresh token.
    pub async fn tokens(&self, form: &[(&str, &str)]) -> Result<Tokens, Failure> {
        let asked_at = Timestamp::now();
        let (status, body) = self.post("token", form).await?;
        let issued = serde_json::from_slice::<Issued>(&body).ok();
        let issued = issued.filter(|it| status.is_success() && is_word(&it.access_token, LONGEST_TOKEN));
        let Some(Issued { access_token: access, refresh_token, expires_in }) = issued else {
            let message = format!("Cloudflare issued no tokens (status {})", status.as_u16());
            return Err(Failure::Unknown(Fault::new(OAUTH_FAILED, message)));
        };
        let refresh = refresh_token.filter(|token| is_word(token, LONGEST_TOKEN));
        refresh.iter().chain([&access]).for_each(|token| self.known.add(token));
        Ok(Tokens { access, refresh, expires_at: asked_at + SignedDuration::from_secs(expires_in.into()) })
    }

    /// Whether Cloudflare confirmed it for each.
    pub async fn revoke(&self, access: &str, refresh: Option<&str>) -> bool {
        let mut is_confirmed = true;
        for (hint, token) in [("refresh_token", refresh), ("access_token", Some(access))] {
            let Some(token) = token else { continue };
            let reply = self.post("revoke", &[("token", token), ("token_type_hint", hint)]).await;
            is_confirmed &= reply.is_ok_and(|(status, _)| status.is_success());
        }
        is_confirmed
    }

    async fn post(&self, endpoint: &str, form: &[(&str, &str)]) -> Result<(StatusCode, Vec<u8>), Failure> {
        // RFC 6749, section 2.3.1: both halves are form-encoded before they are joined.
        let encode = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        let body = Serializer::new(String::new()).extend_pairs(form).finish();
        let url = format!("{}/{endpoint}", self.url);
        let exchange = self.http.exchange(Method::POST, &url, |request| {
            let request = request.basic_auth(encode(&self.id), Some(encode(&self.secret)));
            request
                .header(ACCEPT, "application/json")
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(body)
        });
        exchange.await
    }
}
