use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::calls::{CallDelta, Calls};
use super::{REASONING_FIELDS, REASONING_IN_CONTENT};
use crate::compat::Vendor;
use crate::wire::builder::{Builder, Slot};
use crate::wire::json::{Str, decode, decode_raw, reported};
use crate::wire::openai::{CachedTokens, OutputTokens};
use crate::wire::{Decoder, Endpoint, Flow};
use crate::{ModelError, ModelErrorKind, StopReason};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    id: Str<'a>,
    model: Str<'a>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    delta: Option<Delta<'a>>,
    finish_reason: Str<'a>,
    /// Where Moonshot counts tokens.
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    /// A string, or from Mistral a list of parts.
    content: Option<&'a RawValue>,
    refusal: Str<'a>,
    reasoning_content: Str<'a>,
    reasoning: Str<'a>,
    reasoning_text: Str<'a>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: Str<'a>,
    thinking: Vec<Part<'a>>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CachedTokens>,
    completion_tokens_details: Option<OutputTokens>,
    prompt_cache_hit_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    cost: Option<Value>,
    is_byok: Option<bool>,
}

#[derive(Default)]
pub(super) struct Stream {
    text: Option<Slot>,
    thinking: Option<Slot>,
    details: Vec<Map<String, Value>>,
    calls: Calls,
    reports_cost: bool,
    omits_finish_reason: bool,
}

impl Decoder for Stream {
    fn event(&mut self, data: &[u8], reply: &mut Builder) -> Result<Flow, ModelError> {
        if data == b"[DONE]" {
            return Ok(Flow::Done);
        }
        let chunk: Chunk = decode(data)?;
        reply.identify(&chunk.id, &chunk.model);
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(tokens) = chunk.usage.or(choice.usage) {
            self.count(tokens, reply);
        }
        if let Some(error) = chunk.error.or(choice.error) {
            return Err(reported(error.get().as_bytes()));
        }
        if let Some(delta) = choice.delta {
            self.apply(delta, reply)?;
        }
        match &*choice.finish_reason {
            "" => {}
            "stop" | "end" | "eos" | "eos_token" | "tool_calls" | "function_call" => {
                reply.stop(StopReason::Stop, Some(&choice.finish_reason))
            }
            "length" | "model_length" => reply.stop(StopReason::Length, Some(&choice.finish_reason)),
            reason => {
                let message = format!("the model stopped early ({reason})");
                return Err(match reason {
                    "error" | "insufficient_system_resource" => ModelError::new(ModelErrorKind::Transient, message),
                    _ => ModelError::from_message(message),
                });
            }
        }
        Ok(Flow::More)
    }

    fn end(&mut self, reply: &mut Builder) {
        if !self.details.is_empty() {
            let details = Value::from_iter(std::mem::take(&mut self.details)).to_string();
            let slot = *self.thinking.get_or_insert_with(|| reply.open_thinking(false));
            reply.sign(slot, &details);
        }
        if self.omits_finish_reason && !reply.has_stopped() && !reply.message().content.is_empty() {
            reply.stop(StopReason::Stop, None);
        }
    }
}

impl Stream {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            reports_cost: endpoint.vendor == Vendor::OpenRouter,
            omits_finish_reason: endpoint.compat.supports_finish_reason == Some(false),
            ..Self::default()
        }
    }

    fn apply(&mut self, delta: Delta, reply: &mut Builder) -> Result<(), ModelError> {
        // Some servers send the same reasoning under two names.
        let mut thoughts =
            REASONING_FIELDS.into_iter().zip([&delta.reasoning_content, &delta.reasoning, &delta.reasoning_text]);
        if let Some((field, thought)) = thoughts.find(|(_, thought)| !thought.is_empty()) {
            self.think(field, thought, reply);
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.add_detail(detail);
        }
        match delta.content {
            Some(parts) if parts.get().starts_with('[') => {
                for part in decode_raw::<Vec<Part>>(parts)? {
                    part.thinking.iter().for_each(|thought| self.think(REASONING_IN_CONTENT, &thought.text, reply));
                    self.say(&part.text, reply);
                }
            }
            Some(text) => self.say(&decode_raw::<Str>(text)?, reply),
            None => {}
        }
        self.say(&delta.refusal, reply);
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.calls.apply(call, reply))
    }

    fn say(&mut self, text: &str, reply: &mut Builder) {
        if !text.is_empty() {
            let slot = *self.text.get_or_insert_with(|| reply.open_text());
            reply.append(slot, text);
        }
    }

    fn think(&mut self, field: &str, thought: &str, reply: &mut Builder) {
        let slot = *self.thinking.get_or_insert_with(|| {
            let slot = reply.open_thinking(false);
            reply.sign(slot, field);
            slot
        });
        reply.append(slot, thought);
    }

    /// OpenRouter streams the text of a detail in pieces, and wants it back whole. Encrypted ones come whole.
    fn add_detail(&mut self, detail: Map<String, Value>) {
        let continued = self.details.last_mut().filter(|last| {
            let agree = |field| last.get(field).zip(detail.get(field)).is_none_or(|(old, new)| old == new);
            !detail.contains_key("data") && agree("type") && agree("index")
        });
        let Some(last) = continued else { return self.details.push(detail) };
        for (field, value) in detail {
            let grows = matches!(field.as_str(), "text" | "summary");
            match (last.entry(field).or_insert(Value::Null), value) {
                (Value::String(text), Value::String(more)) if grows || text.is_empty() => text.push_str(&more),
                (unset @ Value::Null, value) => *unset = value,
                _ => {}
            }
        }
    }

    fn count(&self, tokens: Tokens, reply: &mut Builder) {
        let mut cached = tokens.prompt_tokens_details.unwrap_or_default();
        cached.cached_tokens = cached.cached_tokens.or(tokens.prompt_cache_hit_tokens).or(tokens.cached_tokens);
        // Some servers leave reasoning out of the completion's count, but not out of the total.
        let rest = tokens.total_tokens.zip(tokens.prompt_tokens).map(|(total, prompt)| total.saturating_sub(prompt));
        reply.count(cached.usage(
            tokens.prompt_tokens,
            tokens.completion_tokens.max(rest),
            tokens.completion_tokens_details,
        ));
        // With the user's own upstream key, OpenRouter's figure is only its fee.
        let charged = tokens.cost.as_ref().and_then(Value::as_f64).filter(|cost| *cost >= 0.0);
        if let Some(dollars) = charged.filter(|_| self.reports_cost && tokens.is_byok != Some(true)) {
            reply.charge(dollars);
        }
    }
}
