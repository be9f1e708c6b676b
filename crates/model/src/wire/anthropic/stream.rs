use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::wire::builder::{Builder, Slot};
use crate::wire::json::{Str, decode, reported};
use crate::wire::{Decoder, Flow};
use crate::{ModelError, ModelErrorKind, StopReason, Usage};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Str<'a>,
    index: u64,
    message: Head<'a>,
    #[serde(alias = "content_block")]
    delta: Fields<'a>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Head<'a> {
    id: Str<'a>,
    model: Str<'a>,
    usage: Option<Tokens>,
}

/// The start of a block, a change to one, or a change to the message.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    r#type: Str<'a>,
    text: Str<'a>,
    thinking: Str<'a>,
    partial_json: Str<'a>,
    signature: Str<'a>,
    data: Str<'a>,
    id: Str<'a>,
    name: Str<'a>,
    input: Option<&'a RawValue>,
    stop_reason: Str<'a>,
    stop_details: Option<StopDetails<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StopDetails<'a> {
    explanation: Str<'a>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens_details: Option<OutputTokens>,
}

#[derive(Clone, Copy, Deserialize)]
struct OutputTokens {
    thinking_tokens: Option<u64>,
}

#[derive(Default)]
pub(super) struct Stream {
    open: HashMap<u64, OpenBlock>,
}

struct OpenBlock {
    slot: Slot,
    /// Some gateways give a call's arguments whole at its start, and no deltas.
    first_input: Option<String>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &[u8], reply: &mut Builder) -> Result<Flow, ModelError> {
        let event: Event = decode(data)?;
        if let Some(tokens) = event.usage.or(event.message.usage) {
            count(&tokens, reply);
        }
        let fields = &event.delta;
        match &*event.r#type {
            "message_start" => reply.identify(&event.message.id, &event.message.model),
            "content_block_start" => self.start(event.index, fields, reply),
            "content_block_delta" => self.grow(event.index, fields, reply),
            "content_block_stop" => {
                if let Some(OpenBlock { slot, first_input }) = self.open.remove(&event.index) {
                    if let Some(input) = first_input.filter(|_| reply.content(slot).is_empty()) {
                        reply.append(slot, &input);
                    }
                    reply.close(slot);
                }
            }
            "message_delta" if !fields.stop_reason.is_empty() => {
                reply.stop(stop_reason(fields)?, Some(&fields.stop_reason))
            }
            "message_stop" => return Ok(Flow::Done),
            "error" => return Err(reported(data)),
            _ => {}
        }
        Ok(Flow::More)
    }
}

impl Stream {
    fn start(&mut self, index: u64, block: &Fields, reply: &mut Builder) {
        let slot = match &*block.r#type {
            "text" => reply.open_text(),
            "thinking" => reply.open_thinking(false),
            "redacted_thinking" => reply.open_thinking(true),
            "tool_use" => reply.open_call(&block.id, &block.name),
            _ => return,
        };
        reply.sign(slot, &block.data);
        let first_input = block.input.map(RawValue::get).filter(|input| *input != "{}").map(str::to_owned);
        self.open.insert(index, OpenBlock { slot, first_input });
        self.grow(index, block, reply);
    }

    fn grow(&self, index: u64, delta: &Fields, reply: &mut Builder) {
        let Some(&OpenBlock { slot, .. }) = self.open.get(&index) else { return };
        for text in [&delta.text, &delta.thinking, &delta.partial_json] {
            reply.append(slot, text);
        }
        if let Some(signature) = reply.signature(slot).filter(|_| !delta.signature.is_empty()) {
            signature.get_or_insert_default().push_str(&delta.signature);
        }
    }
}

/// A later count replaces only the figures that it has.
fn count(tokens: &Tokens, reply: &mut Builder) {
    let known = reply.message().usage;
    reply.count(Usage {
        input: tokens.input_tokens.unwrap_or(known.input),
        output: tokens.output_tokens.unwrap_or(known.output),
        cache_read: tokens.cache_read_input_tokens.unwrap_or(known.cache_read),
        cache_write: tokens.cache_creation_input_tokens.unwrap_or(known.cache_write),
        reasoning: tokens.output_tokens_details.and_then(|details| details.thinking_tokens).or(known.reasoning),
        ..known
    });
}

fn stop_reason(delta: &Fields) -> Result<StopReason, ModelError> {
    match &*delta.stop_reason {
        "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" => Ok(StopReason::Stop),
        "max_tokens" | "model_context_window_exceeded" => Ok(StopReason::Length),
        reason => {
            let explanation = delta.stop_details.as_ref().map_or("", |details| &details.explanation);
            let message = format!("the model stopped early ({reason}) {explanation}");
            Err(ModelError::new(ModelErrorKind::Rejected, message.trim_end()))
        }
    }
}
