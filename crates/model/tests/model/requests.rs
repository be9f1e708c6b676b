use pier_model::{Request, ThinkingLevel};
use pier_testkit::{Answer, ScriptedModel, Turn, Wire};
use serde_json::{Value, json};

use crate::support::*;

async fn body(wire: Wire, changes: Value, thinking: ThinkingLevel, max_tokens: u64) -> Value {
    sent(wire, changes, Request { thinking, max_tokens, ..request(&[user("Hi")]) }).await.body
}

#[tokio::test]
async fn max_tokens_bounds_the_reply_whatever_the_thinking_level_or_sampling_parameters() {
    let greedy = json!({ "samplingParams": { "max_tokens": 99_999, "max_output_tokens": 99_999 } });
    for wire in Wire::ALL {
        for (max_tokens, expected) in [(16, 16), (1025, 1025), (2048, 2048), (1_000_000, 32_000)] {
            let thread = [user("Hi")];
            let request = Request { thinking: ThinkingLevel::Max, max_tokens, ..request(&thread) };
            assert_eq!(sent(wire, greedy.clone(), request).await.max_tokens, Some(expected), "{wire:?}");
        }
    }
}

#[tokio::test]
async fn a_limit_that_the_api_cannot_keep_is_refused_unsent() {
    let server = ScriptedModel::sequence(Vec::new());
    for (wire, max_tokens) in [(Wire::Responses, 15), (Wire::Anthropic, 0)] {
        let client = client(&server, wire).await;
        assert!(!stream(&client, Request { max_tokens, ..request(&[user("Hi")]) }).await.unwrap_err().may_be_billed);
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn claude_thinks_by_budget_or_adaptively() {
    let budget = body(Wire::Anthropic, json!({}), ThinkingLevel::High, 5000).await;
    assert_eq!(budget["thinking"], json!({ "type": "enabled", "budget_tokens": 3976, "display": "summarized" }));
    for (level, max_tokens) in [(ThinkingLevel::Off, 5000), (ThinkingLevel::High, 2047)] {
        assert_eq!(
            body(Wire::Anthropic, json!({}), level, max_tokens).await["thinking"],
            json!({ "type": "disabled" })
        );
    }
    let adaptive =
        json!({ "compat": { "forceAdaptiveThinking": true }, "thinkingLevelMap": { "off": null, "max": "max" } });
    for (level, effort) in [(ThinkingLevel::Off, "low"), (ThinkingLevel::Xhigh, "max")] {
        let body = body(Wire::Anthropic, adaptive.clone(), level, 5000).await;
        assert_eq!((&body["thinking"]["type"], &body["output_config"]["effort"]), (&json!("adaptive"), &json!(effort)));
    }
}

#[tokio::test]
async fn gemini_thinks_by_level_or_budget_and_responses_by_effort() {
    for (config, expected) in
        [("level", json!({ "thinkingLevel": "LOW" })), ("budget", json!({ "thinkingBudget": 2048 }))]
    {
        let mut body =
            body(Wire::Google, json!({ "compat": { "thinkingConfig": config } }), ThinkingLevel::Low, 5000).await;
        let thinking = body["generationConfig"]["thinkingConfig"].as_object_mut().unwrap();
        assert_eq!((thinking.remove("includeThoughts"), json!(thinking)), (Some(json!(true)), expected));
    }
    let mapped = json!({ "thinkingLevelMap": { "low": "minimal" } });
    let on = body(Wire::Responses, mapped.clone(), ThinkingLevel::Low, 5000).await;
    assert_eq!(on["reasoning"], json!({ "effort": "minimal", "summary": "auto" }));
    assert_eq!(body(Wire::Responses, mapped, ThinkingLevel::Off, 5000).await["reasoning"], json!({ "effort": "none" }));
}

#[tokio::test]
async fn a_model_without_reasoning_is_never_asked_to_think() {
    for wire in Wire::ALL {
        let body = body(wire, json!({ "reasoning": false }), ThinkingLevel::High, 5000).await.to_string();
        assert!(!body.contains("think") && !body.contains("reason"), "{body}");
    }
}

#[tokio::test]
async fn sampling_parameters_follow_the_thinking_level() {
    let changes = json!({ "samplingParams": { "temperature": 1, "top_k": 5 }, "samplingParamsByThinkingLevel": { "off": { "top_k": 9 } } });
    let body = body(Wire::Completions, changes, ThinkingLevel::Off, 100).await;
    assert_eq!((&body["temperature"], &body["top_k"]), (&json!(1), &json!(9)));
}

#[tokio::test]
async fn a_session_id_turns_prompt_caching_on() {
    let (thread, tools) = ([user("Hi")], [tool("read", json!({ "type": "object" }))]);
    let marks = json!({ "compat": { "cacheControlFormat": "anthropic" } });
    for (wire, sign, count) in
        [(Wire::Anthropic, "ephemeral", 3), (Wire::Completions, "ephemeral", 3), (Wire::Responses, "thread-1", 1)]
    {
        for (session_id, expected) in [(Some("thread-1"), count), (None, 0)] {
            let seen = sent(wire, marks.clone(), Request { tools: &tools, session_id, ..request(&thread) }).await;
            assert_eq!(seen.body.to_string().matches(sign).count(), expected, "{wire:?}");
        }
    }
}

#[tokio::test]
async fn any_root_schema_is_accepted_and_keeps_its_fields() {
    let (string, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    let cases = [
        (json!({ "type": "object" }), json!({ "type": "object", "properties": {} })),
        (json!(true), json!({ "type": "object", "properties": {} })),
        (
            json!({ "oneOf": [
                { "type": "object", "properties": { "id": string, "url": string }, "required": ["id", "url"] },
                { "type": "object", "properties": { "id": number, "path": string }, "required": ["id", "path"] },
            ] }),
            json!({
                "type": "object",
                "properties": { "id": { "anyOf": [string, number] }, "url": string, "path": string },
                "required": ["id"],
                "description": "Give one of these sets of fields: (id, url) or (id, path).",
            }),
        ),
        (
            json!({ "type": "object", "properties": { "a": string, "b": string }, "anyOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
            json!({ "type": "object", "properties": { "a": string, "b": string }, "description": "Give one of these sets of fields: (a) or (b)." }),
        ),
        (
            json!({ "allOf": [{ "$ref": "#/$defs/a" }, { "$ref": "#" }], "$defs": { "a": { "properties": { "a": string }, "required": ["a"] } } }),
            json!({ "type": "object", "properties": { "a": string }, "required": ["a"], "$defs": { "a": { "properties": { "a": string }, "required": ["a"] } } }),
        ),
        (
            json!({ "type": "object", "properties": { "list": { "type": "array" } } }),
            json!({ "type": "object", "properties": { "list": { "type": "array", "items": {} } } }),
        ),
    ];
    let thread = [user("Hi")];
    for wire in Wire::ALL {
        for (schema, expected) in &cases {
            let seen =
                sent(wire, json!({}), Request { tools: &[tool("find", schema.clone())], ..request(&thread) }).await;
            assert_eq!(&seen.tools[0].schema, expected, "{wire:?}");
        }
    }
}

#[tokio::test]
async fn gemini_gets_constants_as_enums() {
    let tools = [tool(
        "set",
        json!({ "type": "object", "properties": { "const": { "const": "on", "default": { "const": 1 } } } }),
    )];
    let seen = sent(Wire::Google, json!({}), Request { tools: &tools, ..request(&[user("Hi")]) }).await;
    assert_eq!(seen.tools[0].schema["properties"], json!({ "const": { "enum": ["on"], "default": { "const": 1 } } }));
}

#[tokio::test]
async fn a_tool_with_an_illegal_name_is_offered_under_another_and_called_by_its_own() {
    let tools = ["docs.create", "docs create"].map(|name| tool(name, json!({ "type": "object" })));
    for wire in Wire::ALL {
        let server = ScriptedModel::start(|seen| Answer::call(&seen.tools[1].name, json!({})));
        let (client, mut thread) = (client(&server, wire).await, vec![user("Go")]);
        for _ in 0..2 {
            let (reply, _) = stream(&client, Request { tools: &tools, ..request(&thread) }).await.unwrap();
            assert_eq!(calls(&reply), json!([["docs create", {}]]));
            record(&mut thread, &reply);
        }
        let seen = &server.requests()[1];
        assert!(matches!(&seen.turns[1], Turn::Assistant { calls, .. } if calls[0].name == seen.tools[1].name));
    }
}
