//! The providers and the virtual models that a guest registers.

use std::sync::Arc;

use pier_core::Control;
use pier_model::{Model, ProviderRegistration};
use serde::Deserialize;
use serde_json::Value;

use super::{Models, grants};
use crate::guest::{Request, Response};
use crate::thread::ThreadState;

#[derive(Clone, Default)]
pub struct Registered {
    pub providers: Vec<Provider>,
    pub virtual_models: Vec<Model>,
    /// Of the thread that has been told of them.
    control: Option<Control>,
}

/// All that the guest's extensions have registered under one name.
#[derive(Clone, Deserialize)]
pub struct Provider {
    pub extension: String,
    pub name: String,
    config: Value,
    /// Whether it speaks a protocol itself.
    pub streams: bool,
    /// Whether it has a login, or finds its key itself.
    pub authenticates: bool,
}

impl Provider {
    /// The registration without the parts that run in the guest.
    pub fn settings(self, state: &ThreadState) -> ProviderRegistration {
        ProviderRegistration {
            name: self.name,
            config: self.config,
            api: None,
            auth: None,
            fence: grants::fence(state),
        }
    }
}

impl Models {
    /// The extensions are about to load afresh.
    pub fn clear(&self) {
        let Registered { control, .. } = std::mem::take(&mut *self.registered.lock());
        // It fails only if another guest's provider relied on one of these, and that one is about to return.
        control.inspect(|control| _ = control.update_providers());
    }
}

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    match request.method {
        // Lets `registerProvider` throw, although a factory's registrations count only once it has returned.
        "mayRegister" => grants::require_providers(state, "Registering a provider or a virtual model")?,
        "isHostsVariable" => {
            let (name, value): (String, String) = request.parse()?;
            // A confined guest must not be able to test guesses at variables that it was not granted.
            let is_visible = !state.trust.is_confined() || state.trust.grants.env.contains(&name);
            return Response::now(is_visible && state.env.get(&name) == Some(&value)).map(Some);
        }
        "provider" => {
            let provider: Provider = request.parse()?;
            change(state, |registered| {
                let known = registered.providers.iter_mut().find(|known| known.name == provider.name);
                match known {
                    Some(known) => *known = provider,
                    None => registered.providers.push(provider),
                }
            })?;
        }
        "removeProvider" => {
            let name: String = request.parse()?;
            change(state, |registered| registered.providers.retain(|provider| provider.name != name))?;
        }
        "virtualModels" => {
            let models: Vec<Model> = request.parse()?;
            if let Some(model) = models.iter().find(|model| !model.is_virtual()) {
                return Err(format!("{} is not a virtual model", model.full_name()));
            }
            change(state, |registered| registered.virtual_models = models)?;
        }
        _ => return Ok(None),
    }
    Response::now(()).map(Some)
}

/// An edit that the registry refuses is undone.
fn change(state: &ThreadState, edit: impl FnOnce(&mut Registered)) -> Result<(), String> {
    grants::require_providers(state, "Changing providers")?;
    let (registered, control) = (&state.models.registered, state.host.control());
    let before = registered.lock().clone();
    edit(&mut registered.lock());
    registered.lock().control.clone_from(&control);
    control.map_or(Ok(()), |control| control.update_providers()).inspect_err(|_| *registered.lock() = before)
}
