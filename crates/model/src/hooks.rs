//! Plugins' part in a request: what they add to it, and the hooks that see it on its way.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Memo, Model};

/// Headers to set and, with `None`, to remove.
pub type HeaderChanges = BTreeMap<String, Option<String>>;

/// A point in a request at which hooks are called. The values are those of Pi's provider events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RequestStage {
    /// The configured headers, which may be replaced. The key's own header is not among them.
    Headers,
    /// The body, which may be replaced.
    Payload,
    /// The status and the headers of the response, of a refusal too.
    Response,
    /// The data of one event of the stream.
    Event,
}

/// Only `Headers` is called for a plugin's own protocol, whose other stages the host does not see.
#[async_trait]
pub trait RequestHook: Send + Sync {
    /// No value is made for a stage that nobody hears.
    fn hears(&self, stage: RequestStage) -> bool;

    /// Gives a replacement for `value`, or `None` to leave it.
    async fn call(&self, stage: RequestStage, model: &Model, value: &Value) -> Option<Value>;
}

/// In the order in which they are called.
#[derive(Clone, Default)]
pub struct RequestHooks(pub Vec<Arc<dyn RequestHook>>);

#[derive(Clone, Default)]
pub struct Extras {
    pub hooks: RequestHooks,
    pub headers: HeaderChanges,
    pub sampling: Sampling,
    pub origin: Origin,
    pub memo: Option<Arc<Memo>>,
}

/// The options of Pi's that the agent itself never sets.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sampling {
    pub temperature: Option<f64>,
    /// A word such as `none`, or an object in the API's own form.
    pub tool_choice: Option<Value>,
    /// Extra fields for the OpenAI APIs.
    pub sampling_params: Map<String, Value>,
}

/// Tells a plugin's protocol whose request it is serving.
#[derive(Clone, Default, Serialize)]
pub struct Origin {
    /// The request's number in its run.
    pub request: u32,
    /// The name that a plugin gave to a call of its own.
    pub caller: Option<String>,
}

impl RequestHooks {
    pub(crate) fn hear(&self, stage: RequestStage) -> bool {
        self.0.iter().any(|hook| hook.hears(stage))
    }

    /// Returns `value` as the last hook left it.
    pub(crate) async fn pass(&self, stage: RequestStage, model: &Model, mut value: Value) -> Value {
        for hook in &self.0 {
            if hook.hears(stage) {
                value = hook.call(stage, model, &value).await.unwrap_or(value);
            }
        }
        value
    }
}

impl Extras {
    /// What the caller and the hooks change about the `configured` headers. The names are lowercase.
    pub(crate) async fn header_changes(&self, model: &Model, configured: &BTreeMap<String, String>) -> HeaderChanges {
        let given = self.headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.clone()));
        if !self.hooks.hear(RequestStage::Headers) {
            return given.collect();
        }
        let shown: HeaderChanges =
            configured.iter().map(|(name, value)| (name.clone(), Some(value.clone()))).chain(given).collect();
        let edited = self.hooks.pass(RequestStage::Headers, model, serde_json::json!(shown)).await;
        let edited = edited.as_object().into_iter().flatten();
        let edited = edited.map(|(name, value)| (name.to_ascii_lowercase(), value.as_str().map(str::to_owned)));
        shown.into_keys().map(|name| (name, None)).chain(edited).collect()
    }
}
