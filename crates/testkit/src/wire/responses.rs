use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Events, Reply, halves, image_url, joined_text, list, signature, text, tool, words};
use crate::rules::{Refusal, require};
use crate::{Call, Seen, Turn};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    seen.max_tokens = body["max_output_tokens"].as_u64();
    require!(seen.max_tokens.is_none_or(|limit| limit >= 16), "max_output_tokens must be at least 16");
    require!(text(&body["prompt_cache_key"]).len() <= 64, "prompt_cache_key is too long");
    seen.system = text(&body["instructions"]).to_owned();
    seen.tools = list(&body["tools"]).iter().map(|declaration| tool(declaration, "parameters")).collect();

    let (items, mut ids) = (list(&body["input"]), HashSet::new());
    for (index, item) in items.iter().enumerate() {
        if let Some(id) = item["id"].as_str() {
            require!(id.len() <= 64 && ids.insert(id), "the item id {id} is too long or not unique");
        }
        for part in
            list(&item["content"]).iter().chain(list(&item["output"])).filter(|part| part["type"] == "input_image")
        {
            image_url(seen, &part["image_url"])?;
        }
        match item["type"].as_str().unwrap_or("message") {
            "message" => read_message(item, seen)?,
            "reasoning" => {
                let sealed = signature(seen, &joined_text(&item["summary"]));
                require!(item["encrypted_content"] == sealed, "the encrypted content of a reasoning item is invalid");
                let leads_on = |next: &Value| {
                    next["role"] == "assistant" || next["type"] == "function_call" || next["type"] == "reasoning"
                };
                require!(items.get(index + 1).is_some_and(leads_on), "a reasoning item lacks its following item");
            }
            "function_call" => {
                require!(
                    item["id"].as_str().is_none_or(|id| id.starts_with("fc")),
                    "a call's item id must begin with fc"
                );
                let arguments = serde_json::from_str(text(&item["arguments"])).unwrap_or_default();
                let call =
                    Call { id: text(&item["call_id"]).to_owned(), name: text(&item["name"]).to_owned(), arguments };
                add_to_reply(seen, "", Some(call));
            }
            "function_call_output" => {
                let id = text(&item["call_id"]).to_owned();
                seen.turns.push(Turn::ToolResult { id, text: joined_text(&item["output"]) });
            }
            kind => return Err(format!("unexpected item type {kind:?}")),
        }
    }
    Ok(())
}

fn read_message(item: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let (role, content) = (text(&item["role"]), &item["content"]);
    require!(!text(content).is_empty() || !list(content).is_empty(), "a {role} message has no content");
    let prefix = if role == "assistant" { "output_" } else { "input_" };
    require!(
        list(content).iter().all(|part| text(&part["type"]).starts_with(prefix)),
        "a {role} part has the wrong type"
    );
    let said = joined_text(content);
    match role {
        "system" | "developer" => seen.system.push_str(&said),
        "user" => seen.turns.push(Turn::User(said)),
        "assistant" => add_to_reply(seen, &said, None),
        _ => return Err(format!("unexpected role {role:?}")),
    }
    Ok(())
}

/// The items of one reply make one turn.
fn add_to_reply(seen: &mut Seen, said: &str, call: Option<Call>) {
    let Some(Turn::Assistant { text, calls }) = seen.turns.last_mut() else {
        return seen.turns.push(Turn::Assistant { text: said.to_owned(), calls: Vec::from_iter(call) });
    };
    text.extend([if text.is_empty() || said.is_empty() { "" } else { "\n" }, said]);
    calls.extend(call);
}

/// The events so far, and the items that they have finished.
#[derive(Default)]
struct Output {
    events: Vec<Value>,
    items: Vec<Value>,
}

impl Output {
    fn emit(&mut self, kind: &str, mut event: Value) {
        event["type"] = format!("response.{kind}").into();
        event["sequence_number"] = self.events.len().into();
        self.events.push(event);
    }

    /// Streams an item, which starts with the field `growing` empty.
    fn item(&mut self, item: Value, growing: &str, steps: impl Iterator<Item = (&'static str, Value)>) {
        let index = self.items.len();
        let mut started = item.clone();
        started[growing] = if item[growing].is_string() { json!("") } else { json!([]) };
        started["status"] = "in_progress".into();
        self.emit("output_item.added", json!({ "output_index": index, "item": started }));
        for (kind, mut step) in steps {
            step["item_id"] = item["id"].clone();
            step["output_index"] = index.into();
            self.emit(kind, step);
        }
        self.emit("output_item.done", json!({ "output_index": index, "item": item }));
        self.items.push(item);
    }

    fn reasoning(&mut self, reply: &Reply) {
        let thinking = &reply.answer.thinking;
        let part = |text: &str| json!({ "type": "summary_text", "text": text });
        let mut item = json!({ "type": "reasoning", "id": reply.id("rs", 0), "summary": [part(thinking)] });
        if list(&reply.seen.body["include"]).contains(&json!("reasoning.encrypted_content")) {
            item["encrypted_content"] = signature(reply.seen, thinking).into();
        }
        let start = ("reasoning_summary_part.added", json!({ "summary_index": 0, "part": part("") }));
        let deltas =
            words(thinking).map(|word| ("reasoning_summary_text.delta", json!({ "summary_index": 0, "delta": word })));
        self.item(item, "summary", [start].into_iter().chain(deltas));
    }

    fn message(&mut self, reply: &Reply) {
        let said = &reply.answer.text;
        let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
        let item = json!({
            "type": "message", "id": reply.id("msg", 0), "role": "assistant", "status": "completed", "content": [part(said)],
        });
        let start = ("content_part.added", json!({ "content_index": 0, "part": part("") }));
        let deltas =
            words(said).map(|word| ("output_text.delta", json!({ "content_index": 0, "delta": word, "logprobs": [] })));
        let end = ("content_part.done", json!({ "content_index": 0, "part": part(said) }));
        self.item(item, "content", [start].into_iter().chain(deltas).chain([end]));
    }
}

pub(super) fn events(reply: &Reply) -> Events {
    let answer = reply.answer;
    let mut response = json!({
        "id": reply.id("resp", 0), "object": "response", "created_at": 0, "model": reply.seen.model,
        "status": "in_progress", "output": [], "output_text": "", "error": null, "incomplete_details": null,
        "instructions": null, "metadata": null, "access_programs": null, "temperature": null, "top_p": null,
        "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
    });
    let mut output = Output::default();
    output.emit("created", json!({ "response": response }));
    if !answer.thinking.is_empty() {
        output.reasoning(reply);
    }
    if !answer.text.is_empty() {
        output.message(reply);
    }
    for (index, (call_id, name, arguments)) in reply.calls().enumerate() {
        let item = json!({
            "type": "function_call", "id": reply.id("fc", index), "call_id": call_id, "name": name,
            "arguments": arguments, "status": "completed",
        });
        let deltas = halves(arguments).map(|half| ("function_call_arguments.delta", json!({ "delta": half })));
        output.item(item, "arguments", deltas.into_iter());
    }

    let status = if answer.truncated { "incomplete" } else { "completed" };
    response["status"] = status.into();
    response["incomplete_details"] = answer.truncated.then(|| json!({ "reason": "max_output_tokens" })).into();
    response["output"] = output.items.clone().into();
    response["usage"] = json!({
        "input_tokens": reply.prompt_tokens(),
        "input_tokens_details": { "cached_tokens": answer.cached, "cache_write_tokens": 0 },
        "output_tokens": reply.output_tokens,
        "output_tokens_details": { "reasoning_tokens": 0 },
        "total_tokens": reply.prompt_tokens() + reply.output_tokens,
    });
    output.emit(status, json!({ "response": response }));
    let ending = Vec::from_iter(output.events.pop());
    Events { content: output.events, ending }
}
