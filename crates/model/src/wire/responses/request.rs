use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::TextSignature;
use crate::compat::{CacheKeyMode, Vendor};
use crate::history::{Call, Piece, Said, Step, Turn, is_blank, legal_tool_name};
use crate::wire::json::{DataUrl, Lines, Stringified, take_fields};
use crate::wire::memo::{Conversation, Items};
use crate::wire::openai::prompt_cache_key;
use crate::wire::schema::ToolSchema;
use crate::wire::{Endpoint, Outgoing};
use crate::{ModelError, Request, ThinkingLevel};

const FEWEST_OUTPUT_TOKENS: u64 = 16;
const LONGEST_ITEM_ID: usize = 64;
const BEFORE_TOOLS: [&str; 4] = ["prompt_cache_key", "prompt_cache_options", "store", "max_output_tokens"];

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    input: Items<Item<'a>>,
    stream: bool,
    #[serde(flatten)]
    leading: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: Cow<'a, str>,
    description: &'a str,
    parameters: ToolSchema<'a>,
    /// Left out, it would default to true, which makes every optional parameter required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Content<'a>,
    },
    #[serde(rename = "message")]
    OwnMessage {
        role: &'static str,
        id: &'a str,
        status: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
        content: [Part<'a>; 1],
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        arguments: Stringified<'a>,
        status: &'static str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    #[serde(untagged)]
    Reasoning(&'a RawValue),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Lines<'a>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { detail: &'static str, image_url: DataUrl<'a> },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub(super) fn write(endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
    if request.max_tokens < FEWEST_OUTPUT_TOKENS {
        let message = format!("this API cannot limit a reply to fewer than {FEWEST_OUTPUT_TOKENS} tokens");
        return Err(ModelError::unsent(message));
    }
    let mut input = Input {
        items: Vec::with_capacity(conversation.turns.len() * 2 + 1),
        ids: HashSet::new(),
        endpoint,
        conversation,
    };
    if !is_blank(request.system) {
        let developer = endpoint.model.reasoning && endpoint.compat.supports_developer_role.unwrap_or(true);
        input.say(if developer { "developer" } else { "system" }, request.system);
    }
    let leading_items = input.items.len();
    for turn in conversation.turns {
        match turn {
            Turn::User { pieces, .. } => input.items.push(Item::Message { role: "user", content: parts(pieces) }),
            Turn::Assistant(step) => input.step(step),
        }
    }
    let tools = request.tools.iter().map(|tool| Tool {
        name: legal_tool_name(&tool.name),
        description: &tool.description,
        parameters: ToolSchema::new(&tool.parameters),
        strict: false,
    });
    let (model, mut options) = (&endpoint.model.id, options(endpoint, request));
    let leading = take_fields(&mut options, &BEFORE_TOOLS);
    let body = Body {
        model,
        stream: true,
        leading,
        options,
        tools: tools.collect(),
        input: conversation.items(input.items, leading_items),
    };
    Ok(Outgoing { body: conversation.encode(&body)?, headers: Vec::new() })
}

fn options(endpoint: &Endpoint, request: Request) -> Map<String, Value> {
    let (model, compat) = (&endpoint.model, &endpoint.compat);
    let mut options = Map::new();
    let mut set = |name: &str, value: Value| options.insert(name.to_owned(), value);
    set("store", false.into());
    if compat.supports_max_output_tokens.unwrap_or(true) {
        set("max_output_tokens", request.max_tokens.into());
    }
    if let Some(id) = request.session_id.filter(|_| compat.prompt_cache_key_mode != CacheKeyMode::Disabled) {
        set("prompt_cache_key", prompt_cache_key(id).into());
    }
    // These models charge for writing to the cache, and in this mode write only where they are told to.
    if request.session_id.is_none() && compat.supports_explicit_prompt_cache_mode {
        set("prompt_cache_options", json!({ "mode": "explicit" }));
    }
    if model.reasoning {
        set("include", json!(["reasoning.encrypted_content"]));
    }
    if model.reasoning && compat.supports_reasoning_effort.unwrap_or(true) {
        let mut reasoning = json!({ "effort": model.effort(request.thinking).unwrap_or("none") });
        if request.thinking != ThinkingLevel::Off {
            reasoning["summary"] = "auto".into();
        }
        set("reasoning", reasoning);
    }
    options.extend(endpoint.sampling_params(request));
    endpoint.drop_refused(&mut options);
    options
}

struct Input<'a> {
    endpoint: &'a Endpoint,
    conversation: Conversation<'a>,
    items: Vec<Item<'a>>,
    /// No two items may have the same id.
    ids: HashSet<&'a str>,
}

impl<'a> Input<'a> {
    fn say(&mut self, role: &'static str, text: &'a str) {
        self.items.push(Item::Message { role, content: Content::Text(Lines(vec![text])) });
    }

    fn step(&mut self, step: &'a Step) {
        // An item that has its id is looked up with the reasoning before it, so one cannot go without the other.
        let mut with_ids = step.own;
        for block in step.concluded() {
            match block {
                Said::Thinking(thinking) => {
                    let item = thinking.thinking_signature.as_deref().and_then(|signature| self.reasoning(signature));
                    with_ids = item.is_some();
                    self.items.extend(item);
                }
                Said::Text { text, signature } => self.text(text, signature.filter(|_| with_ids)),
                Said::Call(call) => {
                    let id = call.source.id.split_once('|').map(|(_, item)| item);
                    let id = id.filter(|id| with_ids && id.starts_with("fc") && self.claim(id));
                    let (call_id, name, arguments) = (&call.id, &call.name, Stringified(&call.source.arguments));
                    self.items.push(Item::FunctionCall { id, call_id, name, arguments, status: "completed" });
                }
            }
        }
        self.items
            .extend(step.calls().map(|call| Item::FunctionCallOutput { call_id: &call.id, output: output(call) }));
    }

    fn text(&mut self, text: &'a str, signature: Option<&'a str>) {
        match signature.and_then(|signature| serde_json::from_str(signature).ok()) {
            Some(TextSignature { id, phase, .. }) if self.claim(id) => {
                let content = [Part::OutputText { text, annotations: [] }];
                self.items.push(Item::OwnMessage { role: "assistant", id, status: "completed", phase, content });
            }
            _ if is_blank(text) => {}
            _ => self.say("assistant", text),
        }
    }

    fn reasoning(&mut self, signature: &'a str) -> Option<Item<'a>> {
        #[derive(Deserialize)]
        struct Stored<'a> {
            id: &'a str,
            #[serde(borrow)]
            encrypted_content: Option<&'a RawValue>,
        }

        let stored: Stored = serde_json::from_str(signature).ok()?;
        // Without its encrypted content OpenAI would look for the item in storage, where it is not.
        let is_whole = stored.encrypted_content.is_some() || self.endpoint.vendor != Vendor::OpenAi;
        (is_whole && self.is_first_with(stored.id)).then_some(Item::Reasoning(serde_json::from_str(signature).ok()?))
    }

    fn claim(&mut self, id: &'a str) -> bool {
        (1..=LONGEST_ITEM_ID).contains(&id.len()) && self.is_first_with(id)
    }

    fn is_first_with(&mut self, id: &'a str) -> bool {
        !self.conversation.follows_item(id) && self.ids.insert(id)
    }
}

fn output<'a>(call: &'a Call) -> Content<'a> {
    if call.images().next().is_some() { parts(&call.output) } else { Content::Text(Lines(call.texts())) }
}

fn parts<'a>(pieces: &'a [Piece]) -> Content<'a> {
    let part = |piece: &'a Piece| match piece {
        Piece::Text(text) => Part::InputText { text },
        Piece::Image(image) => Part::InputImage { detail: "auto", image_url: DataUrl(image) },
    };
    Content::Parts(pieces.iter().map(part).collect())
}
