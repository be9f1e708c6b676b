//! An extension's own request to a model.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{CallUpdate, ModelCall, ModelInput};
use pier_model::{
    Access, Extras, HeaderChanges, Message, Model, Origin, RequestHook, RequestHooks, RequestStage, Sampling,
    ThinkingLevel, Tool,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::grants::{self, WITHHELD_KEY};
use crate::guest::{Reporter, Request, Response};
use crate::thread::ThreadState;

/// The calls whose `onPayload` is running, by name.
pub type AwaitedPayloads = Mutex<HashMap<String, oneshot::Sender<Option<Value>>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    name: String,
    model: Value,
    system: String,
    tools: Vec<Arc<Tool>>,
    messages: Vec<Arc<Message>>,
    #[serde(default)]
    thinking: ThinkingLevel,
    max_tokens: Option<u64>,
    session_id: Option<String>,
    api_key: Option<String>,
    headers: HeaderChanges,
    sampling: Sampling,
    /// Those for which the options have a callback.
    stages: Vec<RequestStage>,
    built_in: bool,
    within: Option<u32>,
}

/// The callbacks in a call's options. They hear of each stage through the call's progress.
struct Callbacks {
    state: Arc<ThreadState>,
    name: String,
    stages: Vec<RequestStage>,
    progress: Reporter,
}

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let response = match request.method {
        "callModel" => {
            let progress = request.progress.clone();
            let call = admit(state, request.parse()?, progress.clone())?;
            let report = move |update| match update {
                CallUpdate::Start(message) => progress.send(json!({ "type": "start", "message": message })),
                CallUpdate::Change(change) => progress.send(change),
            };
            state.change_later(|control| async move { control.call_model(call, report).await })
        }
        "payload" => {
            let (name, payload): (String, _) = request.parse()?;
            let awaited = state.models.payloads.lock().remove(&name);
            awaited.and_then(|call| call.send(payload).ok());
            Response::now(())
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

fn admit(state: &Arc<ThreadState>, asked: Asked, progress: Reporter) -> Result<ModelCall, String> {
    let Asked { name, system, tools, messages, thinking, max_tokens, session_id, headers, sampling, stages, .. } =
        asked;
    let api_key = asked.api_key.filter(|key| key != WITHHELD_KEY && !key.trim().is_empty());
    // Each of these could redirect the request, or have it cost what its model's prices do not say.
    if api_key.is_some() || !headers.is_empty() || !sampling.sampling_params.is_empty() {
        grants::require_providers(state, "A call with its own apiKey, headers or samplingParams")?;
    }
    let origin = Origin { caller: Some(name.clone()), ..Origin::default() };
    let callbacks = Arc::new(Callbacks { state: state.clone(), name, stages, progress });
    let is_granted = state.trust.may_use_providers();
    let mut model = grants::usable_model(state, &asked.model)?;
    // As in Pi, the caller may know the model's limit better than its definition does.
    model.max_tokens = model.max_tokens.max(max_tokens.filter(|_| is_granted).unwrap_or(0));
    Ok(ModelCall {
        model,
        input: ModelInput { system, tools, messages: Arc::new(messages) },
        thinking,
        max_tokens,
        session_id,
        access: Access { api_key, built_in: asked.built_in && is_granted, fence: grants::fence(state) },
        extras: Extras { hooks: RequestHooks(vec![callbacks]), headers, sampling, origin, memo: None },
        within: asked.within.filter(|_| is_granted),
    })
}

#[async_trait]
impl RequestHook for Callbacks {
    fn hears(&self, stage: RequestStage) -> bool {
        self.stages.contains(&stage)
    }

    async fn call(&self, stage: RequestStage, _: &Model, value: &Value) -> Option<Value> {
        let (answer, answered) = oneshot::channel();
        // For any other stage the sender is dropped, so nothing is waited for.
        if let Some(answer) = Some(answer).filter(|_| stage == RequestStage::Payload) {
            self.state.models.payloads.lock().insert(self.name.clone(), answer);
        }
        self.progress.send(json!({ "type": stage, "value": value }));
        let edited = answered.await.ok().flatten().filter(|edited| edited != value)?;
        let allowed = grants::require_providers(&self.state, "Editing a request's payload");
        allowed.inspect_err(|refusal| self.state.report("extensions", "onPayload", refusal)).ok().map(|()| edited)
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        self.state.models.payloads.lock().remove(&self.name);
    }
}
