//! Other tests lean on the stand-in's strictness, so each refusal is shown here to happen.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use pier_testkit::{Answer, ScriptedModel};
use serde_json::{Value, json};

/// Why the stand-in refuses `body`, if it does.
fn refusal(path: &str, body: &Value) -> Option<String> {
    let server = ScriptedModel::start(|_| Answer::text("Done."));
    let mut socket = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    write!(socket, "POST {path} HTTP/1.1\r\nanthropic-version: 1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        .unwrap();
    let status = BufReader::new(socket).lines().next().unwrap().unwrap();
    let refusal = server.rejections().pop();
    assert!(status.contains(if refusal.is_some() { "400" } else { "200" }), "{status}");
    refusal
}

/// `body` is accepted, and each fault (a JSON pointer, its new value, words of the refusal) is refused.
fn assert_refuses(path: &str, body: &Value, faults: &[(&str, Value, &str)]) {
    assert_eq!(refusal(path, body), None);
    for (pointer, value, reason) in faults {
        let mut faulty = body.clone();
        *faulty.pointer_mut(pointer).unwrap() = value.clone();
        let refusal = refusal(path, &faulty).unwrap_or_default();
        assert!(refusal.contains(reason), "{pointer} = {value}: {refusal:?}");
    }
}

#[test]
fn anthropics_rules_hold() {
    let call = json!({ "type": "tool_use", "id": "a", "name": "read", "input": {} });
    let body = json!({
        "model": "m", "stream": true, "max_tokens": 2000, "thinking": { "type": "enabled", "budget_tokens": 1024 },
        "tools": [{ "name": "read", "input_schema": { "type": "object" } }],
        "messages": [
            { "role": "user", "content": "Go" },
            { "role": "assistant", "content": [{ "type": "text", "text": "Reading." }, call] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "a", "content": "ok" }] },
        ],
    });
    let faults = [
        ("/thinking/budget_tokens", json!(2000), "below max_tokens"),
        ("/tools/0/input_schema", json!({ "type": "object", "oneOf": [] }), "oneOf at the top level"),
        ("/tools/0/name", json!("docs.create"), "is not legal"),
        ("/messages/0/content", json!([]), "must have content"),
        ("/messages/1/content/0/text", json!(" "), "whitespace"),
        ("/messages/1/content/0", json!({ "type": "thinking", "thinking": "", "signature": "x" }), "signature"),
        ("/messages/1/content/0", call, "must be unique"),
        ("/messages/1/content/1/id", json!("t:0"), "is not legal"),
        ("/messages/2/content", json!("Wait"), "no results directly after"),
        ("/messages/2/content/0/tool_use_id", json!("b"), "does not answer a call"),
    ];
    assert_refuses("/v1/messages", &body, &faults);
}

#[test]
fn the_completions_rules_hold() {
    let body = json!({
        "model": "m", "stream": true,
        "tools": [{ "function": { "name": "read", "parameters": { "type": "object", "properties": {} } } }],
        "messages": [
            { "role": "user", "content": "Go" },
            { "role": "assistant", "tool_calls": [{ "id": "t:0", "function": { "name": "read", "arguments": "{}" } }] },
            { "role": "tool", "tool_call_id": "t:0", "content": "ok" },
        ],
    });
    let faults = [
        ("/tools", json!([]), "empty list"),
        ("/tools/0/function/parameters", json!({ "type": "object" }), "missing properties"),
        ("/tools/0/function/parameters/properties", json!({ "a": { "type": "array" } }), "missing items"),
        ("/messages/1", json!({ "role": "assistant", "content": null }), "no content"),
        ("/messages/1/tool_calls/0/id", json!("x".repeat(41)), "is not legal"),
        ("/messages/1/tool_calls/0/function/arguments", json!("{\"a"), "not a JSON object"),
        ("/messages/2/content", json!([{ "type": "image_url" }]), "only user messages"),
    ];
    assert_refuses("/v1/chat/completions", &body, &faults);
}

#[test]
fn the_responses_rules_hold() {
    let body = json!({
        "model": "m", "stream": true, "max_output_tokens": 16,
        "input": [
            { "role": "user", "content": "Go" },
            { "role": "assistant", "id": "msg_1", "content": "Reading." },
            { "type": "function_call", "id": "fc_1", "call_id": "a", "name": "read", "arguments": "{}" },
            { "type": "function_call_output", "call_id": "a", "output": "ok" },
        ],
    });
    let faults = [
        ("/max_output_tokens", json!(15), "at least 16"),
        ("/input/1", json!({ "type": "reasoning", "id": "rs_1", "encrypted_content": "x" }), "encrypted content"),
        ("/input/1/id", json!("fc_1"), "not unique"),
        ("/input/2/id", json!("toolu_1"), "must begin with fc"),
        ("/input/3/call_id", json!("b"), "does not answer a call"),
    ];
    assert_refuses("/v1/responses", &body, &faults);
}

#[test]
fn geminis_rules_hold() {
    let call = json!({ "name": "read", "args": {} });
    let body = json!({ "contents": [
        { "role": "user", "parts": [{ "text": "Go" }] },
        { "role": "model", "parts": [{ "functionCall": call, "thoughtSignature": "skip_thought_signature_validator" }] },
        { "role": "user", "parts": [{ "functionResponse": { "name": "read", "response": { "output": "ok" } } }] },
    ] });
    let faults = [
        ("/contents/0/parts", json!([]), "must not be empty"),
        ("/contents/0/role", json!("model"), "must come after a user turn"),
        ("/contents/1/parts/0", json!({ "functionCall": call }), "missing its thought_signature"),
        ("/contents/1/parts/0/thoughtSignature", json!("x"), "corrupted"),
        ("/contents/2/parts/0/functionResponse/name", json!("write"), "the name of its call"),
    ];
    assert_refuses("/v1beta/models/m:streamGenerateContent?alt=sse", &body, &faults);
}
