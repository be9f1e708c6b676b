use pier_model::{Credentials, Model, ModelError, Origin, Reply, Request, StopReason, StreamEvent, ThinkingLevel};
use serde_json::{Value, json};

use crate::harness::{Project, Thread, fixture};
use crate::host::{model, read_tool, user};

async fn send(thread: &Thread, order: &str) -> Box<dyn Reply> {
    let api = thread.instance.models().unwrap().providers().remove(0).api.unwrap();
    let request = Request {
        system: "Be brief.",
        messages: &[user("earlier"), user(order)],
        tools: &[read_tool()],
        thinking: ThinkingLevel::Off,
        max_tokens: 50,
        session_id: None,
    };
    let credentials = Credentials { api_key: Some("key".into()), ..Credentials::default() };
    api.send(&Model { provider: "test".into(), ..model() }, &credentials, request, &Origin::default()).await.unwrap()
}

async fn drain(reply: &mut Box<dyn Reply>) -> Result<Vec<StreamEvent>, ModelError> {
    let mut events = Vec::new();
    while let Some(event) = reply.next().await? {
        events.push(event);
    }
    Ok(events)
}

async fn attach() -> Thread {
    Project::new().load(fixture("provider.ts")).attach().await
}

#[tokio::test]
async fn providers_are_registered_and_removed_in_order() {
    let project = Project::of(&[
        "pi.registerProvider('gone', { baseUrl: 'a' }); pi.registerProvider('kept', { baseUrl: 'b' })",
        "pi.unregisterProvider('gone')",
    ]);
    let providers = project.attach().await.instance.models().unwrap().providers();
    let described: Vec<_> = providers.iter().map(|added| (&*added.name, &added.config, added.api.is_some())).collect();
    assert_eq!(described, [("kept", &json!({ "baseUrl": "b" }), false)]);
}

#[tokio::test]
async fn a_provider_gets_the_transcript_in_the_new_form_and_the_old() {
    let thread = attach().await;
    for _ in 0..2 {
        let mut reply = send(&thread, "describe").await;
        drain(&mut reply).await.unwrap();
        let expected = json!({
            "model": "small",
            "prompts": ["Be brief.", "Be brief."],
            "tools": ["read", "read"],
            "roles": ["system", "user", "user"],
            "options": { "apiKey": "key", "headers": {}, "maxTokens": 50 },
        });
        assert_eq!(serde_json::from_str::<Value>(&reply.message().text()).unwrap(), expected);
    }
}

#[tokio::test]
async fn a_reply_streams_as_deltas_that_split_no_character() {
    let mut reply = send(&attach().await, "call").await;
    let call = json!({ "type": "toolCall", "id": "c1", "name": "read", "arguments": { "path": "a" } });
    let expected = json!([
        { "type": "text_start", "contentIndex": 0 },
        { "type": "text_delta", "contentIndex": 0, "delta": "a" },
        { "type": "text_delta", "contentIndex": 0, "delta": "😀" },
        { "type": "toolcall_start", "contentIndex": 1, "id": "c1", "toolName": "read" },
        { "type": "toolcall_end", "contentIndex": 1, "toolCall": call },
    ]);
    assert_eq!(json!(drain(&mut reply).await.unwrap()), expected);
    let message = reply.message();
    assert_eq!(json!(message.content), json!([{ "type": "text", "text": "a😀" }, call]));
    assert_eq!((message.stop_reason, &*message.model, message.usage.input), (StopReason::ToolUse, "small", 3));
    assert_eq!(message.usage.cost.total, 3.0);
}

#[tokio::test]
async fn a_providers_failures_are_model_errors() {
    let thread = attach().await;
    for (order, message) in [
        ("fail", "429 rate limit"),
        ("throw", "bad key [redacted]"),
        ("end", "The stream of provider \"test\" ended without a \"done\" event"),
    ] {
        assert_eq!(drain(&mut send(&thread, order).await).await, Err(ModelError::from_message(message)));
    }
}

#[tokio::test]
async fn dropping_a_reply_aborts_its_request() {
    let thread = attach().await;
    let mut reply = send(&thread, "hang").await;
    reply.next().await.unwrap();
    reply.next().await.unwrap();
    assert_eq!(reply.message().text(), "so far");
    assert_eq!(thread.value("aborted").await, false);
    drop(reply);
    assert_eq!(thread.value("aborted").await, true);
}
