//! The providers whose accounts any client may sign in to, and how their tokens are got and renewed.
//! A login has the fields that Pi gives it, so either program can use and renew the other's.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pier_config::Env;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{StatusCode, Url};
use serde_json::{Value, json};

use crate::wire::{cause, parse_base_url, read_start};
use crate::{Authenticator, Credentials, http_client, now_ms};

/// In place of the provider's address.
const LOGIN_URL: &str = "PIER_LOGIN_URL";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Before each further try of a renewal that met a passing failure.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// In seconds, for a token that does not say.
const USUAL_LIFE: f64 = 3_600.0;
/// The largest integer that JavaScript holds exactly.
const NEVER: u64 = (1 << 53) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issuer {
    /// Sign in with ChatGPT, where each login registers a client of its own.
    OpenAi,
    /// It issues an API key, which does not expire.
    OpenRouter,
    Xai,
}

#[derive(Clone)]
pub struct Subscription {
    pub issuer: Issuer,
    env: Arc<Env>,
}

/// An issuer's answer, of any status.
pub struct IssuerReply {
    pub status: StatusCode,
    /// `null` if it is not JSON.
    pub body: Value,
}

impl Subscription {
    pub const OPENAI_RESOURCE: &str = "https://api.openai.com/v1";
    /// Without it, a token cannot ask a model.
    pub const OPENAI_PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
    /// The public client that agents share. Each names itself as the `referrer`.
    pub const XAI_CLIENT: &str = "b1a00492-073a-47ea-816f-4c329264a828";

    pub fn of(provider: &str, env: &Arc<Env>) -> Option<Self> {
        let issuer = match provider {
            "openai" => Issuer::OpenAi,
            "openrouter" => Issuer::OpenRouter,
            "xai" => Issuer::Xai,
            _ => return None,
        };
        Some(Self { issuer, env: env.clone() })
    }

    pub fn url(&self, path: &str) -> Result<Url, String> {
        let own = match self.issuer {
            Issuer::OpenAi => "https://auth.openai.com",
            Issuer::OpenRouter => "https://openrouter.ai",
            Issuer::Xai => "https://auth.x.ai",
        };
        let base = self.env.get(LOGIN_URL).unwrap_or(own).trim_end_matches('/');
        parse_base_url(&format!("{base}{path}")).map_err(|problem| format!("{LOGIN_URL} {problem}"))
    }

    /// Posts a grant to the token endpoint.
    pub async fn redeem(&self, grant: &[(&str, &str)]) -> Result<IssuerReply, String> {
        let path = match self.issuer {
            Issuer::OpenAi => "/api/accounts/oauth/token",
            Issuer::OpenRouter => "/api/v1/auth/keys",
            Issuer::Xai => "/oauth2/token",
        };
        self.post(path, grant).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Result<IssuerReply, String> {
        let url = self.url(path)?;
        let (kind, body) = if self.issuer == Issuer::OpenRouter {
            ("application/json", fields.iter().copied().collect::<Value>().to_string())
        } else {
            let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
            ("application/x-www-form-urlencoded", form)
        };
        let client = http_client(&self.env, &url, |builder| builder.timeout(REQUEST_TIMEOUT)).await;
        let request = client.map_err(|error| error.message)?.post(url.clone());
        let sent = request.header(ACCEPT, "application/json").header(CONTENT_TYPE, kind).body(body).send().await;
        let unreached =
            |error: reqwest::Error| format!("cannot reach {}: {}", url.origin().ascii_serialization(), cause(&error));
        let mut response = sent.map_err(unreached)?;
        let body = serde_json::from_slice(&read_start(&mut response).await).unwrap_or_default();
        Ok(IssuerReply { status: response.status(), body })
    }

    /// The login that the token endpoint has granted. It keeps what the reply leaves out of `earlier`, an object.
    pub fn granted(&self, reply: IssuerReply, earlier: Value) -> Result<Value, String> {
        let (body, mut login) = (reply.accepted()?, earlier);
        let token = |name: &str| body[name].as_str().filter(|token| !token.trim().is_empty());
        let lacks = |name: &str| format!("the provider's reply has no {name}");
        if self.issuer == Issuer::OpenRouter {
            return Ok(json!({ "access": token("key").ok_or_else(|| lacks("key"))?, "refresh": "", "expires": NEVER }));
        }
        login["access"] = token("access_token").ok_or_else(|| lacks("access_token"))?.into();
        let refresh = token("refresh_token").or(login["refresh"].as_str()).ok_or_else(|| lacks("refresh_token"))?;
        login["refresh"] = refresh.to_owned().into();
        let life = body["expires_in"].as_f64().filter(|seconds| *seconds > 0.0).unwrap_or(USUAL_LIFE);
        login["expires"] = ((now_ms() as f64 + life * 1_000.0) as u64).min(NEVER).into();
        if let (Issuer::OpenAi, Some(scopes)) = (self.issuer, token("scope")) {
            if !scopes.split_whitespace().any(|scope| scope == Self::OPENAI_PLAN_SCOPE) {
                return Err("the account did not allow its ChatGPT plan to be used".into());
            }
            login["scopes"] = scopes.split_whitespace().collect();
        }
        Ok(login)
    }
}

impl IssuerReply {
    pub fn is_passing_failure(&self) -> bool {
        self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS
    }

    /// The body of a success.
    pub fn accepted(self) -> Result<Value, String> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        let said = ["/error", "/error/message", "/error_description"].map(|at| self.body.pointer(at)?.as_str());
        let said: String = said.into_iter().flatten().map(|text| format!(": {text}")).collect();
        Err(format!("HTTP {}{said}", self.status.as_u16()))
    }
}

#[async_trait]
impl Authenticator for Subscription {
    async fn log_in(&self) -> Result<Value, String> {
        Err("only `pier login` signs in to a subscription".into())
    }

    async fn refresh(&self, login: Value) -> Result<Value, String> {
        let field = |name: &str| login[name].as_str().ok_or_else(|| format!("the login has no {name}"));
        let mut grant = match self.issuer {
            Issuer::OpenAi => vec![("client_id", field("clientId")?), ("resource", Self::OPENAI_RESOURCE)],
            Issuer::Xai => vec![("client_id", Self::XAI_CLIENT)],
            Issuer::OpenRouter => return Ok(login),
        };
        grant.extend([("grant_type", "refresh_token"), ("refresh_token", field("refresh")?)]);
        let mut reply = self.redeem(&grant).await;
        for pause in PAUSES {
            if reply.as_ref().is_ok_and(|reply| !reply.is_passing_failure()) {
                break;
            }
            tokio::time::sleep(pause).await;
            reply = self.redeem(&grant).await;
        }
        self.granted(reply?, login)
    }

    async fn resolve(&self, login: Option<Value>) -> Result<Option<Credentials>, String> {
        let access = login.as_ref().and_then(|login| login["access"].as_str());
        let api_key = Some(access.ok_or("the login has no access token")?.to_owned());
        Ok(Some(Credentials { api_key, ..Credentials::default() }))
    }
}
