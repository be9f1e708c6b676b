//! `anthropic-messages`.

mod request;
mod stream;

use reqwest::Url;

use super::{Conversation, Decoder, Endpoint, Outgoing, Wire, extend_path};
use crate::history::Rules;
use crate::{Model, ModelError, Request};

pub(super) struct Anthropic;

impl Wire for Anthropic {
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
}
