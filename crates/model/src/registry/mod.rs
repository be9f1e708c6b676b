//! Which models exist, and how to reach them.

mod auth_file;
mod catalog;
mod config;
mod error;
mod keys;
mod provider;
mod setting;
mod suggest;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use pier_config::{ConfigError, Env, Paths, Secrets, read_json};
use serde_json::{Map, Value};

pub use auth_file::save_api_key;
pub use error::RegistryError;

use crate::client::Route;
use crate::wire::{Endpoint, Http, Protocol};
use crate::{Api, Client, Model, ProviderRegistration};
use auth_file::{Login, read_logins};
use config::{ModelsFile, ProviderConfig};
use keys::Keys;
use provider::Provider;

/// The catalog, `models.json`, `auth.json`, the environment and plugins' providers. Cheap to clone;
/// clones share their connections.
#[derive(Clone)]
pub struct Registry {
    base: Arc<Base>,
    plugins: Arc<[Arc<Registered>]>,
}

struct Base {
    file: ModelsFile,
    logins: BTreeMap<String, Login>,
    env: Arc<Env>,
    secrets: Secrets,
    http: Arc<Http>,
}

struct Registered {
    name: String,
    /// What `config` was read from, for a later registration to add to.
    fields: Map<String, Value>,
    config: ProviderConfig,
    api: Option<Arc<dyn Api>>,
}

impl Registry {
    /// Reads `models.json` and `auth.json`, and adds the keys in them to `secrets`.
    pub fn load(paths: &Paths, env: Arc<Env>, secrets: Secrets) -> Result<Self, ConfigError> {
        let path = paths.agent.join("models.json");
        let file = read_json(&path)?.unwrap_or_default();
        let logins = read_logins(&paths.auth_file, &secrets)?;
        let http = Arc::new(Http::new(env.clone()));
        let registry = Self { base: Arc::new(Base { file, logins, env, secrets, http }), plugins: Arc::default() };

        let base = &registry.base;
        for (name, config) in &base.file.providers {
            let invalid = |problem| ConfigError::file(&path, format!("providers.{name}.{problem}"));
            registry.provider(name).check(config).map_err(invalid)?;
        }
        for name in base.file.providers.iter().map(|(name, _)| name).chain(base.logins.keys()) {
            registry.keys(registry.provider(name)).learn();
        }
        Ok(registry)
    }

    /// This registry with plugins' providers on top. As in Pi, `models` replaces a provider's models,
    /// and a later registration of a name adds its fields to the earlier one's.
    pub fn with_providers(&self, registrations: Vec<ProviderRegistration>) -> Result<Self, RegistryError> {
        registrations.into_iter().try_fold(self.clone(), |registry, registration| registry.with(registration))
    }

    fn with(&self, ProviderRegistration { name, config, api }: ProviderRegistration) -> Result<Self, RegistryError> {
        let Value::Object(added) = config else { return Err(RegistryError::invalid(&name, "expected an object")) };
        let mut plugins = self.plugins.to_vec();
        let place = plugins.iter().position(|plugin| plugin.name == name);
        let earlier = place.map(|place| plugins.remove(place));
        let mut fields = earlier.as_ref().map(|earlier| earlier.fields.clone()).unwrap_or_default();
        fields.extend(added.into_iter().filter(|(_, value)| !value.is_null()));
        let config = serde_path_to_error::deserialize(&fields).map_err(|error| RegistryError::invalid(&name, error))?;
        let added = Arc::new(Registered { name, fields, config, api: api.or_else(|| earlier?.api.clone()) });
        plugins.insert(place.unwrap_or(plugins.len()), added.clone());

        let registry = Self { base: self.base.clone(), plugins: plugins.into() };
        let provider = registry.provider(&added.name);
        provider.check(&added.config).map_err(|problem| RegistryError::invalid(&added.name, problem))?;
        registry.keys(provider).learn();
        Ok(registry)
    }

    /// Finds `PROVIDER/ID`, or a bare id that only one provider has, or only one with a key.
    ///
    /// A name that starts with a provider's never finds another provider's model, although ids may hold slashes.
    pub fn find(&self, name: &str) -> Result<Arc<Model>, RegistryError> {
        let qualified = name.split_once('/').map(|(provider, id)| (self.provider(provider), id));
        let mut found: Vec<Model> = match qualified.filter(|(provider, _)| provider.exists()) {
            Some((provider, id)) => provider.model(id).into_iter().collect(),
            None => self.providers().filter_map(|provider| provider.model(name)).collect(),
        };
        narrow(&mut found, |model| self.provider(&model.provider).supports(model));
        narrow(&mut found, |model| self.keys(self.provider(&model.provider)).are_ready());
        if found.len() > 1 {
            let candidates = found.iter().map(|model| format!("{}/{name}", model.provider)).collect();
            return Err(RegistryError::AmbiguousModel { name: name.to_owned(), candidates });
        }
        self.supported(found.pop().ok_or_else(|| self.unknown_model(name))?)
    }

    /// That provider's default model. With `None`: a plugin's first model, else the default of the first
    /// catalog provider that has a key, else the first model of `models.json`.
    pub fn default_model(&self, provider: Option<&str>) -> Result<Arc<Model>, RegistryError> {
        if let Some(name) = provider {
            self.check_provider(name)?;
            let empty = || RegistryError::invalid(name, "has no models");
            return self.supported(self.provider(name).default_model().ok_or_else(empty)?);
        }
        let usable = |provider: Provider| provider.default_model().filter(|model| provider.supports(model));
        let of_plugins = self.plugins.iter().map(|plugin| self.provider(&plugin.name));
        let of_plugins = of_plugins.filter(|provider| provider.replacing().is_some());
        let ready = self.providers().filter(|provider| self.keys(*provider).are_ready());
        // One that the user set up but that lacks its key is still chosen, so that the error names the key.
        let logged_in = self.base.logins.keys().map(|name| self.provider(name));
        let set_up = self.providers().filter(|provider| provider.file.is_some()).chain(logged_in);
        of_plugins.chain(ready).chain(set_up).find_map(usable).map(Arc::new).ok_or(RegistryError::NoModel)
    }

    /// Resolves the model's key and headers, running their commands if they have any.
    pub async fn client(&self, model: Arc<Model>) -> Result<Client, RegistryError> {
        let provider = self.provider(&model.provider);
        let keys = self.keys(provider);
        let route = if let Some(api) = provider.api_for(&model) {
            Route::Plugin(api.clone(), keys.credentials(&model).await?)
        } else {
            let protocol = Protocol::named(&model.api).ok_or_else(|| unsupported(&model))?;
            let credentials = keys.credentials(&model).await?;
            let (base_url, http) = (keys.base_url(&model)?, self.base.http.clone());
            let endpoint = Endpoint::new(protocol, model.clone(), &base_url, &credentials, http);
            Route::Wire(Box::new(endpoint.map_err(|problem| RegistryError::invalid(provider.name, problem))?))
        };
        Ok(Client::new(model, route, self.base.secrets.clone()))
    }

    pub fn check_provider(&self, provider: &str) -> Result<(), RegistryError> {
        if self.provider(provider).exists() {
            return Ok(());
        }
        let suggestions = suggest::closest(provider, self.providers().map(|known| (known.name.to_owned(), false)));
        Err(RegistryError::UnknownProvider { name: provider.to_owned(), suggestions })
    }

    /// Every chat model on an API that Pier has, whether or not it has a key. Parses the whole catalog.
    pub fn models(&self) -> Vec<Model> {
        let of_provider = |provider: Provider| -> Vec<Model> {
            let models = provider.ids().into_iter().filter_map(|id| provider.model(id));
            models.filter(|model| provider.supports(model)).collect()
        };
        self.providers().flat_map(of_provider).collect()
    }

    fn provider<'a>(&'a self, name: &'a str) -> Provider<'a> {
        let plugin = self.plugins.iter().find(|plugin| plugin.name == name);
        Provider {
            name,
            catalog: catalog::PROVIDERS.iter().find(|provider| provider.name == name),
            file: self.base.file.providers.iter().find(|(known, _)| known == name).map(|(_, config)| config),
            plugin: plugin.map(|plugin| &plugin.config),
            plugin_api: plugin.and_then(|plugin| plugin.api.as_ref()),
        }
    }

    fn providers(&self) -> impl Iterator<Item = Provider<'_>> {
        let names = catalog::PROVIDERS.iter().map(|provider| provider.name);
        let names = names.chain(self.base.file.providers.iter().map(|(name, _)| name.as_str()));
        let names = names.chain(self.plugins.iter().map(|plugin| plugin.name.as_str()));
        let mut seen = HashSet::new();
        names.filter(move |name| seen.insert(*name)).map(|name| self.provider(name))
    }

    fn keys<'a>(&'a self, provider: Provider<'a>) -> Keys<'a> {
        Keys::new(provider, self.base.logins.get(provider.name), &self.base.env, &self.base.secrets)
    }

    fn supported(&self, model: Model) -> Result<Arc<Model>, RegistryError> {
        if self.provider(&model.provider).supports(&model) { Ok(Arc::new(model)) } else { Err(unsupported(&model)) }
    }

    fn unknown_model(&self, name: &str) -> RegistryError {
        let candidate = |model: &Model| {
            (format!("{}/{}", model.provider, model.id), self.keys(self.provider(&model.provider)).are_ready())
        };
        // A provider's ids ascend, and among equal matches the later version is the likelier wish.
        let models = self.models();
        let latest_first = models.chunk_by(|a, b| a.provider == b.provider).flat_map(|models| models.iter().rev());
        let suggestions = suggest::closest(name, latest_first.map(candidate));
        RegistryError::UnknownModel { name: name.to_owned(), suggestions }
    }
}

/// Keeps the models that pass, unless none does.
fn narrow(models: &mut Vec<Model>, passes: impl Fn(&Model) -> bool) {
    if models.iter().any(&passes) {
        models.retain(passes);
    }
}

fn unsupported(model: &Model) -> RegistryError {
    RegistryError::UnsupportedApi { model: format!("{}/{}", model.provider, model.id), api: model.api.clone() }
}
