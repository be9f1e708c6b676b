//! What a confined guest may have the host do with models.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use pier_model::{Fence, Model, Registry};
use reqwest::Url;
use serde_json::Value;

use crate::net::Fetcher;
use crate::thread::ThreadState;

/// What a guest without the grant gets in place of a key. It may pass it to its own calls, for which the host has
/// the real one.
pub const WITHHELD_KEY: &str = "withheld-without-the-providers-grant";

#[derive(Default)]
pub struct Enforcement {
    fence: OnceLock<Arc<dyn Fence>>,
    has_refused_hooks: AtomicBool,
}

struct Granted {
    variables: Vec<String>,
    net: Fetcher,
}

#[async_trait]
impl Fence for Granted {
    fn may_read(&self, variable: &str) -> bool {
        self.variables.iter().any(|granted| granted == variable)
    }

    async fn client_for(&self, url: &Url) -> Result<reqwest::Client, String> {
        self.net.client_for(url).await.map_err(|error| error.to_string())
    }
}

impl Enforcement {
    /// True the first time only.
    pub fn should_report_hooks(&self) -> bool {
        !self.has_refused_hooks.swap(true, Ordering::Relaxed)
    }
}

/// `None` for a trusted guest.
pub fn fence(state: &ThreadState) -> Option<Arc<dyn Fence>> {
    let granted = || -> Arc<dyn Fence> {
        let net = Fetcher::new(state.trust.clone(), state.env.clone());
        Arc::new(Granted { variables: state.trust.grants.env.clone(), net })
    };
    state.trust.is_confined().then(|| state.models.grants.fence.get_or_init(granted).clone())
}

/// `action` starts the error's sentence.
pub fn require_providers(state: &ThreadState, action: &str) -> Result<(), String> {
    if state.trust.may_use_providers() { Ok(()) } else { Err(format!("{action} needs the providers grant")) }
}

/// The model that a guest's object stands for. Without the grant, that is the registry's own, whatever the object says
/// of its prices or its requests.
pub fn usable_model(state: &ThreadState, fields: &Value) -> Result<Model, String> {
    let registry = state.control()?.registry();
    let model = registry.described(fields).map_err(|error| error.to_string())?;
    let known = registry.model(&model.provider, &model.id);
    match known.filter(|known| known.base_url == model.base_url && known.api == model.api) {
        Some(known) if known.is_virtual() || !state.trust.may_use_providers() => Ok(known),
        _ => require_providers(state, "A model that is not the registry's").map(|()| model),
    }
}

pub fn is_at_known_address(registry: &Registry, model: &Model) -> bool {
    registry.model(&model.provider, &model.id).is_some_and(|known| known.base_url == model.base_url)
}
