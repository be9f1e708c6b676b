use serde_json::{Value, json};

use super::{Events, Reply, halves, image, joined_text, list, signature, text, tool, words};
use crate::rules::{Refusal, require};
use crate::{Call, Seen, Turn};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    require!(seen.headers.contains_key("anthropic-version"), "the anthropic-version header is required");
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens is required")?;
    if body["thinking"]["type"] == "enabled" {
        let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
        require!((1024..max_tokens).contains(&budget), "budget_tokens must be at least 1024 and below max_tokens");
    }
    let blocks = list(&body["messages"]).iter().flat_map(|message| list(&message["content"]));
    let marked =
        blocks.chain(list(&body["system"])).chain(list(&body["tools"])).filter_map(|item| item.get("cache_control"));
    require!(marked.count() <= 4, "at most 4 blocks may have cache_control");

    seen.max_tokens = Some(max_tokens);
    read_parts(list(&body["system"]), seen)?;
    seen.system = joined_text(&body["system"]);
    seen.tools = list(&body["tools"]).iter().map(|declaration| tool(declaration, "input_schema")).collect();
    for message in list(&body["messages"]) {
        let content = &message["content"];
        require!(!list(content).is_empty() || !text(content).trim().is_empty(), "messages must have content");
        read_parts(list(content), seen)?;
        match text(&message["role"]) {
            "user" => read_user(content, seen),
            "assistant" => read_assistant(content, seen),
            role => Err(format!("unexpected role {role:?}")),
        }?;
    }
    Ok(())
}

fn read_parts(blocks: &[Value], seen: &mut Seen) -> Result<(), Refusal> {
    for block in blocks {
        match text(&block["type"]) {
            "text" => {
                require!(!text(&block["text"]).trim().is_empty(), "text blocks must contain more than whitespace")
            }
            "image" => image(seen, text(&block["source"]["media_type"]), text(&block["source"]["data"]))?,
            "tool_result" => read_parts(list(&block["content"]), seen)?,
            _ => {}
        }
    }
    Ok(())
}

fn read_user(content: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let is_result = |block: &&Value| block["type"] == "tool_result";
    let (results, rest) = list(content).split_at(list(content).iter().take_while(is_result).count());
    require!(!rest.iter().any(|block| is_result(&block)), "tool_result blocks must come first");
    let after_call = matches!(seen.turns.last(), Some(Turn::Assistant { .. }));
    require!(results.is_empty() || after_call, "all tool_result blocks must be in the message after their calls");
    for result in results {
        let only_text = list(&result["content"]).iter().all(|block| block["type"] == "text");
        require!(result["is_error"] != true || only_text, "an error result may hold only text");
        let id = text(&result["tool_use_id"]).to_owned();
        seen.turns.push(Turn::ToolResult { id, text: joined_text(&result["content"]) });
    }
    if results.is_empty() || !rest.is_empty() {
        seen.turns.push(Turn::User(joined_text(content)));
    }
    Ok(())
}

fn read_assistant(content: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let blocks = list(content);
    require!(blocks.last().is_none_or(|last| last["type"] != "thinking"), "the final block cannot be thinking");
    let mut calls = Vec::new();
    for block in blocks {
        match text(&block["type"]) {
            "thinking" => {
                require!(block["signature"] == signature(seen, text(&block["thinking"])), "invalid thinking signature");
            }
            "redacted_thinking" => return Err("invalid data in a redacted_thinking block".into()),
            "tool_use" => calls.push(Call {
                id: text(&block["id"]).to_owned(),
                name: text(&block["name"]).to_owned(),
                arguments: block["input"].clone(),
            }),
            _ => {}
        }
    }
    seen.turns.push(Turn::Assistant { text: joined_text(content), calls });
    Ok(())
}

pub(super) fn events(reply: &Reply) -> Events {
    let answer = reply.answer;
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    if !answer.thinking.is_empty() {
        let deltas = words(&answer.thinking).map(|word| json!({ "type": "thinking_delta", "thinking": word }));
        let signed = json!({ "type": "signature_delta", "signature": signature(reply.seen, &answer.thinking) });
        blocks.push((json!({ "type": "thinking", "thinking": "", "signature": "" }), deltas.chain([signed]).collect()));
    }
    if !answer.text.is_empty() {
        let deltas = words(&answer.text).map(|word| json!({ "type": "text_delta", "text": word }));
        blocks.push((json!({ "type": "text", "text": "", "citations": null }), deltas.collect()));
    }
    for (id, name, arguments) in reply.calls() {
        let deltas = halves(arguments).map(|half| json!({ "type": "input_json_delta", "partial_json": half }));
        let start = json!({ "type": "tool_use", "id": id, "name": name, "input": {}, "caller": { "type": "direct" } });
        blocks.push((start, deltas.into()));
    }

    let mut content = vec![json!({ "type": "message_start", "message": {
        "id": reply.id("msg", 0), "type": "message", "role": "assistant", "model": reply.seen.model, "content": [],
        "container": null, "diagnostics": null, "stop_details": null, "stop_reason": null, "stop_sequence": null,
        "usage": {
            "input_tokens": reply.input_tokens, "output_tokens": 1, "cache_read_input_tokens": answer.cached,
            "cache_creation_input_tokens": 0, "cache_creation": null, "inference_geo": null,
            "output_tokens_details": null, "server_tool_use": null, "service_tier": "standard",
        },
    }})];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        content.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        content.extend(
            deltas.iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        content.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop_reason = match (answer.truncated, answer.calls.is_empty()) {
        (true, _) => "max_tokens",
        (false, true) => "end_turn",
        (false, false) => "tool_use",
    };
    let stop = json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason, "stop_sequence": null, "stop_details": null, "container": null },
        "usage": {
            "output_tokens": reply.output_tokens, "input_tokens": null, "cache_read_input_tokens": null,
            "cache_creation_input_tokens": null, "output_tokens_details": null, "server_tool_use": null,
        },
    });
    Events { content, ending: vec![stop, json!({ "type": "message_stop" })] }
}
