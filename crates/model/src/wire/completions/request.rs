use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::options::options;
use super::{REASONING_FIELDS, REASONING_IN_CONTENT};
use crate::compat::Vendor;
use crate::history::{Call, Piece, Said, Step, Turn, is_blank, legal_tool_name};
use crate::wire::json::{Cacheable, DataUrl, Lines, Stringified, cache_up_to_last, take_fields};
use crate::wire::memo::{Conversation, Items};
use crate::wire::schema::ToolSchema;
use crate::wire::{Endpoint, Outgoing};
use crate::{Image, ModelError, Request};

const RESULTS_READ: &str = "I have read the results.";
const RESULT_IMAGES: &str = "The images from those results:";
const BEFORE_TOOLS: [&str; 5] = ["prompt_cache_key", "stream_options", "store", "max_tokens", "max_completion_tokens"];

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Items<Message<'a>>,
    stream: bool,
    #[serde(flatten)]
    leading: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Cacheable<Tool<'a>>>>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    description: &'a str,
    parameters: ToolSchema<'a>,
}

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Option<Content<'a>>,
    #[serde(flatten)]
    reasoning: BTreeMap<&'a str, Lines<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
}

/// As in Pi, a user's message keeps its form. Other text is a string where it can be, since some models imitate parts.
#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Lines<'a>),
    Parts(Vec<Cacheable<Part<'a>>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: Lines<'a> },
    ImageUrl { image_url: ImageUrl<'a> },
    Thinking { thinking: Vec<Part<'a>> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: &'a str,
    r#type: &'static str,
    function: Invocation<'a>,
    /// Where Gemini's compatible endpoint keeps a call's signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: Stringified<'a>,
}

pub(super) fn write(endpoint: &Endpoint, request: Request, conversation: Conversation) -> Result<Outgoing, ModelError> {
    let (model, compat) = (&endpoint.model, &endpoint.compat);
    let tools = request.tools.iter().map(|tool| Function {
        name: legal_tool_name(&tool.name),
        description: &tool.description,
        parameters: ToolSchema::new(&tool.parameters),
    });
    let mut tools: Vec<_> = tools.map(|function| Tool { function }.into()).collect();

    let mut writer = Writer { endpoint, messages: Vec::with_capacity(conversation.turns.len() * 2 + 1) };
    if !is_blank(request.system) {
        let developer = model.reasoning && compat.supports_developer_role.unwrap_or(endpoint.vendor == Vendor::OpenAi);
        writer.messages.push(Message::text(if developer { "developer" } else { "system" }, vec![request.system]));
    }
    for turn in conversation.turns {
        match turn {
            Turn::User { pieces, is_string, .. } => writer.user(user_content(pieces, *is_string)),
            Turn::Assistant(step) => writer.step(step),
        }
    }
    let mut messages = writer.messages;

    let is_claude = endpoint.vendor == Vendor::OpenRouter && model.id.starts_with("anthropic/");
    if request.session_id.is_some() && (compat.cache_control_format.is_some() || is_claude) {
        cache_up_to_last(&mut tools);
        let last = messages.len() - 1;
        for index in (!is_blank(request.system)).then_some(0).into_iter().chain([last]) {
            messages[index].mark_for_cache();
        }
    }
    let has_calls = conversation.follows_calls() || messages.iter().any(|message| message.role == "tool");
    let needs_list = compat.requires_tools_with_tool_history && has_calls;
    let tools = Some(tools).filter(|tools| needs_list || !tools.is_empty());
    let mut options = options(endpoint, request);
    let leading = take_fields(&mut options, &BEFORE_TOOLS);
    let messages = conversation.items(messages, usize::from(!is_blank(request.system)));
    let body = Body { model: &model.id, messages, stream: true, leading, tools, options };
    Ok(Outgoing { body: conversation.encode(&body)?, headers: Vec::new() })
}

struct Writer<'a> {
    endpoint: &'a Endpoint,
    messages: Vec<Message<'a>>,
}

impl<'a> Writer<'a> {
    fn user(&mut self, content: Content<'a>) {
        let Endpoint { compat, vendor, .. } = self.endpoint;
        let after_result = self.messages.last().is_some_and(|last| last.role == "tool");
        if after_result && compat.requires_assistant_after_tool_result.unwrap_or(*vendor == Vendor::Mistral) {
            self.messages.push(Message::text("assistant", vec![RESULTS_READ]));
        }
        self.messages.push(Message { role: "user", content: Some(content), ..Message::default() });
    }

    fn step(&mut self, step: &'a Step) {
        let Endpoint { compat, vendor, .. } = self.endpoint;
        self.messages.push(self.assistant(step));
        let named = compat.requires_tool_result_name.unwrap_or(*vendor == Vendor::Mistral);
        self.messages.extend(step.calls().map(|call| Message {
            tool_call_id: Some(&call.id),
            name: named.then_some(&call.name),
            ..Message::text("tool", call.texts())
        }));
        // A tool's message holds only text.
        let mut images = step.calls().flat_map(Call::images).map(image).peekable();
        if images.peek().is_some() {
            self.user(parts(std::iter::once(text(vec![RESULT_IMAGES])).chain(images)));
        }
    }

    fn assistant(&self, step: &'a Step) -> Message<'a> {
        let Endpoint { model, compat, vendor, .. } = self.endpoint;
        let mut message =
            Message { role: "assistant", tool_calls: step.calls().map(tool_call).collect(), ..Message::default() };
        let (mut texts, mut thoughts, mut signature) = (Vec::new(), Vec::new(), "");
        for block in &step.blocks {
            match block {
                Said::Text { text, .. } if !is_blank(text) => texts.push(*text),
                Said::Thinking(thinking) => {
                    thoughts.extend(Some(thinking.thinking.as_str()).filter(|thought| !thought.is_empty()));
                    signature = thinking.thinking_signature.as_deref().unwrap_or(signature);
                }
                _ => {}
            }
        }

        if signature.starts_with('[') {
            message.reasoning_details = serde_json::from_str(signature).ok();
        } else if compat.requires_thinking_as_text {
            texts.splice(..0, thoughts);
        } else if REASONING_FIELDS.contains(&signature) {
            // OpenCode streams `reasoning`, but reads only `reasoning_content`.
            let field = if model.provider == "opencode-go" { REASONING_FIELDS[0] } else { signature };
            message.reasoning.insert(field, Lines(thoughts));
        } else if signature == REASONING_IN_CONTENT {
            let answer = (!texts.is_empty()).then(|| text(std::mem::take(&mut texts)));
            message.content =
                Some(parts(std::iter::once(Part::Thinking { thinking: vec![text(thoughts)] }).chain(answer)));
        }
        let always_reasons =
            compat.requires_reasoning_content_on_assistant_messages.unwrap_or(*vendor == Vendor::DeepSeek);
        if always_reasons && model.reasoning {
            message.reasoning.entry(REASONING_FIELDS[0]).or_insert(Lines(Vec::new()));
        }
        let never_null =
            compat.requires_non_null_assistant_content || compat.requires_assistant_after_tool_result == Some(true);
        if never_null || !texts.is_empty() {
            message.content.get_or_insert(Content::Text(Lines(texts)));
        }
        message
    }
}

impl<'a> Message<'a> {
    fn text(role: &'static str, lines: Vec<&'a str>) -> Self {
        Self { role, content: Some(Content::Text(Lines(lines))), ..Self::default() }
    }

    /// Only a part can carry the mark.
    fn mark_for_cache(&mut self) {
        let mut parts = match self.content.take() {
            Some(Content::Text(text)) => vec![Part::Text { text }.into()],
            Some(Content::Parts(parts)) => parts,
            None => return,
        };
        cache_up_to_last(&mut parts);
        self.content = Some(Content::Parts(parts));
    }
}

fn tool_call<'a>(call: &'a Call) -> ToolCall<'a> {
    ToolCall {
        id: &call.id,
        r#type: "function",
        function: Invocation { name: &call.name, arguments: Stringified(&call.source.arguments) },
        extra_content: call.signature.and_then(|signature| serde_json::from_str(signature).ok()),
    }
}

fn user_content<'a>(pieces: &'a [Piece], is_string: bool) -> Content<'a> {
    match pieces {
        [Piece::Text(only)] if is_string => Content::Text(Lines(vec![only])),
        _ => parts(pieces.iter().map(|piece| match piece {
            Piece::Text(line) => text(vec![line]),
            Piece::Image(source) => image(source),
        })),
    }
}

fn parts<'a>(parts: impl Iterator<Item = Part<'a>>) -> Content<'a> {
    Content::Parts(parts.map(Cacheable::from).collect())
}

fn text(lines: Vec<&str>) -> Part<'_> {
    Part::Text { text: Lines(lines) }
}

fn image(image: &Image) -> Part<'_> {
    Part::ImageUrl { image_url: ImageUrl { url: DataUrl(image) } }
}
