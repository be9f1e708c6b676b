use std::time::Duration;

use pier_model::ModelError;
use pier_model::ModelErrorKind::{Auth, ContextOverflow, Rejected, Transient};
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_refusal_is_sorted_by_what_the_caller_can_do_about_it() {
    let cases = [
        (400, "Your input exceeds the context window of this model.", ContextOverflow),
        (400, "prompt is too long: 213462 tokens > 200000 maximum", ContextOverflow),
        (
            400,
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            ContextOverflow,
        ),
        (500, "the request exceeds the available context size", ContextOverflow),
        (413, "", ContextOverflow),
        (429, "too many tokens per minute", Transient),
        (429, "Too many tokens, please wait", Transient),
        (429, "Rate limit reached. Add a payment method at https://example.com/billing", Transient),
        (429, "You exceeded your current quota. Please retry in 20s.", Transient),
        (429, "You exceeded your current quota, please check your plan and billing details.", Rejected),
        (400, "Your credit balance is too low", Rejected),
        (529, "Overloaded", Transient),
        (503, "", Transient),
        (401, "invalid x-api-key", Auth),
        (400, "API key not valid. Please pass a valid API key.", Auth),
        (400, "unknown parameter: timeout", Rejected),
    ];
    for wire in Wire::ALL {
        for (status, said, kind) in cases {
            let error = receive(wire, Answer::error(status, said)).await.unwrap_err();
            assert_eq!((error.kind, error.may_be_billed), (kind, false), "{wire:?}: {error}");
            assert!(error.message.starts_with(&format!("{}: HTTP {status}: {said}", wire.provider())), "{error}");
        }
    }
}

#[test]
fn a_plugins_error_is_sorted_by_its_text() {
    let cases = [
        ("context_length_exceeded", ContextOverflow),
        ("Throttling error: Too many tokens, please wait", Transient),
        ("429 too many tokens", Transient),
        ("Acme API error (503): no", Transient),
        ("fetch failed", Transient),
        ("401 no", Auth),
        ("429 insufficient_quota", Rejected),
        ("x is not a function", Rejected),
    ];
    for (message, kind) in cases {
        assert_eq!(ModelError::from_message(message).kind, kind, "{message}");
    }
}

#[tokio::test]
async fn the_providers_delay_is_reported() {
    let delay = async |answer| receive(Wire::Anthropic, answer).await.unwrap_err().retry_after;
    let limited = || Answer::error(429, "slow down");
    assert_eq!(delay(limited().retry_after(7)).await, Some(Duration::from_secs(7)));
    assert_eq!(delay(limited().retry_after(7).header("retry-after-ms", "250")).await, Some(Duration::from_millis(250)));
    assert!(delay(limited().header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")).await.is_some());
    assert_eq!(delay(limited().header("retry-after", "-1")).await, None);
}

#[tokio::test]
async fn a_stream_that_ends_early_is_transient_and_may_be_billed() {
    for wire in Wire::ALL {
        for answer in [Answer::text("Half a").cut(), Answer::raw([]), Answer::raw_body("data: {\"type")] {
            let error = receive(wire, answer).await.unwrap_err();
            assert_eq!((error.kind, error.may_be_billed), (Transient, true), "{wire:?}: {error}");
        }
    }
}

#[tokio::test]
async fn a_failure_inside_a_stream_is_sorted_too() {
    let overflow = json!({ "code": "context_length_exceeded", "message": "Too long." });
    let cases = [
        (
            Wire::Anthropic,
            json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Sorry" } }),
            Transient,
        ),
        (Wire::Anthropic, json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" } }), Rejected),
        (Wire::Anthropic, json!({ "type": "error", "message": "prompt is too long" }), ContextOverflow),
        (Wire::Completions, json!({ "error": { "code": 502, "message": "Gone" } }), Transient),
        (Wire::Completions, json!({ "choices": [{ "finish_reason": "content_filter" }] }), Rejected),
        (Wire::Responses, json!({ "type": "response.failed", "response": { "error": overflow } }), ContextOverflow),
        (Wire::Responses, json!({ "type": "error", "code": "server_error", "message": "Sorry" }), Transient),
        (Wire::Google, json!({ "promptFeedback": { "blockReason": "SAFETY" } }), Rejected),
    ];
    for (wire, event, kind) in cases {
        assert_eq!(receive(wire, Answer::raw([event.clone()])).await.unwrap_err().kind, kind, "{event}");
    }
    let filled = receive(Wire::Completions, Answer::default().usage(200_000, 0).truncated()).await;
    assert_eq!(filled.unwrap_err().kind, ContextOverflow);
}

#[tokio::test]
async fn a_success_that_is_not_a_stream_shows_what_came() {
    let error =
        receive(Wire::Completions, Answer::raw_body(r#"{"error":{"message":"No such route"}}"#)).await.unwrap_err();
    assert_eq!(error.message, "scripted-completions: expected a stream of events, but got: No such route");
}

#[tokio::test]
async fn errors_hold_no_key_and_are_short() {
    let said = format!("bad key {} {}", ScriptedModel::API_KEY, "é".repeat(5000));
    for answer in [Answer::error(400, &said), Answer::raw([json!({ "error": { "message": said } })])] {
        let message = receive(Wire::Completions, answer).await.unwrap_err().message;
        assert!(message.contains("bad key [redacted]") && message.len() < 2100, "{message}");
    }
}

#[tokio::test]
async fn an_endless_event_is_refused() {
    let error = receive(Wire::Completions, Answer::raw_body(format!("data: {}", "x".repeat(33 << 20))).hang()).await;
    assert!(error.unwrap_err().message.contains("larger than 32 MiB"));
}

#[tokio::test]
async fn an_endless_reply_is_refused() {
    let event = format!("data: {}\n\n", json!({ "choices": [{ "delta": { "content": "x".repeat(1 << 20) } }] }));
    let error = receive(Wire::Completions, Answer::raw_body(event.repeat(40)).hang()).await.unwrap_err();
    assert!(error.kind == Rejected && error.message.contains("the reply is larger than 32 MiB"), "{error}");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ScriptedModel::sequence(Vec::new());
    let moved = Answer::error(307, "").header("location", &format!("{}/v1/messages", elsewhere.url()));
    let error = receive(Wire::Anthropic, moved).await.unwrap_err();
    assert!(error.kind == Rejected && error.message.contains("redirect"), "{error}");
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_server_that_is_down_is_named_and_costs_nothing() {
    // Bound but not listening, so that the port is refused and stays this test's.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let origin = format!("http://{}", socket.local_addr().unwrap());
    let local = json!({ "api": "openai-completions", "baseUrl": format!("{origin}/v1"), "models": [{ "id": "m" }] });
    let client = Home::new().providers(json!({ "local": local })).client("local/m").await;
    let error = stream(&client, request(&[user("Hi")])).await.unwrap_err();
    assert_eq!((error.kind, error.may_be_billed), (Transient, false));
    assert!(error.message.starts_with(&format!("local: cannot reach {origin}: ")), "{error}");
}

#[tokio::test]
async fn a_proxy_is_used_for_everything_but_loopback() {
    let (proxy, local) =
        (ScriptedModel::start(|_| Answer::text("proxy")), ScriptedModel::start(|_| Answer::text("local")));
    let provider = |url: &str| json!({ "api": "openai-completions", "baseUrl": url, "models": [{ "id": "m" }] });
    let providers = json!({ "far": provider("http://models.invalid/v1"), "near": provider(&local.url()) });
    let home = Home::new().providers(providers).variable("HTTP_PROXY", &proxy.url());
    assert_eq!(ask(&home.client("far/m").await, &[user("Hi")]).await.text(), "proxy");
    assert_eq!(ask(&home.client("near/m").await, &[user("Hi")]).await.text(), "local");
}
