use serde::Deserialize;
use serde_json::value::RawValue;

use crate::wire::builder::{Builder, Slot};
use crate::wire::json::{Str, decode, reported};
use crate::wire::{Decoder, Flow};
use crate::{ModelError, ModelErrorKind, StopReason, Usage};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    response_id: Str<'a>,
    model_version: Str<'a>,
    candidates: Vec<Candidate<'a>>,
    prompt_feedback: Feedback<'a>,
    usage_metadata: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Feedback<'a> {
    block_reason: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Candidate<'a> {
    content: Content<'a>,
    finish_reason: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Content<'a> {
    parts: Vec<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    text: Str<'a>,
    thought: bool,
    thought_signature: Str<'a>,
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FunctionCall<'a> {
    id: Str<'a>,
    name: Str<'a>,
    args: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    prompt_token_count: u64,
    cached_content_token_count: u64,
    candidates_token_count: u64,
    thoughts_token_count: u64,
}

#[derive(Default)]
pub(super) struct Stream {
    /// The block that text goes on in, and whether it is thinking.
    current: Option<(Slot, bool)>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &[u8], reply: &mut Builder) -> Result<Flow, ModelError> {
        let chunk: Chunk = decode(data)?;
        if let Some(error) = chunk.error {
            return Err(reported(error.get().as_bytes()));
        }
        reply.identify(&chunk.response_id, &chunk.model_version);
        if let Some(tokens) = chunk.usage_metadata {
            reply.count(Usage {
                input: tokens.prompt_token_count.saturating_sub(tokens.cached_content_token_count),
                output: tokens.candidates_token_count.saturating_add(tokens.thoughts_token_count),
                cache_read: tokens.cached_content_token_count,
                reasoning: Some(tokens.thoughts_token_count),
                ..Usage::default()
            });
        }
        let blocked = &*chunk.prompt_feedback.block_reason;
        if !blocked.is_empty() {
            return Err(ModelError::new(ModelErrorKind::Rejected, format!("the prompt was blocked ({blocked})")));
        }
        let candidate = chunk.candidates.into_iter().next().unwrap_or_default();
        candidate.content.parts.iter().for_each(|part| self.apply(part, reply));
        match &*candidate.finish_reason {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => reply.stop(StopReason::Stop, Some(&candidate.finish_reason)),
            "MAX_TOKENS" | "CONTINUATION" => reply.stop(StopReason::Length, Some(&candidate.finish_reason)),
            reason => {
                // A garbled call is an accident of sampling, and the next attempt is usually sound.
                let kind =
                    if reason.starts_with("MALFORMED") { ModelErrorKind::Transient } else { ModelErrorKind::Rejected };
                return Err(ModelError::new(kind, format!("the model stopped early ({reason})")));
            }
        }
        // There is no last event: the stream just ends.
        Ok(Flow::More)
    }
}

impl Stream {
    fn apply(&mut self, part: &Part, reply: &mut Builder) {
        if let Some(call) = &part.function_call {
            self.close(reply);
            let slot = reply.open_call(&call.id, &call.name);
            reply.append(slot, call.args.map_or("{}", RawValue::get));
            reply.sign(slot, &part.thought_signature);
            reply.close(slot);
        } else if !part.text.is_empty() || !part.thought_signature.is_empty() {
            if self.current.is_some_and(|(_, thought)| thought != part.thought) {
                self.close(reply);
            }
            let open = || (if part.thought { reply.open_thinking(false) } else { reply.open_text() }, part.thought);
            let (slot, _) = *self.current.get_or_insert_with(open);
            reply.append(slot, &part.text);
            reply.sign(slot, &part.thought_signature);
        }
    }

    fn close(&mut self, reply: &mut Builder) {
        if let Some((slot, _)) = self.current.take() {
            reply.close(slot);
        }
    }
}
