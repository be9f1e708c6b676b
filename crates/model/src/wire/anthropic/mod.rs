//! `anthropic-messages`.

mod request;
mod stream;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Conversation, Decoder, Endpoint, Fields, Outgoing, Terms, Wire, extend_path};
use crate::history::Rules;
use crate::{Model, ModelError, Request};

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn terms(&self) -> &'static Terms {
        &Terms {
            name: "anthropic-messages",
            title: "Anthropic Messages",
            conversation: "messages",
            has_item_ids: false,
            token_limits: &["max_tokens"],
            reply_counts: &[],
            takes_sampling_params: false,
            sends_affinity: false,
        }
    }

    fn route(&self, url: &mut Url, _: &Model) {
        extend_path(url, "v1/messages");
    }

    fn key_header(&self, key: &str) -> (&'static str, String) {
        ("x-api-key", key.to_owned())
    }

    fn rules(&self, _: &Endpoint) -> Rules {
        Rules { largest_image: 5 << 20, ..Rules::COMMON }
    }

    fn write(&self, endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
        request::write(endpoint, request, conversation)
    }

    fn decoder(&self, _: &Endpoint) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }

    /// The API refuses one beside thinking, and some of its models refuse one at all.
    fn takes_temperature(&self, model: &Model, options: &Fields) -> bool {
        let thinks = options.get("thinking").is_some_and(|thinking| thinking["type"] != "disabled");
        !thinks && model.compat.get("supportsTemperature") != Some(&Value::Bool(false))
    }

    fn tool_choice(&self, choice: &Value) -> (&'static str, Value) {
        ("tool_choice", if choice.is_string() { json!({ "type": choice }) } else { choice.clone() })
    }
}
