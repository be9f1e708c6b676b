//! `google-generative-ai`: the Gemini API.

mod request;
mod sdk;
mod stream;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Conversation, Decoder, Endpoint, Fields, Outgoing, Terms, Wire, extend_path};
use crate::history::Rules;
use crate::{Model, ModelError, Request};

pub(super) struct Google;

impl Wire for Google {
    fn terms(&self) -> &'static Terms {
        &Terms {
            name: "google-generative-ai",
            title: "Google Generative AI",
            conversation: "contents",
            has_item_ids: false,
            token_limits: &["maxOutputTokens"],
            reply_counts: &["candidateCount"],
            takes_sampling_params: false,
            sends_affinity: false,
        }
    }

    fn route(&self, url: &mut Url, model: &Model) {
        let id = model.id.strip_prefix("models/").unwrap_or(&model.id);
        extend_path(url, &format!("models/{id}:streamGenerateContent"));
        url.query_pairs_mut().append_pair("alt", "sse");
    }

    fn key_header(&self, key: &str) -> (&'static str, String) {
        ("x-goog-api-key", key.to_owned())
    }

    fn rules(&self, _: &Endpoint) -> Rules {
        Rules { image_types: &["image/png", "image/jpeg", "image/webp"], ..Rules::COMMON }
    }

    fn write(&self, endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
        request::write(endpoint, request, conversation)
    }

    fn decoder(&self, _: &Endpoint) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }

    fn payload(&self, model: &Model, body: Fields) -> Fields {
        sdk::parameters(&model.id, body)
    }

    fn body(&self, payload: Fields) -> Fields {
        sdk::body(payload)
    }

    fn options<'a>(&self, payload: &'a mut Fields) -> Option<&'a mut Fields> {
        payload.entry("config").or_insert_with(|| json!({})).as_object_mut()
    }

    fn tool_choice(&self, choice: &Value) -> (&'static str, Value) {
        let mode = choice.as_str().unwrap_or("auto").to_ascii_uppercase();
        ("toolConfig", json!({ "functionCallingConfig": { "mode": mode } }))
    }
}
