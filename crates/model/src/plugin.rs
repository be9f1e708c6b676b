//! What a plugin may bring to a provider: its configuration, its protocol and its login.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Url;
use serde_json::Value;

use crate::{Api, Credentials};

/// A provider that a plugin adds or changes, as with Pi's `registerProvider`.
#[derive(Clone, Default)]
pub struct ProviderRegistration {
    pub name: String,
    /// The JSON fields of Pi's `ProviderConfig`: `baseUrl`, `apiKey`, `api`, `headers`, `models` and so on.
    pub config: Value,
    /// The plugin's own protocol, for the models whose `api` is among `streamApis` in `config`.
    pub api: Option<Arc<dyn Api>>,
    /// Used as `hasLogin` and `resolvesKey` in `config` say.
    pub auth: Option<Arc<dyn Authenticator>>,
    /// For a confined plugin.
    pub fence: Option<Arc<dyn Fence>>,
}

/// A plugin's way to a provider's key. A login is an entry of `auth.json`. Errors are in the plugin's words.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// Takes the user through an OAuth login.
    async fn log_in(&self) -> Result<Value, String>;

    /// Renews an OAuth login that is about to expire.
    async fn refresh(&self, login: Value) -> Result<Value, String>;

    /// What one request is sent with, or `None` if the provider has no key.
    async fn resolve(&self, login: Option<Value>) -> Result<Option<Credentials>, String>;
}

/// Holds the host to a confined plugin's grants while it acts on that plugin's settings.
#[async_trait]
pub trait Fence: Send + Sync {
    fn may_read(&self, variable: &str) -> bool;

    /// A client that can reach only what the plugin could. The error says why `url` is out of reach.
    async fn client_for(&self, url: &Url) -> Result<reqwest::Client, String>;
}
