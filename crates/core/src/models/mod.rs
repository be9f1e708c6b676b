//! Which model a thread uses, and what its requests cost.

mod allowance;
mod metered;
mod plugin;

use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::{Client, Model, Registry, RegistryError, ThinkingLevel};
use serde::{Deserialize, Serialize};

pub(crate) use metered::Audience;
pub use plugin::ModelPlugin;

use crate::run::Run;
use crate::{Fault, FaultCode, Instance};

pub enum ModelChoice {
    /// `provider/id`, or an id alone.
    Named(String),
    /// The default of this provider, or else of the first that has a key.
    Default { provider: Option<String> },
}

/// What a run records of its model, for the runs and processes that come after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// `provider/id`.
    pub model: Option<String>,
    pub thinking: ThinkingLevel,
}

#[derive(Default)]
pub(crate) struct ThreadModels(Mutex<Current>);

#[derive(Default)]
struct Current {
    /// With the plugins' providers.
    registry: Option<Registry>,
    model: Option<Arc<Model>>,
    /// As asked for. Each model gets the nearest level that it has.
    thinking: ThinkingLevel,
    client: Option<Client>,
}

impl ThreadModels {
    /// A thread may have no model, since a command needs none. A model that was named must exist.
    pub fn open(
        &self,
        base: &Registry,
        instances: &[Arc<dyn Instance>],
        choice: ModelChoice,
        thinking: ThinkingLevel,
    ) -> Result<(), Fault> {
        let plugins = instances.iter().filter_map(|instance| instance.models());
        let registry = base.with_providers(plugins.flat_map(|plugin| plugin.providers()).collect());
        let registry = registry.map_err(|error| Fault::new(FaultCode::PluginFailed, error))?;
        let found = match choice {
            ModelChoice::Named(name) => registry.find(&name),
            ModelChoice::Default { provider } => registry.default_model(provider.as_deref()),
        };
        let model = if matches!(found, Err(RegistryError::NoModel)) { None } else { Some(found?) };
        *self.0.lock() = Current { registry: Some(registry), model, thinking, client: None };
        Ok(())
    }

    pub fn model(&self) -> Option<Arc<Model>> {
        self.0.lock().model.clone()
    }

    pub fn thinking(&self) -> ThinkingLevel {
        let current = self.0.lock();
        current.model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(current.thinking))
    }

    pub fn selection(&self) -> Selection {
        let Current { model, thinking, .. } = &*self.0.lock();
        Selection { model: model.as_ref().map(|model| format!("{}/{}", model.provider, model.id)), thinking: *thinking }
    }

    /// The current model with its key.
    pub async fn client(&self) -> Result<Client, Fault> {
        let (registry, model) = match &*self.0.lock() {
            Current { client: Some(client), .. } => return Ok(client.clone()),
            Current { registry: Some(registry), model: Some(model), .. } => (registry.clone(), model.clone()),
            _ => return Err(RegistryError::NoModel.into()),
        };
        let client = registry.client(model).await?;
        self.0.lock().client = Some(client.clone());
        Ok(client)
    }
}

impl Run {
    /// Notes the model and the thinking level in the thread and in the run, if the thread does not have them yet.
    pub(crate) fn record_selection(&self) {
        let models = &self.state.models;
        let Some(model) = models.model() else { return };
        let changes = self.state.history().branch.selection_changes(&model, models.thinking());
        if !changes.is_empty() {
            self.journal.select(&models.selection());
        }
        for change in changes {
            self.journal.append(change);
        }
    }
}
