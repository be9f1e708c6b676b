use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::TextSignature;
use crate::wire::builder::{Builder, Slot};
use crate::wire::json::{Str, decode, decode_raw, reported};
use crate::wire::openai::{CachedTokens, OutputTokens};
use crate::wire::{Decoder, Flow};
use crate::{ModelError, ModelErrorKind, StopReason};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Str<'a>,
    output_index: u64,
    summary_index: u64,
    delta: Str<'a>,
    item: Option<&'a RawValue>,
    response: Response<'a>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    id: Str<'a>,
    model: Str<'a>,
    output: Option<Vec<&'a RawValue>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
    incomplete_details: Option<Incomplete<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Incomplete<'a> {
    reason: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    r#type: Str<'a>,
    id: Str<'a>,
    phase: Str<'a>,
    call_id: Str<'a>,
    name: Str<'a>,
    arguments: Str<'a>,
    encrypted_content: Str<'a>,
    summary: Option<Vec<Part<'a>>>,
    content: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    #[serde(alias = "refusal")]
    text: Str<'a>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<CachedTokens>,
    output_tokens_details: Option<OutputTokens>,
}

#[derive(Default)]
pub(super) struct Stream {
    open: HashMap<u64, Slot>,
    /// Reasoning that ended without its encrypted content, which Azure gives only with the whole response.
    unsealed: HashMap<String, Slot>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &[u8], reply: &mut Builder) -> Result<Flow, ModelError> {
        let event: Event = decode(data)?;
        let slot = self.open.get(&event.output_index).copied();
        reply.identify(&event.response.id, &event.response.model);
        if let Some(tokens) = &event.response.usage {
            let cached = tokens.input_tokens_details.unwrap_or_default();
            reply.count(cached.usage(tokens.input_tokens, tokens.output_tokens, tokens.output_tokens_details));
        }
        match (event.r#type.strip_prefix("response.").unwrap_or(&event.r#type), slot, event.item) {
            ("output_item.added", _, Some(item)) => {
                self.open.extend(open(&decode_raw(item)?, reply).map(|slot| (event.output_index, slot)));
            }
            ("output_item.done", _, Some(item)) => {
                self.open.remove(&event.output_index);
                self.close(slot, item, reply)?;
            }
            (
                "output_text.delta"
                | "refusal.delta"
                | "reasoning_text.delta"
                | "reasoning_summary_text.delta"
                | "function_call_arguments.delta",
                Some(slot),
                _,
            ) => reply.append(slot, &event.delta),
            ("reasoning_summary_part.added", Some(slot), _) if event.summary_index > 0 => reply.append(slot, "\n\n"),
            ("completed" | "incomplete", ..) => return self.finish(&event.response, reply).map(|()| Flow::Done),
            ("failed", ..) => {
                let unexplained = || ModelError::new(ModelErrorKind::Transient, "the response failed");
                return Err(event.response.error.map_or_else(unexplained, |error| reported(error.get().as_bytes())));
            }
            (kind, ..) if kind == "error" || event.error.is_some() => return Err(reported(data)),
            _ => {}
        }
        Ok(Flow::More)
    }
}

impl Stream {
    /// The finished item has all the content, of which the deltas may have brought some or none.
    fn close(&mut self, slot: Option<Slot>, raw: &RawValue, reply: &mut Builder) -> Result<(), ModelError> {
        let item: Item = decode_raw(raw)?;
        let Some(slot) = slot.or_else(|| open(&item, reply)) else { return Ok(()) };
        let join = |parts: &Option<Vec<Part>>, separator| {
            parts.iter().flatten().map(|part| &*part.text).collect::<Vec<_>>().join(separator)
        };
        let whole = match &*item.r#type {
            "reasoning" => {
                reply.sign(slot, raw.get());
                if item.encrypted_content.is_empty() {
                    self.unsealed.insert(item.id.to_string(), slot);
                }
                Some(join(&item.summary, "\n\n"))
                    .filter(|text| !text.is_empty())
                    .unwrap_or_else(|| join(&item.content, "\n\n"))
            }
            "message" => {
                let phase = Some(&*item.phase).filter(|phase| !phase.is_empty());
                reply.sign(slot, &json!(TextSignature { v: 1, id: &item.id, phase }).to_string());
                join(&item.content, "")
            }
            _ => item.arguments.to_string(),
        };
        if let Some(rest) = whole.strip_prefix(reply.content(slot)) {
            reply.append(slot, rest);
        } else if let Some(call) = reply.call(slot).filter(|_| !whole.is_empty()) {
            call.arguments = whole;
        }
        reply.close(slot);
        Ok(())
    }

    fn finish(&self, response: &Response, reply: &mut Builder) -> Result<(), ModelError> {
        for raw in response.output.iter().flatten().filter(|_| !self.unsealed.is_empty()) {
            let item: Item = decode_raw(raw)?;
            if let Some(slot) = self.unsealed.get(&*item.id).filter(|_| !item.encrypted_content.is_empty()) {
                reply.sign(*slot, raw.get());
            }
        }
        match response.incomplete_details.as_ref().map_or("", |details| &details.reason) {
            "" => reply.stop(StopReason::Stop, Some("completed")),
            "max_output_tokens" => reply.stop(StopReason::Length, Some("incomplete.max_output_tokens")),
            reason => return Err(ModelError::from_message(format!("the model stopped early ({reason})"))),
        }
        Ok(())
    }
}

fn open(item: &Item, reply: &mut Builder) -> Option<Slot> {
    match &*item.r#type {
        "reasoning" => Some(reply.open_thinking(false)),
        "message" => Some(reply.open_text()),
        "function_call" if item.id.is_empty() => Some(reply.open_call(&item.call_id, &item.name)),
        "function_call" => Some(reply.open_call(&format!("{}|{}", &*item.call_id, &*item.id), &item.name)),
        _ => None,
    }
}
