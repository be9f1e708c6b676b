use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::history::{Piece, Said, Step, Turn, is_blank, legal_tool_name};
use crate::wire::json::{Cacheable, cache_up_to_last};
use crate::wire::memo::{Conversation, Items};
use crate::wire::schema::ToolSchema;
use crate::wire::{Endpoint, Outgoing};
use crate::{Image, ModelError, Request, Thinking, ThinkingLevel};

const SMALLEST_BUDGET: u64 = 1024;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Items<Message<'a>>,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Cacheable<Block<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Cacheable<Tool<'a>>>,
    #[serde(flatten)]
    thinking: Value,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: Cow<'a, str>,
    description: &'a str,
    input_schema: ToolSchema<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Cacheable<Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a Map<String, Value> },
    ToolResult { tool_use_id: &'a str, content: Vec<Block<'a>>, is_error: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(super) fn write(endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
    let compat = &endpoint.compat;
    // Without eager streaming, long arguments arrive all at once, after a silence that can outlast the timeout.
    let eager_input_streaming = compat.supports_eager_tool_input_streaming.unwrap_or(true);
    let tools = request.tools.iter().map(|tool| Tool {
        name: legal_tool_name(&tool.name),
        description: &tool.description,
        input_schema: ToolSchema::new(&tool.parameters),
        eager_input_streaming,
    });
    let (thinking, thinking_beta) = thinking(endpoint, request);
    let system = (!is_blank(request.system)).then_some(Block::Text { text: request.system });
    let mut body = Body {
        model: &endpoint.model.id,
        max_tokens: request.max_tokens,
        stream: true,
        thinking,
        system: system.into_iter().map(Cacheable::from).collect(),
        tools: tools.map(Cacheable::from).collect(),
        messages: conversation.items(messages(conversation.turns, compat.allow_empty_signature), 0),
    };
    if request.session_id.is_some() {
        cache_up_to_last(&mut body.system);
        if compat.supports_cache_control_on_tools.unwrap_or(true) {
            cache_up_to_last(&mut body.tools);
        }
        if let Some(last) = body.messages.new.last_mut() {
            cache_up_to_last(&mut last.content);
        }
    }

    let tools_beta =
        (!eager_input_streaming && !body.tools.is_empty()).then_some("fine-grained-tool-streaming-2025-05-14");
    let betas: Vec<_> = thinking_beta.into_iter().chain(tools_beta).collect();
    let mut headers = vec![("anthropic-version", "2023-06-01".to_owned())];
    headers.extend((!betas.is_empty()).then(|| ("anthropic-beta", betas.join(","))));
    Ok(Outgoing { body: conversation.encode(&body)?, headers })
}

/// The fields that ask for thinking, and the beta that they need.
fn thinking(endpoint: &Endpoint, request: Request) -> (Value, Option<&'static str>) {
    let (model, compat) = (&endpoint.model, &endpoint.compat);
    let budget = request.thinking.budget(request.max_tokens);
    if !model.reasoning {
        (json!({}), None)
    } else if request.thinking != ThinkingLevel::Off && compat.force_adaptive_thinking {
        let effort = model.effort(request.thinking).filter(|effort| *effort != "minimal").unwrap_or("low");
        let mut fields = json!({ "thinking": { "type": "adaptive", "display": "summarized" }, "output_config": { "effort": effort } });
        if !compat.supports_mid_convo_effort {
            return (fields, None);
        }
        // These models bind thinking to all that came before it, and would refuse the thread once its prompt changes.
        fields["thinking"]["block_binding"] = json!({ "prefix_mismatch_behavior": "drop_block" });
        (fields, Some("thinking-binding-controls-2026-08-01"))
    } else if budget >= SMALLEST_BUDGET {
        let fields = json!({ "thinking": { "type": "enabled", "budget_tokens": budget, "display": "summarized" } });
        (fields, Some("interleaved-thinking-2025-05-14"))
    } else if model.clamp_thinking(ThinkingLevel::Off) == ThinkingLevel::Off {
        (json!({ "thinking": { "type": "disabled" } }), None)
    } else {
        (json!({}), None)
    }
}

fn messages<'a>(turns: &'a [Turn], allow_unsigned: bool) -> Vec<Message<'a>> {
    let mut messages = Vec::with_capacity(turns.len() * 2);
    let mut push = |role, blocks: &mut dyn Iterator<Item = Block<'a>>| {
        let content: Vec<_> = blocks.map(Cacheable::from).collect();
        messages.extend((!content.is_empty()).then_some(Message { role, content }));
    };
    for turn in turns {
        match turn {
            Turn::User { pieces, .. } => push("user", &mut pieces.iter().map(piece)),
            Turn::Assistant(step) => {
                push("assistant", &mut step.concluded().iter().filter_map(|block| said(block, allow_unsigned)));
                push("user", &mut results(step));
            }
        }
    }
    messages
}

fn said<'a>(block: &'a Said, allow_unsigned: bool) -> Option<Block<'a>> {
    match block {
        Said::Text { text, .. } => (!is_blank(text)).then_some(Block::Text { text }),
        Said::Thinking(Thinking { thinking, thinking_signature, redacted }) => {
            match thinking_signature.as_deref().unwrap_or_default() {
                data if *redacted => Some(Block::RedactedThinking { data }),
                "" if !allow_unsigned => Some(Block::Text { text: thinking }),
                signature => Some(Block::Thinking { thinking, signature }),
            }
        }
        Said::Call(call) => Some(Block::ToolUse { id: &call.id, name: &call.name, input: &call.source.arguments }),
    }
}

/// A failed call's result may hold only text, so its images follow all the results.
fn results<'a>(step: &'a Step) -> impl Iterator<Item = Block<'a>> {
    let results = step.calls().map(|call| {
        let content = match call.failed() {
            true => call.texts().into_iter().map(|text| Block::Text { text }).collect(),
            false => call.output.iter().map(piece).collect(),
        };
        Block::ToolResult { tool_use_id: &call.id, content, is_error: call.failed() }
    });
    results.chain(step.calls().filter(|call| call.failed()).flat_map(|call| call.images().map(image)))
}

fn piece<'a>(piece: &'a Piece) -> Block<'a> {
    match piece {
        Piece::Text(text) => Block::Text { text },
        Piece::Image(source) => image(source),
    }
}

fn image(image: &Image) -> Block<'_> {
    Block::Image { source: Source { media_type: &image.mime_type, data: &image.data } }
}
