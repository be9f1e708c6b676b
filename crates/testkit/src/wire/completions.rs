use serde_json::{Value, json};

use super::{Events, Reply, halves, image_url, joined_text, list, text, tool, words};
use crate::rules::{Refusal, require};
use crate::{Call, Seen, Turn};

pub(super) fn read(body: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let limits = [&body["max_tokens"], &body["max_completion_tokens"]].map(Value::as_u64);
    require!(limits.contains(&None), "max_tokens and max_completion_tokens cannot both be set");
    seen.max_tokens = limits[0].or(limits[1]);
    seen.tools = list(&body["tools"]).iter().map(|declaration| tool(&declaration["function"], "parameters")).collect();
    for message in list(&body["messages"]) {
        let (role, content) = (text(&message["role"]), &message["content"]);
        let said = joined_text(content);
        let calls: Vec<_> = list(&message["tool_calls"]).iter().map(call).collect();
        require!(message.get("tool_calls").is_none() || !calls.is_empty(), "tool_calls must not be an empty list");
        require!(!said.is_empty() || !list(content).is_empty() || !calls.is_empty(), "a {role} message has no content");
        for part in list(content).iter().filter(|part| part["type"] == "image_url") {
            require!(role == "user", "only user messages may have images");
            image_url(seen, &part["image_url"]["url"])?;
        }
        match role {
            "system" | "developer" => seen.system.push_str(&said),
            "user" => seen.turns.push(Turn::User(said)),
            "assistant" => seen.turns.push(Turn::Assistant { text: said, calls }),
            "tool" => seen.turns.push(Turn::ToolResult { id: text(&message["tool_call_id"]).to_owned(), text: said }),
            _ => return Err(format!("unexpected role {role:?}")),
        }
    }
    Ok(())
}

fn call(call: &Value) -> Call {
    Call {
        id: text(&call["id"]).to_owned(),
        name: text(&call["function"]["name"]).to_owned(),
        arguments: serde_json::from_str(text(&call["function"]["arguments"])).unwrap_or_default(),
    }
}

pub(super) fn events(reply: &Reply) -> Events {
    let answer = reply.answer;
    let id = reply.id("chatcmpl", 0);
    let chunk = |choices: Value| json!({ "id": id, "object": "chat.completion.chunk", "created": 0, "model": reply.seen.model, "choices": choices });
    let choice =
        |delta: Value, finish: Option<&str>| chunk(json!([{ "index": 0, "delta": delta, "finish_reason": finish }]));

    let mut deltas = vec![json!({ "role": "assistant", "content": "" })];
    deltas.extend(words(&answer.thinking).map(|word| json!({ "reasoning_content": word })));
    deltas.extend(words(&answer.text).map(|word| json!({ "content": word })));
    for (index, (id, name, arguments)) in reply.calls().enumerate() {
        let start =
            json!({ "index": index, "id": id, "type": "function", "function": { "name": name, "arguments": "" } });
        let pieces = halves(arguments).map(|half| json!({ "index": index, "function": { "arguments": half } }));
        deltas.extend([start].into_iter().chain(pieces).map(|call| json!({ "tool_calls": [call] })));
    }

    let finish = match (answer.truncated, answer.calls.is_empty()) {
        (true, _) => "length",
        (false, true) => "stop",
        (false, false) => "tool_calls",
    };
    let mut ending = vec![choice(json!({}), Some(finish))];
    if reply.seen.body["stream_options"]["include_usage"] == true {
        let mut usage = chunk(json!([]));
        usage["usage"] = json!({
            "prompt_tokens": reply.prompt_tokens(),
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.prompt_tokens() + reply.output_tokens,
            "prompt_tokens_details": { "cached_tokens": answer.cached },
        });
        ending.push(usage);
    }
    Events { content: deltas.into_iter().map(|delta| choice(delta, None)).collect(), ending }
}
