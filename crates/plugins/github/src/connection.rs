//! What a workspace has saved: its App, and the installation and repositories that the operator chose.

use pier_service::Workspace;
use pier_service::team::Settings;
use ring::hmac;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::GithubError;
use crate::client::AppKey;

pub(crate) const PRIVATE_KEY: &str = "private key";
pub(crate) const CLIENT_SECRET: &str = "client secret";
pub(crate) const WEBHOOK_SECRET: &str = "webhook secret";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct GithubSettings {
    pub app: Option<App>,
    pub installation: Option<Installation>,
    pub repositories: Vec<Repository>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = GithubApp)]
pub(crate) struct App {
    pub web_url: String,
    pub api_url: String,
    pub client_id: String,
    pub slug: String,
    /// Where it is installed on an account, or given other repositories.
    pub install_url: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = GithubInstallation)]
pub(crate) struct Installation {
    pub id: u64,
    /// The user or organisation that it is on.
    pub account: String,
}

/// Known by its id, which outlasts a change of name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = GithubRepository)]
pub struct Repository {
    pub id: u64,
    /// As in `owner/name`.
    #[serde(alias = "full_name")]
    pub full_name: String,
    #[serde(alias = "default_branch")]
    pub default_branch: String,
    pub private: bool,
}

#[derive(Clone)]
pub struct Connection {
    /// Any change to the App, the installation or the repositories raises it.
    pub revision: i64,
    pub web_url: String,
    pub api_url: String,
    pub app_slug: String,
    pub installation: u64,
    /// As they were when the operator chose them.
    pub repositories: Vec<Repository>,
    pub(crate) key: AppKey,
    pub(crate) client_secret: Option<String>,
    webhook_secret: Option<String>,
}

impl Settings for GithubSettings {
    const PLUGIN: &'static str = "github";
}

impl App {
    pub fn key(&self, workspace: &Workspace) -> Option<AppKey> {
        Some(AppKey { client_id: self.client_id.clone(), pem: secret(workspace, PRIVATE_KEY)? })
    }
}

impl Connection {
    /// `None` until the workspace has an App and has chosen an installation.
    pub fn of(workspace: &Workspace) -> Option<Self> {
        let saved = workspace.settings::<GithubSettings>().ok()?;
        let app = saved.value.app?;
        Some(Self {
            revision: saved.revision,
            installation: saved.value.installation?.id,
            repositories: saved.value.repositories,
            key: app.key(workspace)?,
            client_secret: secret(workspace, CLIENT_SECRET),
            webhook_secret: secret(workspace, WEBHOOK_SECRET),
            web_url: app.web_url,
            api_url: app.api_url,
            app_slug: app.slug,
        })
    }

    pub(crate) fn required(workspace: &Workspace) -> Result<Self, GithubError> {
        Self::of(workspace).ok_or_else(GithubError::not_connected)
    }

    pub fn repository(&self, id: u64) -> Option<&Repository> {
        self.repositories.iter().find(|repository| repository.id == id)
    }

    /// By the URL of its page, or the one that it is cloned from.
    pub fn repository_at(&self, url: &str) -> Option<&Repository> {
        let url = url.trim().trim_end_matches('/').to_lowercase();
        let name = url.strip_prefix(&self.web_url.to_lowercase())?.strip_prefix('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        self.repositories.iter().find(|repository| repository.full_name.eq_ignore_ascii_case(name))
    }

    /// The author of all that the App writes.
    pub fn bot_login(&self) -> String {
        format!("{}[bot]", self.app_slug)
    }

    pub fn webhook_secret(&self) -> Option<&str> {
        self.webhook_secret.as_deref()
    }

    /// Whether a webhook's `X-Hub-Signature-256` is right for its body. Without a webhook secret, none is.
    pub fn signed(&self, body: &[u8], signature: &str) -> bool {
        let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|value| value as u8);
        let digits = signature.strip_prefix("sha256=").filter(|digits| digits.len() == 64).unwrap_or_default();
        let tag: Option<Vec<u8>> =
            digits.as_bytes().chunks(2).map(|pair| Some((digit(&pair[0])? << 4) | digit(&pair[1])?)).collect();
        let key = self.webhook_secret().map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()));
        key.zip(tag).is_some_and(|(key, tag)| hmac::verify(&key, body, &tag).is_ok())
    }
}

/// Where a workspace's App sends its events.
pub fn webhook_path(workspace: &str) -> String {
    format!("/github/webhook/{workspace}")
}

pub(crate) fn secret(workspace: &Workspace, name: &str) -> Option<String> {
    workspace.sealed::<GithubSettings>(name).map(str::to_owned)
}
