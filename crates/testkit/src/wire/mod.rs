//! The four wires. Each reads a request into a [`Seen`] by its provider's own rules, and writes a [`Reply`] as events.

mod anthropic;
mod completions;
mod google;
mod responses;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::answer::{Ending, Raw};
use crate::http::HttpRequest;
use crate::rules::{self, Refusal, require};
use crate::{Answer, Seen, SeenTool};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Anthropic,
    Completions,
    Responses,
    Google,
}

/// An answer to one request, with all that the script left open filled in.
struct Reply<'a> {
    answer: &'a Answer,
    seen: &'a Seen,
    input_tokens: u64,
    output_tokens: u64,
}

/// A stream's events: those that carry content, then those that end it.
struct Events {
    content: Vec<Value>,
    ending: Vec<Value>,
}

impl Wire {
    pub const ALL: [Self; 4] = [Self::Anthropic, Self::Completions, Self::Responses, Self::Google];

    /// Its provider's name in `models_json`.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Anthropic => "scripted-anthropic",
            Self::Completions => "scripted-completions",
            Self::Responses => "scripted-responses",
            Self::Google => "scripted-google",
        }
    }

    /// Its model's name, as `--model` takes it.
    pub fn model(self) -> String {
        format!("{}/scripted", self.provider())
    }

    pub fn api(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic-messages",
            Self::Completions => "openai-completions",
            Self::Responses => "openai-responses",
            Self::Google => "google-generative-ai",
        }
    }

    pub(crate) fn base_path(self) -> &'static str {
        match self {
            Self::Anthropic => "",
            Self::Completions | Self::Responses => "/v1",
            Self::Google => "/v1beta",
        }
    }

    pub(crate) fn serving(target: &str) -> Option<Self> {
        let path = target.split('?').next().unwrap_or(target);
        Self::ALL.into_iter().find(|wire| match wire {
            Self::Anthropic => path.ends_with("/v1/messages"),
            Self::Completions => path.ends_with("/chat/completions"),
            Self::Responses => path.ends_with("/responses"),
            Self::Google => target.contains(":streamGenerateContent?alt=sse"),
        })
    }

    pub(crate) fn read(self, HttpRequest { path, headers, body, .. }: HttpRequest) -> Result<Seen, Refusal> {
        let body: Value = serde_json::from_slice(&body).map_err(|error| format!("the body is not JSON: {error}"))?;
        require!(self == Self::Google || body["stream"] == true, "the stand-in only streams");
        let mut seen = Seen {
            wire: self,
            path,
            headers,
            body: Value::Null,
            model: text(&body["model"]).to_owned(),
            system: String::new(),
            tools: Vec::new(),
            max_tokens: None,
            turns: Vec::new(),
            images: Vec::new(),
        };
        match self {
            Self::Anthropic => anthropic::read(&body, &mut seen),
            Self::Completions => completions::read(&body, &mut seen),
            Self::Responses => responses::read(&body, &mut seen),
            Self::Google => google::read(&body, &mut seen),
        }?;
        seen.body = body;
        rules::check(&seen).map(|()| seen)
    }

    /// The body of the response, an event at a time.
    pub(crate) fn frames(self, seen: &Seen, request_bytes: usize, answer: &Answer) -> Vec<String> {
        let Events { mut content, ending } = match (&answer.error, &answer.raw) {
            (Some((status, message)), _) => return vec![self.error_body(*status, message)],
            (None, Some(Raw::Body(body))) => return vec![body.clone()],
            (None, Some(Raw::Events(events))) => Events { content: events.clone(), ending: Vec::new() },
            (None, None) => self.events(&Reply::new(answer, seen, request_bytes)),
        };
        let is_whole = answer.ending == Ending::Whole;
        content.extend(ending.into_iter().filter(|_| is_whole));
        let frame = |event: &Value| match self {
            Self::Anthropic | Self::Responses => format!("event: {}\ndata: {event}\n\n", text(&event["type"])),
            Self::Completions => format!("data: {event}\n\n"),
            Self::Google => format!("data: {event}\r\n\r\n"),
        };
        let done = (is_whole && self == Self::Completions).then(|| "data: [DONE]\n\n".to_owned());
        content.iter().map(frame).chain(done).collect()
    }

    fn events(self, reply: &Reply) -> Events {
        match self {
            Self::Anthropic => anthropic::events(reply),
            Self::Completions => completions::events(reply),
            Self::Responses => responses::events(reply),
            Self::Google => google::events(reply),
        }
    }

    pub(crate) fn error_body(self, status: u16, message: &str) -> String {
        let (kind, google_status) = match status {
            401 => ("authentication_error", "UNAUTHENTICATED"),
            403 => ("permission_error", "PERMISSION_DENIED"),
            404 => ("not_found_error", "NOT_FOUND"),
            429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
            503 | 529 => ("overloaded_error", "UNAVAILABLE"),
            500.. => ("api_error", "INTERNAL"),
            _ => ("invalid_request_error", "INVALID_ARGUMENT"),
        };
        let body = match self {
            Self::Anthropic => json!({ "type": "error", "error": { "type": kind, "message": message } }),
            Self::Google => json!({ "error": { "code": status, "message": message, "status": google_status } }),
            _ => json!({ "error": { "message": message, "type": kind, "param": null, "code": null } }),
        };
        body.to_string()
    }
}

impl<'a> Reply<'a> {
    fn new(answer: &'a Answer, seen: &'a Seen, request_bytes: usize) -> Self {
        let arguments = answer.calls.iter().map(|call| call.arguments.len());
        let reply_bytes = answer.thinking.len() + answer.text.len() + arguments.sum::<usize>();
        let estimate = (request_bytes as u64 / 4, reply_bytes as u64 / 4 + 1);
        let (input_tokens, output_tokens) = answer.usage.unwrap_or(estimate);
        Self { answer, seen, input_tokens, output_tokens }
    }

    /// An id that differs from step to step of a thread, and is the same when a request is repeated.
    fn id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_{}_{index}", self.seen.turns.len())
    }

    /// Each call's id, name and arguments.
    fn calls(&self) -> impl Iterator<Item = (String, &'a str, &'a str)> {
        self.answer.calls.iter().enumerate().map(|(index, call)| {
            (call.id.clone().unwrap_or_else(|| self.id("call", index)), call.name.as_str(), call.arguments.as_str())
        })
    }

    fn prompt_tokens(&self) -> u64 {
        self.input_tokens + self.answer.cached
    }
}

/// Signs `content` for one model on one wire. It needs no state, so it outlives a restart of the stand-in.
fn signature(seen: &Seen, content: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (seen.wire, &seen.model, content).hash(&mut hasher);
    format!("sig+{:016x}/A==", hasher.finish())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

/// Arguments come in two pieces, so that a client has to join them.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the texts of a list of parts.
fn joined_text(content: &Value) -> String {
    let texts = list(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(texts).collect::<Vec<_>>().join("\n")
}

fn tool(declaration: &Value, schema_field: &str) -> SeenTool {
    SeenTool {
        name: text(&declaration["name"]).to_owned(),
        description: text(&declaration["description"]).to_owned(),
        schema: declaration[schema_field].clone(),
    }
}

fn image(seen: &mut Seen, mime_type: &str, data: &str) -> Result<(), Refusal> {
    let known = ["image/png", "image/jpeg", "image/webp"].contains(&mime_type);
    require!(known || (mime_type == "image/gif" && seen.wire != Wire::Google), "unsupported image type {mime_type:?}");
    require!(!data.is_empty(), "an image is empty");
    seen.images.push(data.to_owned());
    Ok(())
}

fn image_url(seen: &mut Seen, url: &Value) -> Result<(), Refusal> {
    let parts = text(url).strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let (mime_type, data) = parts.ok_or("an image is not a base64 data URL")?;
    image(seen, mime_type, data)
}
