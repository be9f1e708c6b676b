//! The ways in which servers that imitate OpenAI differ from it.

use pier_model::{Request, ThinkingLevel};
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::{Value, json};

use crate::support::*;

fn deltas(deltas: impl IntoIterator<Item = Value>) -> Answer {
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] });
    Answer::raw(deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] })).chain([end]))
}

/// A client for the scripted model under a provider's name, which decides the default flags.
async fn as_provider(server: &ScriptedModel, name: &str) -> pier_model::Client {
    let provider = server.models_json()["providers"][Wire::Completions.provider()].take();
    Home::new().providers(json!({ name: provider })).client(&format!("{name}/scripted")).await
}

#[tokio::test]
async fn call_deltas_find_their_call_however_the_server_numbers_them() {
    let (one, two) = (json!([["read", { "n": 1 }]]), json!([["read", { "n": 1 }], ["read", { "n": 2 }]]));
    // Each delta is its index, id, name and arguments.
    let cases = [
        (
            "one index, two ids",
            json!([[0, "a", "read", "{\"n\":1}"], [0, "b", "read", "{\"n\""], [0, null, null, ":2}"]]),
            &two,
        ),
        (
            "one index, interleaved",
            json!([
                [0, "a", "read", "{\"n\""],
                [0, "b", "read", "{\"n\""],
                [0, "a", null, ":1}"],
                [0, "b", null, ":2}"]
            ]),
            &two,
        ),
        (
            "two indexes, interleaved",
            json!([[0, "a", "read", "{\"n\""], [1, "b", "read", "{\"n\""], [0, "", "", ":1}"], [1, "", "", ":2}"]]),
            &two,
        ),
        ("no index or id", json!([[null, null, "read", "{\"n\":1}"], [null, null, "read", "{\"n\":2}"]]), &two),
        (
            "one index and id",
            json!([[0, "a", "read", "{\"n\":1}"], [0, "a", "read", ""], [0, null, null, "{\"n\":2}"]]),
            &two,
        ),
        ("a whole repeat", json!([[0, "a", "read", "{\"n\":1}"], [0, "a", "read", "{\"n\":1}"]]), &one),
        (
            "a header each time",
            json!([[0, "a", "read", "{\"n\""], [0, "a", "read", ":1}"], [0, "a", "read", ""]]),
            &one,
        ),
        ("a new id each time", json!([[0, "a", "read", "{"], [0, "b", null, "\"n\":"], [0, "c", null, "1}"]]), &one),
        ("a late name", json!([[0, "a", null, ""], [0, null, "read", "{\"n\":1}"], [1, null, null, null]]), &one),
        ("an object", json!([[0, "a", "read", { "n": 1 }]]), &one),
    ];
    for (case, pieces, expected) in cases {
        let delta = |piece: &Value| json!({ "tool_calls": [{ "index": piece[0], "id": piece[1], "function": { "name": piece[2], "arguments": piece[3] } }] });
        let reply = receive(Wire::Completions, deltas(pieces.as_array().unwrap().iter().map(delta))).await.unwrap();
        assert_eq!(&calls(&reply), expected, "{case}");
        assert!(reply.tool_calls().all(|call| !call.id.is_empty()), "{case}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_in_the_field_that_it_came_in_and_is_never_text() {
    let call = json!({ "tool_calls": [{ "index": 0, "id": "a", "function": { "name": "read", "arguments": "{}" } }] });
    for field in ["reasoning_content", "reasoning"] {
        let server = ScriptedModel::sequence(vec![
            deltas([json!({ field: "Look first." }), call.clone()]),
            Answer::text("Done."),
        ]);
        let (client, mut thread) = (client(&server, Wire::Completions).await, vec![user("Hi")]);
        let reply = ask(&client, &thread).await;
        assert_eq!(reply.text(), "");
        record(&mut thread, &reply);
        ask(&client, &thread).await;
        let repeated = &server.requests()[1].body["messages"][2];
        assert_eq!((&repeated[field], &repeated["content"]), (&json!("Look first."), &Value::Null));
    }
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_whole_and_its_charge_is_the_cost() {
    let detail = |fields: Value| json!({ "choices": [{ "delta": { "reasoning": fields["text"], "reasoning_details": [fields] } }] });
    let events = [
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "Look ", "signature": null })),
        detail(json!({ "type": "reasoning.text", "index": 0, "text": "first.", "signature": "signed" })),
        detail(json!({ "type": "reasoning.encrypted", "data": "opaque" })),
        json!({ "choices": [{ "delta": { "content": "Hi" }, "finish_reason": "stop" }], "usage": { "cost": 0.25 } }),
    ];
    let server = ScriptedModel::sequence(vec![Answer::raw(events), Answer::text("Done.")]);
    let (client, mut thread) = (as_provider(&server, "openrouter").await, vec![user("Hi")]);
    let reply = ask(&client, &thread).await;
    assert_eq!(reply.usage.cost.total, 0.25);
    record(&mut thread, &reply);
    ask(&client, &thread).await;

    let seen = &server.requests()[1];
    let details = json!([
        { "type": "reasoning.text", "index": 0, "text": "Look first.", "signature": "signed" },
        { "type": "reasoning.encrypted", "data": "opaque" },
    ]);
    assert_eq!(seen.body["messages"][2], json!({ "role": "assistant", "content": "Hi", "reasoning_details": details }));
    assert_eq!((&seen.body["reasoning"], &*seen.headers["x-session-id"]), (&json!({ "effort": "medium" }), "thread-1"));
}

#[tokio::test]
async fn mistral_gets_nine_character_ids_named_results_and_its_thinking_as_parts() {
    let thought = json!({ "type": "thinking", "thinking": [text("Hm.")] });
    let server =
        ScriptedModel::sequence(vec![deltas([json!({ "content": [thought, text("Hi")] })]), Answer::text("Done.")]);
    let client = as_provider(&server, "mistral").await;
    let mut thread =
        vec![user("Hi"), foreign(json!([call("toolu_01", "read")])), result("toolu_01", "ok"), user("More")];
    let reply = ask(&client, &thread).await;
    record(&mut thread, &reply);
    ask(&client, &thread).await;

    let body = &server.requests()[1].body;
    assert_eq!(
        body["messages"][3],
        json!({ "role": "tool", "content": "ok", "tool_call_id": "c00000001", "name": "read" })
    );
    assert_eq!(body["messages"][4]["role"], "assistant");
    assert_eq!(body["messages"][6]["content"], json!([thought, text("Hi")]));
    assert_eq!([body.get("stream_options"), body.get("store")], [None, None]);
}

#[tokio::test]
async fn an_unknown_server_gets_pis_fields_in_pis_order_and_a_users_content_in_its_own_form() {
    let given = |content| message(json!({ "role": "user", "content": content }));
    let thread = [given(json!("One")), given(json!([text("Two")]))];
    let body = sent(Wire::Completions, json!({}), request(&thread)).await.body;
    let fields: Vec<_> = body.as_object().unwrap().keys().take(6).collect();
    assert_eq!(fields, ["model", "messages", "stream", "stream_options", "store", "max_completion_tokens"]);
    assert_eq!(
        [&body["messages"][1]["content"], &body["messages"][2]["content"]],
        [&json!("One"), &json!([text("Two")])]
    );

    let server = ScriptedModel::sequence(vec![Answer::text("Done.")]);
    ask(&as_provider(&server, "cerebras").await, &thread).await;
    assert_eq!(server.requests()[0].body.get("store"), None);
}

#[tokio::test]
async fn deepseek_gets_reasoning_content_on_every_reply() {
    let server = ScriptedModel::sequence(vec![Answer::text("Done.")]);
    ask(&as_provider(&server, "deepseek").await, &[user("Hi"), foreign(json!([text("Hello")])), user("More")]).await;
    let body = &server.requests()[0].body;
    assert_eq!(
        (&body["messages"][2]["reasoning_content"], &body["thinking"]),
        (&json!(""), &json!({ "type": "enabled" }))
    );
}

#[tokio::test]
async fn each_thinking_format_turns_thinking_on_and_off_its_own_way() {
    let variables =
        json!({ "on": { "$var": "thinking.enabled" }, "level": { "$var": "thinking.effort", "omitWhenOff": true } });
    let cases = [
        (json!({}), json!({ "reasoning_effort": "high" }), json!({})),
        (json!({ "supportsReasoningEffort": false }), json!({}), json!({})),
        (
            json!({ "thinkingFormat": "zai", "supportsReasoningEffort": false }),
            json!({ "thinking": { "type": "enabled", "clear_thinking": false } }),
            json!({ "thinking": { "type": "disabled" } }),
        ),
        (
            json!({ "thinkingFormat": "qwen", "thinkingTokenBudgetField": "thinking_budget" }),
            json!({ "enable_thinking": true, "reasoning_effort": "high", "thinking_budget": 3072 }),
            json!({ "enable_thinking": false }),
        ),
        (
            json!({ "thinkingFormat": "qwen-chat-template" }),
            json!({ "chat_template_kwargs": { "enable_thinking": true, "preserve_thinking": true } }),
            json!({ "chat_template_kwargs": { "enable_thinking": false, "preserve_thinking": true } }),
        ),
        (
            json!({ "thinkingFormat": "chat-template", "chatTemplateKwargs": variables }),
            json!({ "chat_template_kwargs": { "on": true, "level": "high" } }),
            json!({ "chat_template_kwargs": { "on": false } }),
        ),
    ];
    let thread = [user("Hi")];
    for (compat, on, off) in cases {
        for (thinking, expected) in [(ThinkingLevel::High, on), (ThinkingLevel::Off, off)] {
            let request = Request { thinking, max_tokens: 4096, ..request(&thread) };
            let mut body = sent(Wire::Completions, json!({ "compat": compat }), request).await.body;
            let usual = ["model", "stream", "stream_options", "store", "max_completion_tokens", "messages"];
            body.as_object_mut().unwrap().retain(|field, _| !usual.contains(&field.as_str()));
            assert_eq!(body, expected, "{compat}");
        }
    }
}

#[tokio::test]
async fn a_server_without_finish_reasons_needs_its_flag() {
    let server = ScriptedModel::start(|_| Answer::raw([json!({ "choices": [{ "delta": { "content": "Hi" } }] })]));
    assert!(stream(&client(&server, Wire::Completions).await, request(&[user("Hi")])).await.is_err());
    let client = client_with(&server, Wire::Completions, json!({ "compat": { "supportsFinishReason": false } })).await;
    assert_eq!(ask(&client, &[user("Hi")]).await.text(), "Hi");
}
