//! `google-generative-ai`: the Gemini API.

mod request;
mod stream;

use reqwest::Url;

use super::{Conversation, Decoder, Endpoint, Outgoing, Wire, extend_path};
use crate::history::Rules;
use crate::{Model, ModelError, Request};

pub(super) struct Google;

impl Wire for Google {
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
}
