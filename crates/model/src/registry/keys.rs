//! Finds a provider's key and headers.

use std::collections::BTreeMap;

use pier_config::{Env, Secrets};

use super::RegistryError;
use super::auth_file::Login;
use super::config::ProviderConfig;
use super::provider::Provider;
use super::setting::{Scope, Unresolved, variables};
use crate::wire::{is_loopback, parse_base_url};
use crate::{Credentials, Model};

pub(super) struct Keys<'a> {
    provider: Provider<'a>,
    login: Option<&'a Login>,
    scope: Scope<'a>,
    secrets: &'a Secrets,
}

enum Source<'a> {
    Setting(&'a str),
    Variable(&'a str),
    BearerVariable(&'a str),
}

impl<'a> Keys<'a> {
    pub fn new(provider: Provider<'a>, login: Option<&'a Login>, env: &'a Env, secrets: &'a Secrets) -> Self {
        Self { provider, login, scope: Scope { stored: login.map(|login| &login.variables), env }, secrets }
    }

    /// Adds to the secrets every value that is known without running a command, in use or not.
    pub fn learn(&self) {
        let configured = self.provider.configs().filter_map(|config| config.api_key.as_deref());
        for key in self.login.and_then(|login| login.key.as_deref()).into_iter().chain(configured) {
            self.scope.peek(key).inspect(|key| self.secrets.add(key));
        }
        for (name, setting) in self.provider.configs().flat_map(ProviderConfig::all_headers) {
            self.scope.peek(setting).filter(|_| is_credential(name)).inspect(|value| self.learn_header(value));
        }
        let stored = self.scope.stored.into_iter().flatten();
        stored.filter(|(name, _)| is_credential(name)).for_each(|(_, value)| self.secrets.add(value));
    }

    /// Whether the provider has its key or, not being a catalog one, asks for none. Runs no command.
    pub fn are_ready(&self) -> bool {
        match self.source() {
            _ if self.is_logged_in() => true,
            Some(Source::Setting(setting)) => setting.starts_with('!') || self.scope.peek(setting).is_some(),
            Some(_) => true,
            None if self.provider.authenticates() => {
                self.provider.plugin.and_then(|plugin| plugin.resolves_key) == Some(true)
            }
            None => self.provider.catalog.is_none(),
        }
    }

    /// Whether there is an OAuth login, and a way to use it.
    pub fn is_logged_in(&self) -> bool {
        self.has_oauth() && self.provider.oauth().is_some()
    }

    /// In the words of Pi's `AuthStatus`.
    pub fn source_name(&self) -> Option<&'static str> {
        if self.is_logged_in() || self.login.is_some_and(|login| login.key.is_some()) {
            return Some("stored");
        }
        let of_plugin = self.provider.plugin.is_some_and(|plugin| plugin.api_key.is_some());
        Some(match self.source().filter(|_| self.are_ready())? {
            Source::Setting(setting) if setting.starts_with('!') => "models_json_command",
            Source::Setting(setting) if variables(setting).next().is_some() => "environment",
            Source::Setting(_) if of_plugin => "fallback",
            Source::Setting(_) => "models_json_key",
            Source::Variable(_) | Source::BearerVariable(_) => "environment",
        })
    }

    /// Whether the key is that of one of the catalog's variables.
    pub fn are_ambient(&self) -> bool {
        !self.is_logged_in() && matches!(self.source(), Some(Source::Variable(_) | Source::BearerVariable(_)))
    }

    /// The stored, configured or ambient key.
    pub async fn key(&self) -> Result<Option<String>, RegistryError> {
        match self.source() {
            Some(Source::Setting(setting)) => {
                self.scope.resolve(setting).await.map(Some).map_err(|error| match error {
                    Unresolved::Variable(name) => self.missing(vec![name]),
                    error => RegistryError::invalid(self.provider.name, format!("cannot get the API key: {error}")),
                })
            }
            Some(Source::Variable(key) | Source::BearerVariable(key)) => Ok(Some(key.to_owned())),
            None => Ok(None),
        }
    }

    /// `given` is what a plugin has in place of the key. The configured headers are added to it.
    pub async fn credentials(&self, model: &Model, given: Option<Credentials>) -> Result<Credentials, RegistryError> {
        let mut bearer_header = self.provider.catalog.and_then(|catalog| catalog.bearer_header);
        let is_given = given.is_some();
        let Credentials { mut api_key, headers, base_url } = given.unwrap_or_default();
        let mut headers: BTreeMap<_, _> =
            headers.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
        headers.iter().filter(|(name, _)| is_credential(name)).for_each(|(_, value)| self.learn_header(value));
        headers.extend(self.headers(model).await?);
        if !is_given {
            api_key = self.key().await?;
            if matches!(self.source(), Some(Source::BearerVariable(_))) {
                bearer_header = Some("authorization");
            }
        }
        let key = match api_key {
            Some(key) => key,
            None if is_given || self.needs_no_key(model, &headers) => {
                return Ok(Credentials { api_key, headers, base_url });
            }
            None => return Err(self.missing(self.variables().iter().map(|name| (*name).to_owned()).collect())),
        };
        let key = key.trim();
        self.secrets.add(key);
        let also_as_bearer = self.provider.configs().find_map(|config| config.auth_header).unwrap_or(false);
        if let Some(name) = bearer_header.or(also_as_bearer.then_some("authorization")) {
            headers.insert(name.to_owned(), format!("Bearer {key}"));
        }
        Ok(Credentials { api_key: bearer_header.is_none().then(|| key.to_owned()), headers, base_url })
    }

    /// The model's address with each `{NAME}` filled in, as Cloudflare's need.
    pub fn base_url(&self, model: &Model) -> Result<String, RegistryError> {
        let (mut url, mut rest) = (String::new(), model.base_url.as_str());
        while let Some((before, (name, after))) = rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let unset = || RegistryError::invalid(self.provider.name, format!("baseUrl: {name} is not set"));
            url.extend([before, self.scope.get(name).ok_or_else(unset)?]);
            rest = after;
        }
        Ok(url + rest)
    }

    /// In Pi's order: `auth.json`, a plugin's `apiKey`, that of `models.json`, then the environment.
    fn source(&self) -> Option<Source<'_>> {
        let stored = self.login.and_then(|login| login.key.as_deref());
        let configured =
            || self.provider.configs().find_map(|config| config.api_key.as_deref().filter(|key| !key.is_empty()));
        let bearer = || self.scope.get(self.provider.catalog?.bearer_variable?).map(Source::BearerVariable);
        let variable = || self.variables().iter().find_map(|name| self.scope.get(name)).map(Source::Variable);
        stored.or_else(configured).map(Source::Setting).or_else(bearer).or_else(variable)
    }

    fn variables(&self) -> &'static [&'static str] {
        self.provider.catalog.map_or(&[], |catalog| catalog.key_variables)
    }

    fn needs_no_key(&self, model: &Model, headers: &BTreeMap<String, String>) -> bool {
        if self.provider.authenticates() {
            return false;
        }
        (self.provider.catalog.is_none() && !self.has_oauth())
            || headers.keys().any(|name| is_credential(name))
            || parse_base_url(&model.base_url).is_ok_and(|url| is_loopback(&url))
    }

    fn has_oauth(&self) -> bool {
        self.login.is_some_and(|login| login.oauth.is_some())
    }

    fn missing(&self, variables: Vec<String>) -> RegistryError {
        let provider = self.provider.name.to_owned();
        match self.has_oauth() {
            _ if self.provider.oauth().is_some() => RegistryError::MissingLogin { provider, variables },
            true => RegistryError::OAuthUnsupported { provider, variables },
            false => RegistryError::MissingKey { provider, variables },
        }
    }

    async fn headers(&self, model: &Model) -> Result<BTreeMap<String, String>, RegistryError> {
        let mut headers = BTreeMap::new();
        for (name, setting) in self.provider.headers(&model.id) {
            let unresolved = |error| RegistryError::invalid(self.provider.name, format!("header {name}: {error}"));
            let value = self.scope.resolve(&setting).await.map_err(unresolved)?;
            if is_credential(&name) || setting.starts_with('!') {
                self.learn_header(&value);
            }
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// The secret is what follows a scheme such as `Bearer`.
    fn learn_header(&self, value: &str) {
        self.secrets.add(value.trim().split_once(' ').map_or(value, |(_, token)| token));
    }
}

/// Whether a header or a variable with this name holds a secret.
pub fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}
