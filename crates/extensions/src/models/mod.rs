//! Extensions' providers, and their use of models.

mod provider;

use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::ModelPlugin;
use pier_model::{Api, ProviderRegistration};
use serde::Deserialize;
use serde_json::Value;

use crate::guest::{Request, Response};
use crate::thread::{Thread, ThreadState};
use provider::GuestApi;

/// What one guest has registered for one thread.
#[derive(Default)]
pub struct Models {
    providers: Mutex<Vec<RegisteredProvider>>,
}

#[derive(Deserialize)]
struct RegisteredProvider {
    extension: String,
    name: String,
    config: Value,
    /// Whether it has a `streamSimple`.
    streams: bool,
}

pub struct ExtensionModels(pub Arc<Thread>);

impl Models {
    /// The extensions are about to load afresh.
    pub fn clear(&self) {
        self.providers.lock().clear();
    }
}

impl ModelPlugin for ExtensionModels {
    fn providers(&self) -> Vec<ProviderRegistration> {
        let registration = |RegisteredProvider { extension, name, config, streams }: &RegisteredProvider| {
            let api = GuestApi { thread: self.0.clone(), extension: extension.clone(), provider: name.clone() };
            let api = streams.then(|| Arc::new(api) as Arc<dyn Api>);
            ProviderRegistration { name: name.clone(), config: config.clone(), api }
        };
        self.0.state().models.providers.lock().iter().map(registration).collect()
    }
}

/// `None` for a method that is not about models.
pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    match request.method {
        "provider" => state.models.providers.lock().push(request.parse()?),
        "removeProvider" => {
            let name: String = request.parse()?;
            state.models.providers.lock().retain(|provider| provider.name != name);
        }
        _ => return Ok(None),
    }
    Response::now(()).map(Some)
}
