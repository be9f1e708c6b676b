//! The built-in APIs, a folder each. One writes a request from a repaired history and decodes a stream
//! into a [`Builder`]; everything else is shared.

mod anthropic;
mod builder;
mod completions;
mod endpoint;
mod google;
mod http;
mod json;
mod memo;
mod openai;
mod payload;
mod reply;
mod responses;
mod schema;
mod sse;

use bytes::Bytes;
use reqwest::Url;
use serde_json::{Map, Value};

pub(crate) use endpoint::Endpoint;
pub(crate) use http::{Http, cause, parse_base_url, read_start};
pub use http::{http_client, is_loopback};
pub use memo::Memo;

use crate::compat::AffinityFormat;
use crate::history::Rules;
use crate::{Model, ModelError, Request};
use builder::Builder;
use memo::Conversation;

/// In the order in which they are offered.
#[rustfmt::skip]
const ALL: &[&dyn Wire] = &[
    &completions::Completions,
    &responses::Responses,
    &anthropic::Anthropic,
    &google::Google,
];

/// One of the APIs that Pier speaks itself.
#[derive(Clone, Copy)]
pub struct Protocol(&'static dyn Wire);

impl Protocol {
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.iter().copied().map(Self)
    }

    pub(crate) fn named(api: &str) -> Option<Self> {
        Self::all().find(|protocol| protocol.name() == api)
    }

    /// As in a model's `api`.
    pub fn name(self) -> &'static str {
        self.0.terms().name
    }

    /// For people.
    pub fn title(self) -> &'static str {
        self.0.terms().title
    }
}

type Fields = Map<String, Value>;

/// What the shared code must know of an API and its requests' fields.
struct Terms {
    name: &'static str,
    title: &'static str,
    /// The array that holds the thread.
    conversation: &'static str,
    /// Whether that array's items have an `id`, which may stand only once.
    has_item_ids: bool,
    /// The options that limit a reply's length.
    token_limits: &'static [&'static str],
    /// The options that ask for several replies.
    reply_counts: &'static [&'static str],
    /// Whether a plugin's `samplingParams` join the options.
    takes_sampling_params: bool,
    /// Whether [`Wire::affinity_headers`] are sent where a model's `compat` does not say.
    sends_affinity: bool,
}

trait Wire: Sync {
    fn terms(&self) -> &'static Terms;

    /// Extends the base URL to the one that takes requests.
    fn route(&self, url: &mut Url, model: &Model);

    fn key_header(&self, key: &str) -> (&'static str, String) {
        ("authorization", format!("Bearer {key}"))
    }

    /// The headers that carry the session's id.
    fn affinity_headers(&self, _format: AffinityFormat) -> &'static [&'static str] {
        &["x-session-affinity"]
    }

    fn rules(&self, endpoint: &Endpoint) -> Rules;

    fn write(&self, endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError>;

    fn decoder(&self, endpoint: &Endpoint) -> Box<dyn Decoder>;

    // The rest serve plugins that edit a request.

    /// The body in the form that Pi's hooks see.
    fn payload(&self, _model: &Model, body: Fields) -> Fields {
        body
    }

    /// The body for a payload that hooks have edited. It asks for a stream, whatever they did.
    fn body(&self, mut payload: Fields) -> Fields {
        payload.insert("stream".into(), true.into());
        payload
    }

    /// The object in a payload that holds the token limit, the tools and their like.
    fn options<'a>(&self, payload: &'a mut Fields) -> Option<&'a mut Fields> {
        Some(payload)
    }

    fn takes_temperature(&self, _model: &Model, _options: &Fields) -> bool {
        true
    }

    /// The option for a plugin's `toolChoice`.
    fn tool_choice(&self, choice: &Value) -> (&'static str, Value) {
        ("tool_choice", choice.clone())
    }
}

struct Outgoing {
    /// In pieces.
    body: Vec<Bytes>,
    headers: Vec<(&'static str, String)>,
}

trait Decoder: Send {
    /// Applies the data of one event.
    fn event(&mut self, data: &[u8], reply: &mut Builder) -> Result<Flow, ModelError>;

    /// The stream is over, with or without its last event.
    fn end(&mut self, _reply: &mut Builder) {}
}

#[derive(PartialEq)]
enum Flow {
    More,
    Done,
}

fn extend_path(url: &mut Url, path: &str) {
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
}
