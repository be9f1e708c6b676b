//! `openai-responses`, used without storage: every request carries the whole thread.
//!
//! Signatures are as in Pi: a thinking block's is its whole reasoning item, and a text's is a [`TextSignature`].

mod request;
mod stream;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{Conversation, Decoder, Endpoint, Outgoing, Terms, Wire, extend_path};
use crate::compat::AffinityFormat;
use crate::history::Rules;
use crate::{Model, ModelError, Request};

pub(super) struct Responses;

#[derive(Serialize, Deserialize)]
struct TextSignature<'a> {
    v: u8,
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a str>,
}

impl Wire for Responses {
    fn terms(&self) -> &'static Terms {
        &Terms {
            name: "openai-responses",
            title: "OpenAI Responses",
            conversation: "input",
            has_item_ids: true,
            token_limits: &["max_output_tokens"],
            reply_counts: &[],
            takes_sampling_params: true,
            sends_affinity: true,
        }
    }

    fn route(&self, url: &mut Url, _: &Model) {
        extend_path(url, "responses");
    }

    fn affinity_headers(&self, format: AffinityFormat) -> &'static [&'static str] {
        match format {
            AffinityFormat::Openai => &["session-id", "x-client-request-id"],
            _ => &["x-client-request-id"],
        }
    }

    fn rules(&self, _: &Endpoint) -> Rules {
        Rules::COMMON
    }

    fn write(&self, endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
        request::write(endpoint, request, conversation)
    }

    fn decoder(&self, _: &Endpoint) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }
}
