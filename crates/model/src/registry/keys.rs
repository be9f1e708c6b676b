//! Finds a provider's key and headers.

use std::collections::BTreeMap;

use pier_config::{Env, Secrets};

use super::RegistryError;
use super::auth_file::Login;
use super::provider::Provider;
use super::setting::{Scope, Unresolved};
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
        for config in self.provider.configs() {
            let of_models = config.chat_models().chain(config.model_overrides.values()).map(|model| &model.headers);
            for (name, setting) in of_models.chain([&config.headers]).flat_map(|headers| &headers.0) {
                self.scope.peek(setting).filter(|_| is_credential(name)).inspect(|value| self.learn_header(value));
            }
        }
        let stored = self.scope.stored.into_iter().flatten();
        stored.filter(|(name, _)| is_credential(name)).for_each(|(_, value)| self.secrets.add(value));
    }

    /// Whether the provider has its key or, not being a catalog one, asks for none. Runs no command.
    pub fn are_ready(&self) -> bool {
        match self.source() {
            Some(Source::Setting(setting)) => setting.starts_with('!') || self.scope.peek(setting).is_some(),
            Some(_) => true,
            None => self.provider.catalog.is_none(),
        }
    }

    pub async fn credentials(&self, model: &Model) -> Result<Credentials, RegistryError> {
        let mut headers = self.headers(model).await?;
        let mut bearer_header = self.provider.catalog.and_then(|catalog| catalog.bearer_header);
        let key = match self.source() {
            Some(Source::Setting(setting)) => self.scope.resolve(setting).await.map_err(|error| match error {
                Unresolved::Variable(name) => self.missing(vec![name]),
                error => RegistryError::invalid(self.provider.name, format!("cannot get the API key: {error}")),
            })?,
            Some(Source::Variable(key)) => key.to_owned(),
            Some(Source::BearerVariable(key)) => {
                bearer_header = Some("authorization");
                key.to_owned()
            }
            None if self.needs_no_key(model, &headers) => return Ok(Credentials { api_key: None, headers }),
            None => return Err(self.missing(self.variables().iter().map(|name| (*name).to_owned()).collect())),
        };
        let key = key.trim();
        self.secrets.add(key);
        let also_as_bearer = self.provider.configs().find_map(|config| config.auth_header).unwrap_or(false);
        if let Some(name) = bearer_header.or(also_as_bearer.then_some("authorization")) {
            headers.insert(name.to_owned(), format!("Bearer {key}"));
        }
        Ok(Credentials { api_key: bearer_header.is_none().then(|| key.to_owned()), headers })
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
        (self.provider.catalog.is_none() && !self.has_oauth())
            || headers.keys().any(|name| is_credential(name))
            || parse_base_url(&model.base_url).is_ok_and(|url| is_loopback(&url))
    }

    fn has_oauth(&self) -> bool {
        self.login.is_some_and(|login| login.is_oauth)
    }

    fn missing(&self, variables: Vec<String>) -> RegistryError {
        let provider = self.provider.name.to_owned();
        match self.has_oauth() {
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

fn is_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["auth", "key", "token", "secret", "password", "cookie"].iter().any(|word| name.contains(word))
}
