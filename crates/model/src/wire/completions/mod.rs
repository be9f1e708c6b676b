//! `openai-completions`: OpenAI's Chat Completions, and the many servers that imitate it.

mod calls;
mod options;
mod request;
mod stream;

use reqwest::Url;

use super::{Conversation, Decoder, Endpoint, Outgoing, Terms, Wire, extend_path};
use crate::compat::{AffinityFormat, Vendor};
use crate::history::{IdRule, Rules};
use crate::{Model, ModelError, Request};

/// The fields that servers put reasoning in. As in Pi, a thinking block's signature is the name of
/// its field, or else the JSON array of its `reasoning_details`.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// The signature of reasoning that came as parts of the content, as Mistral's does.
const REASONING_IN_CONTENT: &str = "content";

pub(super) struct Completions;

impl Wire for Completions {
    fn terms(&self) -> &'static Terms {
        &Terms {
            name: "openai-completions",
            title: "OpenAI Chat Completions",
            conversation: "messages",
            has_item_ids: false,
            token_limits: &["max_tokens", "max_completion_tokens"],
            reply_counts: &["n", "best_of"],
            takes_sampling_params: true,
            sends_affinity: false,
        }
    }

    fn route(&self, url: &mut Url, _: &Model) {
        extend_path(url, "chat/completions");
    }

    fn affinity_headers(&self, format: AffinityFormat) -> &'static [&'static str] {
        match format {
            AffinityFormat::Openai => &["session_id", "x-client-request-id", "x-session-affinity"],
            _ => &["x-client-request-id", "x-session-affinity"],
        }
    }

    fn rules(&self, endpoint: &Endpoint) -> Rules {
        Rules {
            ids: if endpoint.vendor == Vendor::Mistral { IdRule::Nine } else { IdRule::OwnOrPlain },
            ..Rules::COMMON
        }
    }

    fn write(&self, endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
        request::write(endpoint, request, conversation)
    }

    fn decoder(&self, endpoint: &Endpoint) -> Box<dyn Decoder> {
        Box::new(stream::Stream::new(endpoint))
    }
}
