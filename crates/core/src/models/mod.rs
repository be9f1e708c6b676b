//! Which model a thread uses, and what its requests cost.

mod allowance;
mod call;
mod control;
mod meter;
mod plugin;
mod request;
mod routing;

use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::{AssistantMessage, Client, Memo, Model, Registry, RegistryError, ThinkingLevel};
use serde::{Deserialize, Serialize};

pub use call::{CallUpdate, ModelCall};
pub use plugin::{Dispatch, ModelPlugin, Route, RouteReason, RouteRequest};
pub(crate) use request::Audience;

use crate::run::Run;
use crate::{Fault, FaultCode, Instance};

/// Stands for the window of a virtual model that declares none, until it has been routed.
const UNKNOWN_WINDOW: u64 = u32::MAX as u64;

pub enum ModelChoice {
    /// `provider/id`, or an id alone.
    Named(String),
    /// One that the thread has used. A plugin may register it only once the session has started.
    Recorded(String),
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
pub(crate) struct ThreadModels {
    current: Mutex<Current>,
    tabs: meter::Tabs,
    memo: Arc<Memo>,
}

#[derive(Default)]
struct Current {
    /// With the plugins' providers. `None` while the plugins attach.
    registry: Option<Registry>,
    /// Counts the changes to `registry`.
    revision: u64,
    model: Option<Arc<Model>>,
    /// Tried again whenever the providers change, for as long as there is no model.
    choice: Option<ModelChoice>,
    /// As asked for. Each model gets the nearest level that it has.
    thinking: ThinkingLevel,
    client: Option<Client>,
    /// Of the model that a virtual one was last routed to.
    routed_window: Option<u64>,
    /// The conversation's latest reply, if it failed.
    failed: Option<Box<AssistantMessage>>,
    /// A model by its full name, and the token limit that its server took after refusing a higher one.
    output_limit: Option<(String, u64)>,
}

impl ModelChoice {
    pub fn find(&self, registry: &Registry) -> Result<Arc<Model>, RegistryError> {
        match self {
            Self::Named(name) | Self::Recorded(name) => registry.find(name),
            Self::Default { provider } => registry.default_model(provider.as_deref()),
        }
    }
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
        let registry = compose(base, instances).map_err(|error| Fault::new(FaultCode::PluginFailed, error))?;
        let model = match (choice.find(&registry), &choice) {
            (Err(RegistryError::NoModel), _) | (Err(_), ModelChoice::Recorded(_)) => None,
            (found, _) => Some(found?),
        };
        let (registry, choice) = (Some(registry), Some(choice));
        *self.current.lock() = Current { registry, revision: 1, model, choice, thinking, ..Current::default() };
        Ok(())
    }

    /// The current model takes on its new definition. If it has none any more, it keeps the old.
    fn replace_registry(&self, registry: Registry) {
        let current = &mut *self.current.lock();
        current.model = match current.model.take() {
            Some(old) => Some(registry.model(&old.provider, &old.id).map_or(old, Arc::new)),
            None => current.choice.as_ref().and_then(|choice| choice.find(&registry).ok()),
        };
        (current.registry, current.client) = (Some(registry), None);
        current.revision += 1;
    }

    fn registry(&self) -> Option<Registry> {
        self.current.lock().registry.clone()
    }

    /// A virtual model has the window that is in force: that of the model it was last routed to.
    pub fn model(&self) -> Option<Arc<Model>> {
        let current = self.current.lock();
        let model = current.model.as_ref()?;
        if !model.is_virtual() {
            return Some(model.clone());
        }
        let declared = Some(model.context_window).filter(|window| *window > 0);
        let context_window = current.routed_window.or(declared).unwrap_or(UNKNOWN_WINDOW);
        Some(Arc::new(Model { context_window, ..Model::clone(model) }))
    }

    pub fn thinking(&self) -> ThinkingLevel {
        let current = self.current.lock();
        current.model.as_ref().map_or(ThinkingLevel::Off, |model| model.clamp_thinking(current.thinking))
    }

    pub fn selection(&self) -> Selection {
        let Current { model, thinking, choice, .. } = &*self.current.lock();
        let awaited = || if let Some(ModelChoice::Recorded(name)) = choice { Some(name.clone()) } else { None };
        Selection { model: model.as_ref().map(|model| model.full_name()).or_else(awaited), thinking: *thinking }
    }

    /// The current model with its key, or `None` if it is virtual.
    pub async fn client(&self) -> Result<Option<Client>, Fault> {
        let (registry, model) = self.chosen()?;
        if model.is_virtual() { Ok(None) } else { self.client_of(&registry, model).await.map(Some) }
    }

    fn chosen(&self) -> Result<(Registry, Arc<Model>), RegistryError> {
        match &*self.current.lock() {
            Current { registry: Some(registry), model: Some(model), .. } => Ok((registry.clone(), model.clone())),
            Current { registry: Some(registry), choice: Some(choice), .. } => {
                Ok((registry.clone(), choice.find(registry)?))
            }
            _ => Err(RegistryError::NoModel),
        }
    }

    /// The latest is kept, so that a key's command does not run for every request.
    async fn client_of(&self, registry: &Registry, model: Arc<Model>) -> Result<Client, Fault> {
        let revision = match &*self.current.lock() {
            Current { client: Some(client), .. } if Arc::ptr_eq(client.model(), &model) || *client.model() == model => {
                return Ok(client.clone());
            }
            current => current.revision,
        };
        let client = registry.client(model).await?;
        let mut current = self.current.lock();
        if current.revision == revision && registry.has_lasting_key(&client.model().provider) {
            current.client = Some(client.clone());
        }
        Ok(client)
    }
}

fn plugins(instances: &[Arc<dyn Instance>]) -> Vec<Arc<dyn ModelPlugin>> {
    instances.iter().filter_map(|instance| instance.models()).collect()
}

fn compose(base: &Registry, instances: &[Arc<dyn Instance>]) -> Result<Registry, RegistryError> {
    let plugins = plugins(instances);
    let registry = base.with_providers(plugins.iter().flat_map(|plugin| plugin.providers()).collect())?;
    Ok(registry.with_virtual_models(plugins.iter().flat_map(|plugin| plugin.virtual_models()).collect()))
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
