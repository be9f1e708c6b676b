//! Extensions' providers, and their use of models.

mod auth;
mod call;
mod grants;
mod hooks;
mod provider;
mod reading;
mod registration;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{ModelPlugin, Route, RouteRequest};
use pier_model::{Model, ProviderRegistration, RequestHook};
use serde_json::{Value, json};

use crate::guest::{CallError, Request, Response};
use crate::history;
use crate::thread::{Thread, ThreadState};

/// What one guest has registered for one thread, and its calls under way.
#[derive(Default)]
pub struct Models {
    registered: Mutex<registration::Registered>,
    payloads: call::AwaitedPayloads,
    grants: grants::Enforcement,
}

pub struct ExtensionModels(pub Arc<Thread>);

#[async_trait]
impl ModelPlugin for ExtensionModels {
    fn providers(&self) -> Vec<ProviderRegistration> {
        let state = self.0.state();
        let providers = state.models.registered.lock().providers.clone();
        let with_guest = |provider: registration::Provider| {
            let subject = format!("Provider \"{}\" of {}", provider.name, provider.extension);
            let guest =
                Arc::new(provider::GuestProvider { thread: self.0.clone(), subject, name: provider.name.clone() });
            ProviderRegistration {
                api: provider.streams.then(|| Arc::new(provider::GuestApi(guest.clone())) as _),
                auth: provider.authenticates.then_some(guest as _),
                ..provider.settings(&state)
            }
        };
        providers.into_iter().map(with_guest).collect()
    }

    fn virtual_models(&self) -> Vec<Model> {
        self.0.state().models.registered.lock().virtual_models.clone()
    }

    async fn route(&self, request: RouteRequest<'_>) -> Result<Route, String> {
        let ask = async {
            let (seat, input) = (self.0.seat_for_models().await?, request.input);
            let messages = history::with_system_message(&input.system, &input.tools, &input.messages);
            let send = |messages| seat.request("route", json!({ "request": request, "messages": messages }));
            self.0.finish(&seat, seat.provider_history.update(messages, send)?).await
        };
        let subject = format!("The router of {}", request.model.full_name());
        ask.await.map_err(|error: CallError| self.0.describe(&subject, &error))
    }

    fn hook(&self, is_turn: bool) -> Option<Arc<dyn RequestHook>> {
        hooks::of(&self.0, is_turn)
    }
}

/// `None` for a method that is not about models.
pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let handlers = [select, registration::respond, reading::respond, auth::respond, call::respond];
    handlers.iter().find_map(|handler| handler(state, request).transpose()).transpose()
}

fn select(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let response = match request.method {
        "setModel" | "editModel" => {
            let (control, model) = (state.control()?, grants::usable_model(state, &request.parse::<Value>()?)?);
            // Nothing would hold the agent's requests to this guest's `net` grant.
            if state.trust.is_confined() && !grants::is_at_known_address(&control.registry(), &model) {
                return Err("A confined extension can switch only to a model of the registry".into());
            }
            if request.method == "editModel" {
                control.edit_model(model);
                return Response::now(()).map(Some);
            }
            state.change_later(|control| async move { control.set_model(model).await })
        }
        // As in Pi, a word that is no level stands for the lowest.
        "setThinkingLevel" => {
            let level = request.parse::<String>()?.parse().unwrap_or_default();
            state.change(move |control| control.set_thinking_level(level))
        }
        _ => return Ok(None),
    };
    response.map(Some)
}
