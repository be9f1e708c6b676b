//! Which models exist, and how to reach them.

mod access;
mod auth_file;
mod catalog;
mod config;
mod error;
mod keys;
mod listing;
mod login_store;
mod oauth;
mod provider;
mod setting;
mod shared_file;
mod suggest;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{ConfigError, Env, Paths, Secrets, read_json};
use serde_json::{Map, Value};

pub use access::Access;
pub use auth_file::save_api_key;
pub use error::RegistryError;
pub use keys::is_credential;
pub use listing::ProviderStatus;
pub use login_store::{LockedLogins, LoginStore};

use crate::wire::Http;
use crate::{Api, Authenticator, Fence, Model, ProviderRegistration, Subscription};
use auth_file::{Login, given_logins, read_logins};
use config::{ModelsFile, ProviderConfig};
use keys::Keys;
use provider::Provider;

/// The catalog, `models.json`, `auth.json`, the environment and plugins' providers. Cheap to clone;
/// clones share their connections.
#[derive(Clone)]
pub struct Registry {
    base: Arc<Base>,
    plugins: Arc<[Arc<Registered>]>,
    virtuals: Arc<[Model]>,
    /// A `PROVIDER/ID` that is found even if the provider does not list it.
    assumed: Option<Arc<str>>,
}

struct Base {
    file: ModelsFile,
    logins: BTreeMap<String, Login>,
    /// OAuth logins that are newer than those in `logins`.
    renewed: Mutex<BTreeMap<String, Value>>,
    /// For the providers among `logins` that have one.
    subscriptions: BTreeMap<String, Arc<dyn Authenticator>>,
    auth_file: PathBuf,
    /// In place of `auth_file`.
    login_store: Option<Arc<dyn LoginStore>>,
    models_store: PathBuf,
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
    auth: Option<Arc<dyn Authenticator>>,
    fence: Option<Arc<dyn Fence>>,
}

impl Registry {
    /// Reads `models.json` and `auth.json`, and adds the keys in them to `secrets`.
    pub fn load(paths: &Paths, env: Arc<Env>, secrets: Secrets) -> Result<Self, ConfigError> {
        Self::load_with(paths, env, secrets, None, None)
    }

    /// As [`Self::load`], for a program that has `logins` of its own and keeps their successors in `login_store`.
    pub fn load_with(
        paths: &Paths,
        env: Arc<Env>,
        secrets: Secrets,
        logins: Option<Map<String, Value>>,
        login_store: Option<Arc<dyn LoginStore>>,
    ) -> Result<Self, ConfigError> {
        let path = paths.agent.join("models.json");
        let file = read_json(&path)?.unwrap_or_default();
        let logins = logins.map_or_else(|| read_logins(&paths.auth_file, &secrets), |it| given_logins(it, &secrets))?;
        let signed_in = logins.iter().filter(|(_, login)| login.oauth.is_some());
        let subscriptions = signed_in
            .filter_map(|(name, _)| {
                Some((name.clone(), Arc::new(Subscription::of(name, &env)?) as Arc<dyn Authenticator>))
            })
            .collect();
        let http = Arc::new(Http::new(env.clone()));
        let (auth_file, models_store) = (paths.auth_file.clone(), paths.agent.join("models-store.json"));
        let base = Base {
            file,
            logins,
            renewed: Mutex::default(),
            subscriptions,
            auth_file,
            login_store,
            models_store,
            env,
            secrets,
            http,
        };
        let registry = Self { base: Arc::new(base), plugins: Arc::default(), virtuals: Arc::default(), assumed: None };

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

    /// This registry with these virtual models and no others. One hides a physical model of the same name.
    pub fn with_virtual_models(&self, models: Vec<Model>) -> Self {
        Self { virtuals: models.into(), ..self.clone() }
    }

    /// This registry, in which `name` is found even if it is an id that its provider does not list. As in Pi, it is
    /// then the provider's default model under another id.
    pub fn assuming(&self, name: &str) -> Self {
        Self { assumed: Some(name.into()), ..self.clone() }
    }

    fn assumed_model(&self, name: &str) -> Option<Model> {
        let (provider, id) = self.assumed.as_deref().filter(|assumed| *assumed == name)?.split_once('/')?;
        let default = self.provider(provider).default_model().filter(|model| !model.is_virtual() && !id.is_empty())?;
        Some(Model { id: id.to_owned(), name: id.to_owned(), ..default })
    }

    fn with(&self, registration: ProviderRegistration) -> Result<Self, RegistryError> {
        let ProviderRegistration { name, config, api, auth, fence } = registration;
        if let Some(fence) = &fence {
            read_config(&name, &config)?.check_within(&**fence).map_err(|why| RegistryError::invalid(&name, why))?;
        }
        let Value::Object(added) = config else { return Err(RegistryError::invalid(&name, "expected an object")) };
        let mut plugins = self.plugins.to_vec();
        let place = plugins.iter().position(|plugin| plugin.name == name);
        let earlier = place.map(|place| plugins.remove(place));
        let mut fields = earlier.as_ref().map(|earlier| earlier.fields.clone()).unwrap_or_default();
        fields.extend(added.into_iter().filter(|(_, value)| !value.is_null()));
        let (config, earlier) = (read_config(&name, &fields)?, earlier.as_deref());
        let (api, auth) = (api.or_else(|| earlier?.api.clone()), auth.or_else(|| earlier?.auth.clone()));
        let fence = fence.or_else(|| earlier?.fence.clone());
        let added = Arc::new(Registered { name, fields, config, api, auth, fence });
        plugins.insert(place.unwrap_or(plugins.len()), added.clone());

        let registry = Self { plugins: plugins.into(), ..self.clone() };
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
            Some((provider, id)) => {
                // A provider's setting and a model's are joined, and the model's may name the provider too.
                let unqualified = || provider.model(id.strip_prefix(provider.name)?.strip_prefix('/')?);
                provider.model(id).or_else(unqualified).into_iter().collect()
            }
            None => self.providers().filter_map(|provider| provider.model(name)).collect(),
        };
        narrow(&mut found, |model| self.provider(&model.provider).supports(model));
        narrow(&mut found, |model| self.keys(self.provider(&model.provider)).are_ready());
        if found.len() > 1 {
            let candidates = found.iter().map(|model| format!("{}/{name}", model.provider)).collect();
            return Err(RegistryError::AmbiguousModel { name: name.to_owned(), candidates });
        }
        self.supported(found.pop().or_else(|| self.assumed_model(name)).ok_or_else(|| self.unknown_model(name))?)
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

    pub fn check_provider(&self, provider: &str) -> Result<(), RegistryError> {
        if self.provider(provider).exists() {
            return Ok(());
        }
        let suggestions = suggest::closest(provider, self.providers().map(|known| (known.name.to_owned(), false)));
        Err(RegistryError::UnknownProvider { name: provider.to_owned(), suggestions })
    }

    fn provider<'a>(&'a self, name: &'a str) -> Provider<'a> {
        let plugin = self.plugins.iter().find(|plugin| plugin.name == name);
        Provider {
            file: self.base.file.providers.iter().find(|(known, _)| known == name).map(|(_, config)| config),
            plugin: plugin.map(|plugin| &plugin.config),
            registered: plugin.map(Arc::as_ref),
            subscription: self.base.subscriptions.get(name),
            virtuals: &self.virtuals,
            ..Provider::of_catalog(name)
        }
    }

    fn providers(&self) -> impl Iterator<Item = Provider<'_>> {
        let names = catalog::PROVIDERS.iter().map(|provider| provider.name);
        let names = names.chain(self.base.file.providers.iter().map(|(name, _)| name.as_str()));
        let names = names.chain(self.plugins.iter().map(|plugin| plugin.name.as_str()));
        let names = names.chain(self.virtuals.iter().map(|model| model.provider.as_str()));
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
        let candidate = |model: &Model| (model.full_name(), self.keys(self.provider(&model.provider)).are_ready());
        // A provider's ids ascend, and among equal matches the later version is the likelier wish.
        let models = self.models();
        let latest_first = models.chunk_by(|a, b| a.provider == b.provider).flat_map(|models| models.iter().rev());
        let suggestions = suggest::closest(name, latest_first.map(candidate));
        RegistryError::UnknownModel { name: name.to_owned(), suggestions }
    }
}

fn read_config<'de>(name: &str, fields: impl serde::Deserializer<'de>) -> Result<ProviderConfig, RegistryError> {
    serde_path_to_error::deserialize(fields).map_err(|error| RegistryError::invalid(name, error))
}

/// Keeps the models that pass, unless none does.
fn narrow(models: &mut Vec<Model>, passes: impl Fn(&Model) -> bool) {
    if models.iter().any(&passes) {
        models.retain(passes);
    }
}

fn unsupported(model: &Model) -> RegistryError {
    RegistryError::UnsupportedApi { model: model.full_name(), api: model.api.clone() }
}
