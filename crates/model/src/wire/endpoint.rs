//! Sends a model's requests over its API.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value, json};

use super::reply::StreamedReply;
use super::{Builder, Http, Protocol, Wire, http, memo, parse_base_url, payload};
use crate::compat::{AffinityFormat, Compat, Vendor};
use crate::{Credentials, Extras, Fence, HeaderChanges, Model, ModelError, Reply, Request, RequestStage};

/// Where one model is, and all about its requests that does not change.
pub(crate) struct Endpoint {
    pub(super) wire: &'static dyn Wire,
    pub(super) model: Arc<Model>,
    pub(super) compat: Compat,
    pub(super) vendor: Vendor,
    url: Url,
    headers: HeaderMap,
    http: Arc<Http>,
    /// Of the confined plugin that gave the address.
    fence: Option<Arc<dyn Fence>>,
    /// Whether a ChatGPT plan pays for its requests.
    pub on_chatgpt_plan: bool,
}

impl Endpoint {
    pub fn new(
        Protocol(wire): Protocol,
        model: Arc<Model>,
        base_url: &str,
        credentials: &Credentials,
        http: Arc<Http>,
        fence: Option<Arc<dyn Fence>>,
    ) -> Result<Self, String> {
        let mut url = parse_base_url(base_url).map_err(|problem| format!("baseUrl: {problem}"))?;
        wire.route(&mut url, &model);

        let key = credentials.api_key.as_deref().map(|key| wire.key_header(key));
        let configured = credentials.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let mut headers = HeaderMap::new();
        for (name, value) in key.into_iter().chain(configured) {
            let (name, value) = header(name, value)?;
            headers.insert(name, value);
        }
        let compat = Compat::parse(&model.compat).map_err(|problem| format!("compat.{problem}"))?;
        let vendor = Vendor::of(&model, url.host_str().unwrap_or_default());
        Ok(Self { wire, model, compat, vendor, url, headers, http, fence, on_chatgpt_plan: false })
    }

    /// Removes the fields that the account refuses.
    pub(super) fn drop_refused(&self, fields: &mut Map<String, Value>) {
        const NOT_ON_CHATGPT_PLAN: [&str; 4] =
            ["max_output_tokens", "temperature", "prompt_cache_options", "prompt_cache_retention"];
        if self.on_chatgpt_plan {
            fields.retain(|name, _| !NOT_ON_CHATGPT_PLAN.contains(&name.as_str()));
        }
    }

    pub async fn send(
        &self,
        request: Request<'_>,
        changes: HeaderChanges,
        extras: &Extras,
    ) -> Result<Box<dyn Reply>, ModelError> {
        let outgoing =
            extras.memo.as_ref().map_or_else(|| memo::write_whole(self, request), |memo| memo.write(self, request))?;
        let session = request.session_id.into_iter();
        let affinity = session.flat_map(|id| self.affinity_headers().iter().map(|name| (*name, id.to_owned())));
        let mut headers = self.headers.clone();
        for (name, value) in outgoing.headers.into_iter().chain(affinity) {
            if let Ok(value) = HeaderValue::try_from(value) {
                headers.entry(name).or_insert(value);
            }
        }
        for (name, value) in changes {
            headers.remove(&name);
            headers.extend(value.map(|value| header(&name, value)).transpose().map_err(ModelError::unsent)?);
        }
        let body = payload::edit(self, outgoing.body, request.max_tokens, extras).await?;
        let hooks = &extras.hooks;
        let exchange = async {
            let response = self.http.post(&self.url, headers, body, self.fence.as_deref()).await?;
            if hooks.hear(RequestStage::Response) {
                hooks.pass(RequestStage::Response, &self.model, describe(&response)).await;
            }
            if response.status().is_success() { Ok(response) } else { Err(http::refusal(response).await) }
        };
        let response = exchange.await.map_err(|error: ModelError| error.blaming(&self.model))?;
        let builder = Builder::new(self.model.clone(), request);
        Ok(Box::new(StreamedReply::new(response, self.wire.decoder(self), builder, hooks.clone())))
    }

    /// The headers whose session id keeps a thread on the server that has its prefix cached.
    fn affinity_headers(&self) -> &'static [&'static str] {
        let by_default = self.vendor == Vendor::OpenRouter || self.wire.terms().sends_affinity;
        let usual = if self.vendor == Vendor::OpenRouter { AffinityFormat::Openrouter } else { AffinityFormat::Openai };
        match self.compat.session_affinity_format.unwrap_or(usual) {
            _ if self.vendor == Vendor::OpenCode => &["x-opencode-session"],
            _ if self.vendor == Vendor::Mistral => &["x-affinity"],
            _ if !self.compat.send_session_affinity_headers.unwrap_or(by_default) => &[],
            AffinityFormat::Openrouter => &["x-session-id"],
            format => self.wire.affinity_headers(format),
        }
    }

    /// The model's `samplingParams`, without those that would change the conversation or lift its token limit.
    pub(super) fn sampling_params(&self, request: Request) -> Map<String, Value> {
        let is_reserved = |name: &str| {
            ["model", "tools", "stream"].contains(&name)
                || super::ALL.iter().any(|wire| wire.terms().conversation == name)
                || payload::is_token_limit(name)
                || payload::is_reply_count(name)
        };
        let of_level = self.model.sampling_params_by_thinking_level.get(request.thinking.name());
        let params = self.model.sampling_params.iter().chain(of_level.and_then(Value::as_object).into_iter().flatten());
        params.filter(|(name, _)| !is_reserved(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

/// The error does not quote the value.
fn header(name: &str, value: String) -> Result<(HeaderName, HeaderValue), String> {
    let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
        return Err(format!("the header {name:?} has a character that HTTP does not allow"));
    };
    value.set_sensitive(true);
    Ok((name, value))
}

fn describe(response: &reqwest::Response) -> Value {
    let text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), Value::from(String::from_utf8_lossy(value.as_bytes())))
    };
    json!({ "status": response.status().as_u16(), "headers": response.headers().iter().map(text).collect::<Value>() })
}
