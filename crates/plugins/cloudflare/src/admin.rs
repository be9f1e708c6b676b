//! What an operator does: save the settings, pick zones and disconnect.

use pier_service::{Actor, ErrorKind, Revised, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::Zone;
use crate::oauth::{self, Grant};
use crate::session::Session;
use crate::settings::{API_TOKEN, AuthMethod, CLIENT_SECRET, CloudflareSettings, is_word, sealed};

const ZONES_PAGE_SIZE: u64 = 50;
const MOST_ZONE_PAGES: u64 = 20;

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CloudflareConnection {
    Disconnected,
    Connected,
    ReconnectRequired,
}

/// A secret that is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CloudflareUpdate {
    revision: i64,
    value: CloudflareSettings,
    api_token: Option<String>,
    client_secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CloudflareZone {
    id: String,
    name: String,
}

impl CloudflareConnection {
    pub fn of(workspace: &Workspace) -> Self {
        match Grant::of(workspace) {
            Some(grant) if grant.needs_reconnect() => Self::ReconnectRequired,
            None if sealed(workspace, API_TOKEN).is_none() => Self::Disconnected,
            _ => Self::Connected,
        }
    }
}

pub async fn save(session: &Session, by: &Actor, update: CloudflareUpdate) -> Result<(), ServiceError> {
    if update.revision != session.revision {
        return Err(ServiceError::version_conflict());
    }
    let value = update.value.checked()?;
    let is_oauth = value.auth_method == AuthMethod::Oauth;
    let token = checked_secret("apiToken", update.api_token.as_deref(), !is_oauth)?;
    let client_secret = checked_secret("clientSecret", update.client_secret.as_deref(), is_oauth)?;
    let is_connected = CloudflareConnection::of(&session.workspace) != CloudflareConnection::Disconnected;
    // Otherwise a token that nobody may read could be sent to any address.
    if is_connected && !value.has_connection_of(&session.settings) {
        let rule = "disconnect before you change the method, an address, or OAuth's account, client or scopes";
        return Err(ServiceError::new(ErrorKind::Conflict, "cloudflare_disconnect_required", rule));
    }
    if value.enabled && !is_connected && token.is_none() {
        return Err(ServiceError::invalid("enabled: give an API token, or connect with OAuth, first"));
    }
    let mut secrets = Vec::new();
    if token.is_some() {
        secrets.push((API_TOKEN, token));
    }
    if client_secret.is_some() || !is_oauth || !value.has_client_of(&session.settings) {
        secrets.push((CLIENT_SECRET, client_secret));
    }
    session.service.team().save(by, Revised { revision: session.revision, value }, &secrets).await.map(drop)
}

fn checked_secret<'a>(field: &str, secret: Option<&'a str>, is_used: bool) -> Result<Option<&'a str>, ServiceError> {
    match secret.map(str::trim) {
        Some(_) if !is_used => Err(ServiceError::invalid(format!("{field}: it belongs to the other authMethod"))),
        Some(secret) if !is_word(secret, 4096) => {
            Err(ServiceError::invalid(format!("{field}: it must be 1 to 4096 ASCII characters, without spaces")))
        }
        secret => Ok(secret),
    }
}

/// The account's zones that the token can see, granted or not.
pub async fn zones(session: &Session) -> Result<Vec<CloudflareZone>, ServiceError> {
    let (api, mut zones) = (session.api().await?, Vec::new());
    let filters = [("account.id", session.settings.account_id.as_str())];
    for number in 1..=MOST_ZONE_PAGES {
        let page = api.page::<Zone>("/zones", &filters, number, ZONES_PAGE_SIZE).await?;
        let is_last = page.result.is_empty() || page.result_info.total_pages.is_some_and(|last| number >= last);
        zones.extend(page.result.into_iter().map(|Zone { id, name, .. }| CloudflareZone { id, name }));
        if is_last {
            break;
        }
    }
    Ok(zones)
}

/// Forgets the tokens before it revokes them, and returns whether Cloudflare confirmed that.
pub async fn disconnect(session: Session, by: Actor, revision: i64) -> Result<bool, ServiceError> {
    if revision != session.revision {
        return Err(ServiceError::version_conflict());
    }
    let retired = oauth::retire(&session).await?;
    let value = CloudflareSettings { enabled: false, ..session.settings };
    let erased = [&oauth::ERASED[..], &[(API_TOKEN, None)]].concat();
    let saved = session.service.team().save(&by, Revised { revision, value }, &erased).await;
    let is_confirmed = match retired {
        Some(tokens) => tokens.revoke().await,
        None => false,
    };
    saved.map(|_| is_confirmed)
}
