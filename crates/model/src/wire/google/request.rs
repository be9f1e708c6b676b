use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::compat::GoogleThinking;
use crate::history::{Call, Piece, Said, Step, Turn, is_blank, legal_tool_name};
use crate::wire::json::Lines;
use crate::wire::memo::{Conversation, Items};
use crate::wire::schema::ToolSchema;
use crate::wire::{Endpoint, Outgoing};
use crate::{Image, ModelError, Request, ThinkingLevel};

/// Gemini 3 wants a signature on the first call of each step. Google gives this one for calls that it did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";
const RESULT_IMAGES: &str = "The images from those results:";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    generation_config: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<[Tools<'a>; 1]>,
    contents: Items<Content<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: Cow<'a, str>,
    description: &'a str,
    parameters_json_schema: ToolSchema<'a>,
}

#[derive(Serialize)]
struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Payload<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: &'a Map<String, Value>,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Payload<'a>>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<'a> {
    Output(Lines<'a>),
    Error(Lines<'a>),
}

pub(super) fn write(endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
    let (model, compat) = (&endpoint.model, &endpoint.compat);
    let is_gemini_3 = gemini_version(&model.id).is_some_and(|version| version >= 3);
    let takes_levels = compat.thinking_config.map_or(is_gemini_3, |config| config == GoogleThinking::Level);
    let modern = compat.requires_tool_call_id.unwrap_or(is_gemini_3);

    let mut generation_config = json!({ "maxOutputTokens": request.max_tokens });
    if model.reasoning {
        generation_config["thinkingConfig"] = thinking(endpoint, request, takes_levels);
    }
    let declarations = request.tools.iter().map(|tool| Declaration {
        name: legal_tool_name(&tool.name),
        description: &tool.description,
        parameters_json_schema: ToolSchema::new(&tool.parameters).with_const_as_enum(),
    });
    let mut contents = Vec::with_capacity(conversation.turns.len() * 2);
    for turn in conversation.turns {
        match turn {
            Turn::User { pieces, .. } => contents.push(user(pieces.iter().map(piece))),
            Turn::Assistant(step) => {
                contents.push(reply(step, modern, modern || takes_levels));
                contents.extend(results(step, modern));
            }
        }
    }
    let body = Body {
        generation_config,
        system_instruction: (!is_blank(request.system)).then(|| user([Payload::Text(request.system)])),
        tools: (!request.tools.is_empty()).then(|| [Tools { function_declarations: declarations.collect() }]),
        contents: conversation.items(contents, 0),
    };
    Ok(Outgoing { body: conversation.encode(&body)?, headers: Vec::new() })
}

fn gemini_version(id: &str) -> Option<u32> {
    let (_, rest) = id.split_once("gemini-")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

fn thinking(endpoint: &Endpoint, request: Request, takes_levels: bool) -> Value {
    let model = &endpoint.model;
    match request.thinking {
        // Gemini 2.5 Pro cannot stop thinking, and this is its least.
        ThinkingLevel::Off if model.id.contains("2.5-pro") => json!({ "thinkingBudget": 128 }),
        ThinkingLevel::Off => json!({ "thinkingBudget": 0 }),
        level if takes_levels => {
            json!({ "includeThoughts": true, "thinkingLevel": model.effort(level).map(str::to_ascii_uppercase) })
        }
        // The smallest budget that every model takes. `maxOutputTokens` still bounds the whole reply.
        level => json!({ "includeThoughts": true, "thinkingBudget": level.budget(request.max_tokens).max(512) }),
    }
}

fn reply<'a>(step: &'a Step, with_ids: bool, needs_signature: bool) -> Content<'a> {
    let mut stand_in = needs_signature.then_some(UNSIGNED);
    let part = |block: &'a Said| match block {
        Said::Text { text, signature } => {
            Part { data: Payload::Text(text), thought: false, thought_signature: *signature }
        }
        Said::Thinking(thinking) => Part {
            data: Payload::Text(&thinking.thinking),
            thought: true,
            thought_signature: thinking.thinking_signature.as_deref(),
        },
        Said::Call(call) => Part {
            data: Payload::FunctionCall {
                id: with_ids.then_some(&call.id),
                name: &call.name,
                args: &call.source.arguments,
            },
            thought: false,
            thought_signature: call.signature.or(stand_in.take()),
        },
    };
    Content { role: "model", parts: step.blocks.iter().map(part).collect() }
}

/// All the results in one turn. Before Gemini 3 they have no ids, and their images follow in another turn.
fn results<'a>(step: &'a Step, modern: bool) -> impl Iterator<Item = Content<'a>> {
    let result = |call: &'a Call| Payload::FunctionResponse {
        id: modern.then_some(&call.id),
        name: &call.name,
        response: if call.failed() {
            Outcome::Error(Lines(call.texts()))
        } else {
            Outcome::Output(Lines(call.texts()))
        },
        parts: call.images().filter(|_| modern).map(image).collect(),
    };
    let results = Some(user(step.calls().map(result))).filter(|results| !results.parts.is_empty());
    let mut images = step.calls().filter(|_| !modern).flat_map(Call::images).map(image).peekable();
    let images = images.peek().is_some().then(|| user(std::iter::once(Payload::Text(RESULT_IMAGES)).chain(images)));
    results.into_iter().chain(images)
}

fn user<'a>(data: impl IntoIterator<Item = Payload<'a>>) -> Content<'a> {
    let parts = data.into_iter().map(|data| Part { data, thought: false, thought_signature: None });
    Content { role: "user", parts: parts.collect() }
}

fn piece<'a>(piece: &'a Piece) -> Payload<'a> {
    match piece {
        Piece::Text(text) => Payload::Text(text),
        Piece::Image(source) => image(source),
    }
}

fn image(image: &Image) -> Payload<'_> {
    Payload::InlineData { mime_type: &image.mime_type, data: &image.data }
}
