//! What an operator sets for a workspace. The credentials lie beside it, sealed.

use pier_service::team::{Settings, base_url};
use pier_service::{Revised, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::names::Id;

pub const API_TOKEN: &str = "api_token";
pub const CLIENT_SECRET: &str = "client_secret";
const MOST_ZONES: usize = 20;
const MOST_SCOPES: usize = 30;
const ACCOUNT_SCOPE: &str = "account.read";

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct CloudflareSettings {
    pub enabled: bool,
    pub account_id: String,
    /// The zones that members may read and admins may change.
    #[schema(value_type = Vec<String>)]
    pub zone_ids: Vec<Id>,
    pub auth_method: AuthMethod,
    pub client_id: String,
    pub scopes: Vec<String>,
    pub api_url: String,
    /// `/auth`, `/token` and `/revoke` lie below it.
    pub oauth_url: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = CloudflareAuthMethod)]
pub enum AuthMethod {
    ApiToken,
    Oauth,
}

impl Default for CloudflareSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            account_id: String::new(),
            zone_ids: Vec::new(),
            auth_method: AuthMethod::ApiToken,
            client_id: String::new(),
            scopes: vec![ACCOUNT_SCOPE.into()],
            api_url: "https://api.cloudflare.com/client/v4".into(),
            oauth_url: "https://dash.cloudflare.com/oauth2".into(),
        }
    }
}

impl Settings for CloudflareSettings {
    const PLUGIN: &'static str = crate::NAME;
}

pub fn enabled(workspace: &Workspace) -> Option<Revised<CloudflareSettings>> {
    workspace.settings::<CloudflareSettings>().ok().filter(|settings| settings.value.enabled)
}

/// Names what the workspace may reach now. Every save changes it.
pub fn grant(workspace: &Workspace) -> Option<String> {
    enabled(workspace).map(|settings| format!("{} {}", settings.value.account_id, settings.revision))
}

pub fn sealed<'a>(workspace: &'a Workspace, name: &str) -> Option<&'a str> {
    workspace.sealed::<CloudflareSettings>(name)
}

impl CloudflareSettings {
    pub fn account(&self) -> Result<Id, ServiceError> {
        Id::try_from(self.account_id.trim().to_owned())
            .map_err(|rule| ServiceError::invalid(format!("accountId: {rule}")))
    }

    pub fn checked(mut self) -> Result<Self, ServiceError> {
        self.account_id = self.account()?.to_string();
        self.api_url = base_url("apiUrl", &self.api_url)?;
        self.oauth_url = base_url("oauthUrl", &self.oauth_url)?;
        self.client_id = self.client_id.trim().to_owned();
        let zones = &self.zone_ids;
        if zones.len() > MOST_ZONES || (1..zones.len()).any(|at| zones[..at].contains(&zones[at])) {
            return Err(ServiceError::invalid(format!("zoneIds: grant at most {MOST_ZONES} zones, each once")));
        }
        let is_oauth = self.auth_method == AuthMethod::Oauth;
        if (is_oauth || !self.client_id.is_empty()) && !is_word(&self.client_id, 256) {
            return Err(ServiceError::invalid("clientId: give the OAuth client's id"));
        }
        if self.scopes.len() > MOST_SCOPES || !self.scopes.iter().all(|scope| is_word(scope, 100)) {
            return Err(ServiceError::invalid(format!("scopes: give at most {MOST_SCOPES} ids, without spaces")));
        }
        if is_oauth && !self.scopes.iter().any(|scope| scope == ACCOUNT_SCOPE) {
            return Err(ServiceError::invalid(format!("scopes: {ACCOUNT_SCOPE} is needed to verify the account")));
        }
        Ok(self)
    }

    /// Whether a credential that was given under `other` goes to the same place, for the same purpose, under these.
    pub fn has_connection_of(&self, other: &Self) -> bool {
        (self.auth_method, &self.api_url) == (other.auth_method, &other.api_url)
            && (self.auth_method == AuthMethod::ApiToken
                || (self.has_client_of(other) && self.scopes == other.scopes && self.account_id == other.account_id))
    }

    pub fn has_client_of(&self, other: &Self) -> bool {
        self.client_id == other.client_id && self.oauth_url == other.oauth_url
    }
}

/// Fit for a header or a list with spaces.
pub fn is_word(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}
