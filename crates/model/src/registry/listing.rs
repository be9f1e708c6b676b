//! The registry as plugins read it.

use serde::Serialize;
use serde_json::Value;

use super::config::{ModelConfig, ProviderConfig};
use super::provider::Provider;
use super::{Registry, RegistryError};
use crate::Model;

/// Holds no secret.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderStatus {
    pub id: String,
    /// It has its key, or needs none.
    pub configured: bool,
    /// Where the key comes from, in the words of Pi's `AuthStatus`.
    pub source: Option<&'static str>,
    pub uses_oauth: bool,
    /// A plugin has a part in it, so its models may change.
    pub registered: bool,
}

impl Registry {
    pub fn statuses(&self) -> Vec<ProviderStatus> {
        self.providers().filter_map(|provider| self.status(provider.name)).collect()
    }

    pub fn status(&self, provider: &str) -> Option<ProviderStatus> {
        let provider = Some(self.provider(provider)).filter(Provider::exists)?;
        let keys = self.keys(provider);
        Some(ProviderStatus {
            id: provider.name.to_owned(),
            configured: keys.are_ready(),
            source: keys.source_name(),
            uses_oauth: keys.is_logged_in(),
            registered: provider.registered.is_some() || provider.virtual_models().next().is_some(),
        })
    }

    pub fn model(&self, provider: &str, id: &str) -> Option<Model> {
        self.provider(provider).model(id).or_else(|| self.assumed_model(&format!("{provider}/{id}")))
    }

    /// Those on an API that Pier has.
    pub fn models_of(&self, provider: &str) -> Vec<Model> {
        let provider = self.provider(provider);
        let models = provider.ids().into_iter().filter_map(|id| provider.model(id));
        models.filter(|model| provider.supports(model)).collect()
    }

    /// Every chat model on an API that Pier has, whether or not it has a key. Parses the whole catalog.
    pub fn models(&self) -> Vec<Model> {
        self.providers().flat_map(|provider| self.models_of(provider.name)).collect()
    }

    pub fn built_in_providers() -> Vec<&'static str> {
        super::catalog::PROVIDERS.iter().map(|provider| provider.name).collect()
    }

    /// The catalog's models of one provider, untouched by `models.json` and by plugins: all, or the one with this id.
    pub fn built_in_models(provider: &str, id: Option<&str>) -> Vec<Model> {
        let provider = Provider::of_catalog(provider);
        id.map_or_else(|| provider.ids(), |id| vec![id]).into_iter().filter_map(|id| provider.model(id)).collect()
    }

    /// The value of the variable that the catalog names for the provider's key.
    pub fn key_from_environment(&self, provider: &str) -> Option<&str> {
        Provider::of_catalog(provider).catalog?.key_variables.iter().find_map(|name| self.base.env.get(name))
    }

    /// Whether the provider's key comes from a variable that the catalog names, and from no file or plugin.
    pub fn has_ambient_key(&self, provider: &str) -> bool {
        self.keys(self.provider(provider)).are_ambient()
    }

    /// Reads a model object of a plugin's. One that the registry has keeps its prices there, and if it is still
    /// at the catalog's address it goes to the address that the user has configured.
    pub fn described(&self, fields: &Value) -> Result<Model, RegistryError> {
        let name = fields["provider"].as_str().unwrap_or_default();
        let definition: ModelConfig =
            serde_path_to_error::deserialize(fields).map_err(|error| RegistryError::invalid(name, error))?;
        let provider = self.provider(name);
        let mut model = provider.defined(&definition, provider.plugin.unwrap_or(&ProviderConfig::default()));
        if let Some(known) = provider.model(&model.id).filter(|known| known.api == model.api) {
            let is_built_in = Provider::of_catalog(name).has_address(&model.id, &model.base_url);
            if is_built_in || definition.base_url.is_none() {
                model.base_url.clone_from(&known.base_url);
            }
            if model.base_url == known.base_url {
                model.cost = known.cost;
            }
        }
        Ok(model)
    }
}
