//! The stages of Pier's own requests, as Pi's provider events.

use std::sync::Arc;

use async_trait::async_trait;
use pier_model::{Model, RequestHook, RequestStage};
use serde_json::{Value, json};

use super::grants;
use crate::thread::Thread;

const STAGES: [RequestStage; 4] =
    [RequestStage::Headers, RequestStage::Payload, RequestStage::Response, RequestStage::Event];

struct Handlers {
    thread: Arc<Thread>,
    is_turn: bool,
}

/// `None` if no extension handles any of the events, or may.
pub fn of(thread: &Arc<Thread>, is_turn: bool) -> Option<Arc<dyn RequestHook>> {
    let event = STAGES.into_iter().map(event_of).find(|event| thread.handles(event))?;
    let state = thread.state();
    let Err(refusal) = grants::require_providers(&state, "Hooking provider requests") else {
        return Some(Arc::new(Handlers { thread: thread.clone(), is_turn }));
    };
    if state.models.grants.should_report_hooks() {
        state.report(&thread.handlers(event), event, &refusal);
    }
    None
}

fn event_of(stage: RequestStage) -> &'static str {
    match stage {
        RequestStage::Headers => "before_provider_headers",
        RequestStage::Payload => "before_provider_request",
        RequestStage::Response => "after_provider_response",
        RequestStage::Event => "provider_stream_event",
    }
}

#[async_trait]
impl RequestHook for Handlers {
    /// As in Pi, a summary's request has only its headers hooked.
    fn hears(&self, stage: RequestStage) -> bool {
        (self.is_turn || stage == RequestStage::Headers) && self.thread.handles(event_of(stage))
    }

    async fn call(&self, stage: RequestStage, model: &Model, value: &Value) -> Option<Value> {
        let fields = match stage {
            RequestStage::Headers => json!({ "headers": value }),
            RequestStage::Payload => json!({ "payload": value }),
            RequestStage::Response => value.clone(),
            RequestStage::Event => {
                json!({ "data": value, "provider": model.provider, "api": model.api, "model": model.id })
            }
        };
        self.thread.attempt(event_of(stage), fields).await.flatten()
    }
}
