//! One provider, as its layers make it: the catalog, then `models.json`, then a plugin, then `modelOverrides`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Map;

use super::Registered;
use super::catalog::{self, CatalogProvider};
use super::config::{ModelConfig, ProviderConfig, merge};
use crate::wire::{Protocol, parse_base_url};
use crate::{Api, Authenticator, Fence, Modality, Model, Prices};

const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const DEFAULT_MAX_TOKENS: u64 = 16_384;

#[derive(Clone, Copy)]
pub(super) struct Provider<'a> {
    pub name: &'a str,
    pub catalog: Option<&'static CatalogProvider>,
    pub file: Option<&'a ProviderConfig>,
    pub plugin: Option<&'a ProviderConfig>,
    pub registered: Option<&'a Registered>,
    /// Set if there is a login that Pier itself can renew.
    pub subscription: Option<&'a Arc<dyn Authenticator>>,
    /// Those of all providers.
    pub virtuals: &'a [Model],
}

impl<'a> Provider<'a> {
    /// With no layer above the catalog.
    pub fn of_catalog(name: &'a str) -> Self {
        let catalog = catalog::PROVIDERS.iter().find(|provider| provider.name == name);
        Self { name, catalog, file: None, plugin: None, registered: None, subscription: None, virtuals: &[] }
    }

    pub fn exists(&self) -> bool {
        self.catalog.is_some() || self.configs().next().is_some() || self.virtual_models().next().is_some()
    }

    pub fn virtual_models(&self) -> impl Iterator<Item = &'a Model> + use<'a> {
        let name = self.name;
        self.virtuals.iter().filter(move |model| model.provider == name)
    }

    pub fn oauth(&self) -> Option<&'a Arc<dyn Authenticator>> {
        self.plugins_oauth().or(self.subscription)
    }

    pub fn plugins_oauth(&self) -> Option<&'a Arc<dyn Authenticator>> {
        self.registered.filter(|plugin| plugin.config.has_login)?.auth.as_ref()
    }

    pub fn key_resolver(&self) -> Option<&'a Arc<dyn Authenticator>> {
        self.registered.filter(|plugin| plugin.config.resolves_key.is_some())?.auth.as_ref()
    }

    /// Whether a plugin or a login has a say in the key.
    pub fn authenticates(&self) -> bool {
        self.oauth().or(self.key_resolver()).is_some()
    }

    /// Whether one of its models is at `base_url`. `likely` is the first to be looked at.
    pub fn has_address(&self, likely: &str, base_url: &str) -> bool {
        let is_there = |model: Model| model.base_url.trim_end_matches('/') == base_url.trim_end_matches('/');
        let has = |id| self.model(id).is_some_and(is_there);
        has(likely) || self.ids().into_iter().any(has)
    }

    /// The fence around an address that a confined plugin gave. The user's own addresses have none.
    pub fn fence_at(&self, id: &str, base_url: &str) -> Option<&'a Arc<dyn Fence>> {
        let fence = self.registered?.fence.as_ref()?;
        (!Self { plugin: None, registered: None, virtuals: &[], ..*self }.has_address(id, base_url)).then_some(fence)
    }

    /// The layers above the catalog, topmost first.
    pub fn configs(&self) -> impl DoubleEndedIterator<Item = &'a ProviderConfig> + use<'a> {
        self.plugin.into_iter().chain(self.file)
    }

    /// A plugin's list of models replaces all the others.
    pub fn replacing(&self) -> Option<&'a ProviderConfig> {
        self.plugin.filter(|plugin| plugin.models.is_some())
    }

    pub fn ids(&self) -> Vec<&'a str> {
        let catalog = self.catalog.filter(|_| self.replacing().is_none()).into_iter().flat_map(CatalogProvider::ids);
        let defined = self.replacing().or(self.file).into_iter().flat_map(ProviderConfig::chat_models);
        let mut seen = HashSet::new();
        catalog
            .map(|id| -> &'a str { id })
            .chain(defined.map(|model| model.id.as_str()))
            .chain(self.virtual_models().map(|model| model.id.as_str()))
            .filter(|id| seen.insert(*id))
            .collect()
    }

    pub fn model(&self, id: &str) -> Option<Model> {
        if let Some(model) = self.virtual_models().find(|model| model.id == id) {
            return Some(model.clone());
        }
        let mut model = match (self.replacing(), self.file.and_then(|file| file.definition(id))) {
            (Some(plugin), _) => self.defined(plugin.definition(id)?, plugin),
            (None, Some(definition)) => self.defined(definition, self.file?),
            (None, None) => self.built_in(id)?,
        };
        if let (None, Some(base_url)) = (self.replacing(), self.plugin.and_then(|plugin| plugin.base_url.as_ref())) {
            model.base_url.clone_from(base_url);
        }
        if let Some(changes) = self.file.and_then(|file| file.model_overrides.get(id)) {
            changes.apply_to(&mut model);
        }
        Some(model)
    }

    pub fn default_model(&self) -> Option<Model> {
        let of_plugin = self.plugin.and_then(|plugin| self.model(plugin.default_model.as_ref()?));
        let recommended = of_plugin.or_else(|| self.model(self.catalog?.default_model));
        recommended.or_else(|| self.model(self.ids().first()?))
    }

    /// The plugin's own protocol, if `model` uses it.
    pub fn api_for(&self, model: &Model) -> Option<&'a Arc<dyn Api>> {
        self.registered.filter(|plugin| plugin.config.stream_apis.contains(&model.api))?.api.as_ref()
    }

    pub fn supports(&self, model: &Model) -> bool {
        model.is_virtual() || self.api_for(model).is_some() || Protocol::named(&model.api).is_some()
    }

    /// The headers of one model, still to be resolved.
    pub fn headers(&self, id: &str) -> BTreeMap<String, String> {
        let built_in = self.catalog.and_then(|catalog| catalog.model(id));
        let mut headers = built_in.map(|model| model.headers.0).unwrap_or_default();
        let of_provider = self.configs().rev().map(|config| &config.headers);
        let definitions = self.configs().rev().filter_map(|config| config.definition(id));
        let of_model = definitions.chain(self.file.and_then(|file| file.model_overrides.get(id)));
        headers.extend(of_provider.chain(of_model.map(|model| &model.headers)).flat_map(|layer| layer.0.clone()));
        headers
    }

    /// Checks that `config`, one of this provider's layers, says where its models are. An error starts with the field.
    pub fn check(&self, config: &ProviderConfig) -> Result<(), String> {
        if let Some(base_url) = config.base_url.as_ref().filter(|_| config.stream_apis.is_empty()) {
            parse_base_url(base_url).map_err(|problem| format!("baseUrl: {problem}"))?;
        }
        for definition in config.chat_models() {
            let model = self.defined(definition, config);
            if model.id.is_empty() {
                return Err("models: every model needs an id".into());
            }
            if model.api.is_empty() {
                return Err(format!("api: is missing for the model {}", model.id));
            }
            if self.api_for(&model).is_none() {
                parse_base_url(&model.base_url)
                    .map_err(|problem| format!("baseUrl: {problem} for the model {}", model.id))?;
            }
        }
        Ok(())
    }

    fn built_in(&self, id: &str) -> Option<Model> {
        let mut model = self.defined(&self.catalog?.model(id)?, &ProviderConfig::default());
        if let Some(file) = self.file {
            model.base_url = file.base_url.clone().unwrap_or(model.base_url);
            merge(&mut model.compat, &file.compat.0);
        }
        Some(model)
    }

    pub fn defined(&self, definition: &ModelConfig, layer: &ProviderConfig) -> Model {
        let layers = || std::iter::once(layer).chain(self.file);
        let mut api = definition.api.clone().or_else(|| layers().find_map(|layer| layer.api.clone()));
        let mut base_url = definition.base_url.clone().or_else(|| layers().find_map(|layer| layer.base_url.clone()));
        if (api.is_none() || base_url.is_none())
            && let Some(sibling) = self.sibling(&definition.id, api.as_deref())
        {
            (api, base_url) = (api.or(sibling.api), base_url.or(sibling.base_url));
        }
        let mut model = Model {
            id: definition.id.clone(),
            name: definition.id.clone(),
            api: api.unwrap_or_default(),
            provider: self.name.to_owned(),
            base_url: base_url.unwrap_or_default(),
            reasoning: false,
            input: vec![Modality::Text],
            cost: Prices::default(),
            context_window: DEFAULT_CONTEXT_WINDOW,
            max_tokens: DEFAULT_MAX_TOKENS,
            thinking_level_map: Map::new(),
            compat: layer.compat.0.clone(),
            sampling_params: Map::new(),
            sampling_params_by_thinking_level: Map::new(),
        };
        definition.apply_to(&mut model);
        model
    }

    /// The catalog model whose API and address a new one takes: its namesake, else one on its API, else the default.
    fn sibling(&self, id: &str, api: Option<&str>) -> Option<ModelConfig> {
        let catalog = self.catalog?;
        let on_api =
            |api| catalog.ids().filter_map(|id| catalog.model(id)).find(|model| model.api.as_deref() == Some(api));
        catalog.model(id).or_else(|| api.and_then(on_api)).or_else(|| catalog.model(catalog.default_model))
    }
}
