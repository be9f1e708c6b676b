//! The operator's trip to Cloudflare's consent page and back.

use std::sync::Arc;

use pier_service::team::{Returned, Stored, is_confidential};
use pier_service::{Actor, ErrorKind, Login, Revised, Service, ServiceError};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Grant;
use super::client::{Client, Tokens};
use crate::api::Http;
use crate::fault::{Fault, OAUTH_FAILED};
use crate::session::Session;
use crate::settings::CloudflareSettings;

pub const CALLBACK: &str = "/api/admin/cloudflare/callback";
const OFFLINE: &str = "offline_access";

#[derive(Serialize, Deserialize)]
struct Trip {
    revision: i64,
    callback: String,
}

impl Stored for Trip {
    const KIND: &'static str = "cloudflare.trip";
}

/// Returns the page to send the operator to.
pub async fn begin(session: &Session, by: &Actor, login: &Login, origin: &str) -> Result<String, ServiceError> {
    Client::of(session)?;
    let (settings, callback) = (&session.settings, format!("{origin}{CALLBACK}"));
    if !Url::parse(&callback).is_ok_and(|url| is_confidential(&url)) {
        let rule = "OAuth needs Pier at an https:// address, or on loopback (see PIER_PUBLIC_URL)";
        return Err(ServiceError::new(ErrorKind::Conflict, "cloudflare_https_required", rule));
    }
    let trip = Trip { revision: session.revision, callback: callback.clone() };
    let handshake = session.service.team().begin_handshake(by, login, trip).await?;
    let scopes = settings.scopes.iter().map(String::as_str).filter(|scope| *scope != OFFLINE).chain([OFFLINE]);
    let scope = scopes.collect::<Vec<_>>().join(" ");
    let query = [
        ("response_type", "code"),
        ("client_id", settings.client_id.as_str()),
        ("redirect_uri", callback.as_str()),
        ("scope", scope.as_str()),
        ("state", handshake.state.as_str()),
        ("code_challenge", handshake.challenge.as_str()),
        ("code_challenge_method", "S256"),
    ];
    let page = Url::parse_with_params(&format!("{}/auth", settings.oauth_url), query);
    Ok(page.map_err(ServiceError::invalid)?.into())
}

/// The state is used up first, whatever follows. Without a code, consent was refused.
pub async fn finish(
    http: Arc<Http>,
    service: Service,
    login: Login,
    state: String,
    code: Option<String>,
) -> Result<(), ServiceError> {
    let Returned { by, verifier, value: trip } = service.team().finish_handshake::<Trip>(&login, &state).await?;
    let code = code.ok_or_else(|| Fault::new("cloudflare_consent_refused", "Cloudflare gave no consent"))?;
    let session = Session::of(&http, &service, &by.workspace)?;
    if session.revision != trip.revision {
        return Err(ServiceError::version_conflict());
    }
    let client = Client::of(&session)?;
    let form = [
        ("grant_type", "authorization_code"),
        ("code", code.as_str()),
        ("redirect_uri", trip.callback.as_str()),
        ("code_verifier", verifier.as_str()),
    ];
    let tokens = client.tokens(&form).await.map_err(Fault::from)?;
    let adopted = adopt(&session, &by, &tokens).await;
    if adopted.is_err() {
        client.revoke(&tokens.access, tokens.refresh.as_deref()).await;
    }
    adopted
}

async fn adopt(session: &Session, by: &Actor, tokens: &Tokens) -> Result<(), ServiceError> {
    if tokens.refresh.is_none() {
        return Err(Fault::new(OAUTH_FAILED, "Cloudflare issued no refresh token").into());
    }
    session.api_with(tokens.access.clone())?.account().await?;
    let value = CloudflareSettings { enabled: true, ..session.settings.clone() };
    let grant = Grant::LiveUntil(tokens.expires_at).text();
    session.service.team().save(by, Revised { revision: session.revision, value }, &tokens.secrets(&grant)).await?;
    Ok(())
}
