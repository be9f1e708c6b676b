use std::sync::Arc;

use async_trait::async_trait;
use pier_model::{AssistantMessage, Model, ProviderRegistration, RequestHook, ThinkingLevel};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ModelInput;

/// The part of a plugin's instance that has to do with models.
#[async_trait]
pub trait ModelPlugin: Send + Sync {
    /// Read when the thread opens, and at each [`Control::update_providers`](crate::Control::update_providers).
    fn providers(&self) -> Vec<ProviderRegistration>;

    /// Read with the providers.
    fn virtual_models(&self) -> Vec<Model>;

    /// Picks the physical model for one request to one of its virtual models.
    async fn route(&self, request: RouteRequest<'_>) -> Result<Route, String>;

    /// Asked for before each of Pier's own requests. `is_turn` is false for those outside the conversation.
    fn hook(&self, is_turn: bool) -> Option<Arc<dyn RequestHook>>;
}

/// The JSON is that of Pi's `ModelRouteRequest`, without its messages.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteRequest<'a> {
    pub model: &'a Model,
    pub thinking_level: ThinkingLevel,
    pub reason: RouteReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Dispatch<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<Dispatch<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    #[serde(skip)]
    pub input: &'a ModelInput,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RouteReason {
    User,
    Continuation,
    Retry,
    /// The request is not part of the conversation.
    Direct,
}

/// Where an earlier request went.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatch<'a> {
    pub model: Model,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    /// The reply, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'a AssistantMessage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    pub provider: String,
    pub id: String,
    #[serde(default)]
    pub thinking_level: ThinkingLevel,
    /// `None` keeps the state as it is.
    pub state: Option<Value>,
}
