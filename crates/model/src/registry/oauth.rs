//! OAuth logins, and the lists of models that plugins' providers keep.

use std::sync::Arc;
use std::time::Duration;

use pier_config::ConfigError;
use serde_json::{Value, json};

use super::auth_file::learn_tokens;
use super::shared_file::{Locked, read_entries};
use super::{LockedLogins, Registry, RegistryError};
use crate::{Authenticator, now_ms};

/// In milliseconds. A token with less time left is renewed first.
const LEAST_VALIDITY: f64 = 300_000.0;
const REFRESH_TIMEOUT: Duration = Duration::from_secs(15);

impl Registry {
    /// Whether a plugin does.
    pub fn offers_login(&self, provider: &str) -> bool {
        self.provider(provider).plugins_oauth().is_some()
    }

    /// Runs the login of a plugin's provider, and stores it.
    pub async fn log_in(&self, provider: &str) -> Result<(), RegistryError> {
        let invalid = |problem: String| RegistryError::invalid(provider, problem);
        let auth = self.provider(provider).plugins_oauth().ok_or_else(|| invalid("has no OAuth login".into()))?;
        let login = auth.log_in().await.map_err(|error| invalid(format!("the login failed: {error}")))?;
        self.store_login(provider, login).await
    }

    /// Puts an OAuth login in place of the provider's entry.
    pub async fn store_login(&self, provider: &str, login: Value) -> Result<(), RegistryError> {
        self.keep_login(self.lock_logins(provider).await?, provider, login).await.map(drop)
    }

    /// The provider's OAuth login, expired or not, or else its key in the form of a login.
    pub async fn login(&self, provider: &str) -> Result<Option<Value>, RegistryError> {
        match self.oauth_login(provider) {
            None => self.key_login(provider).await,
            login => Ok(login),
        }
    }

    pub(super) async fn key_login(&self, provider: &str) -> Result<Option<Value>, RegistryError> {
        let keys = self.keys(self.provider(provider));
        let key = if keys.are_ready() { keys.key().await? } else { None };
        key.iter().for_each(|key| self.base.secrets.add(key));
        let variables = self.base.logins.get(provider).map(|login| login.variables.clone()).unwrap_or_default();
        Ok(key.map(|key| json!({ "type": "api_key", "key": key, "env": variables })))
    }

    /// As last seen.
    pub(super) fn oauth_login(&self, provider: &str) -> Option<Value> {
        let renewed = self.base.renewed.lock().get(provider).cloned();
        renewed.or_else(|| self.base.logins.get(provider)?.oauth.clone())
    }

    /// The provider's entry in Pi's `models-store.json`.
    pub async fn stored_models(&self, provider: &str) -> Result<Option<Value>, RegistryError> {
        let path = self.base.models_store.clone();
        Ok(off_thread(provider, move || read_entries(&path)).await?.remove(provider))
    }

    /// `None` removes the entry.
    pub async fn store_models(&self, provider: &str, entry: Option<Value>) -> Result<(), RegistryError> {
        let (path, name) = (self.base.models_store.clone(), provider.to_owned());
        let store = move || {
            let mut file = Locked::open(&path)?;
            match entry {
                Some(entry) => file.entries.insert(name, entry),
                None => file.entries.remove(&name),
            };
            file.save()
        };
        off_thread(provider, store).await
    }

    /// `login`, or its successor if it is about to expire.
    pub(super) async fn valid_login(
        &self,
        provider: &str,
        auth: &Arc<dyn Authenticator>,
        login: Value,
    ) -> Result<Value, RegistryError> {
        if !expires_soon(&login) {
            return Ok(login);
        }
        // A refresh token may work only once, so its successor is stored even if the request is cancelled.
        let (registry, name, auth) = (self.clone(), provider.to_owned(), auth.clone());
        let renewal = tokio::spawn(async move { registry.renew(&name, &*auth).await });
        renewal.await.map_err(|error| RegistryError::invalid(provider, error))?
    }

    async fn renew(&self, provider: &str, auth: &dyn Authenticator) -> Result<Value, RegistryError> {
        let expired = |cause: String| RegistryError::LoginExpired {
            provider: provider.to_owned(),
            cause: format!("{:.2000}", self.base.secrets.redact(&cause)),
            is_plugins: self.offers_login(provider),
        };
        let mut file = self.lock_logins(provider).await?;
        let login = file.entries().get(provider).filter(|login| login["type"] == "oauth").cloned();
        let login = login.ok_or_else(|| expired("it is no longer in auth.json".into()))?;
        self.remember_login(provider, &login);
        // Another request or process may have renewed it meanwhile.
        if !expires_soon(&login) {
            return Ok(login);
        }
        let late = || Err(format!("no answer came within {} seconds", REFRESH_TIMEOUT.as_secs()));
        let renewed = tokio::time::timeout(REFRESH_TIMEOUT, auth.refresh(login.clone())).await;
        match renewed.unwrap_or_else(|_| late()) {
            Ok(renewed) => self.keep_login(file, provider, renewed).await,
            // It has a few minutes left, and the next request tries again.
            Err(_) if !expires_within(&login, 0.0) => Ok(login),
            Err(cause) => Err(expired(cause)),
        }
    }

    async fn lock_logins(&self, provider: &str) -> Result<Box<dyn LockedLogins>, RegistryError> {
        if let Some(store) = &self.base.login_store {
            return store.lock().await.map_err(|error| RegistryError::invalid(provider, error));
        }
        let path = self.base.auth_file.clone();
        Ok(Box::new(off_thread(provider, move || Locked::open(&path)).await?))
    }

    async fn keep_login(
        &self,
        mut file: Box<dyn LockedLogins>,
        provider: &str,
        mut login: Value,
    ) -> Result<Value, RegistryError> {
        if !login["access"].is_string() {
            return Err(RegistryError::invalid(provider, r#"its login gave no credentials with an "access" token"#));
        }
        login["type"] = "oauth".into();
        self.remember_login(provider, &login);
        file.entries().insert(provider.to_owned(), login.clone());
        file.save().await.map(|()| login).map_err(|error| RegistryError::invalid(provider, error))
    }

    fn remember_login(&self, provider: &str, login: &Value) {
        learn_tokens(login, &self.base.secrets);
        self.base.renewed.lock().insert(provider.to_owned(), login.clone());
    }
}

fn expires_soon(login: &Value) -> bool {
    expires_within(login, LEAST_VALIDITY)
}

fn expires_within(login: &Value, milliseconds: f64) -> bool {
    login["expires"].as_f64().is_some_and(|expires| expires - now_ms() as f64 <= milliseconds)
}

async fn off_thread<T: Send + 'static>(
    provider: &str,
    work: impl FnOnce() -> Result<T, ConfigError> + Send + 'static,
) -> Result<T, RegistryError> {
    let done = tokio::task::spawn_blocking(work).await.map_err(|error| RegistryError::invalid(provider, error))?;
    done.map_err(|error| RegistryError::invalid(provider, error))
}
