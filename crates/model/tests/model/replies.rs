use pier_model::{Block, ModelErrorKind, StopReason, StreamEvent};
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_reply_has_its_thinking_text_calls_and_cost_on_every_wire() {
    for wire in Wire::ALL {
        let answer = Answer::text("Reading «both» now.").thinking("Two files.").usage(1000, 200).cached(5000);
        let answer = answer.and_call("read", json!({ "path": "a\n.txt" })).and_call("read", json!({ "path": "b" }));
        let reply = receive(wire, answer).await.unwrap();

        assert!(matches!(&reply.content[0], Block::Thinking(block) if block.thinking == "Two files."), "{wire:?}");
        assert_eq!(reply.text(), "Reading «both» now.");
        assert_eq!(calls(&reply), json!([["read", { "path": "a\n.txt" }], ["read", { "path": "b" }]]));
        assert_eq!(reply.stop_reason, StopReason::ToolUse);
        let usage = reply.usage;
        assert_eq!((usage.input, usage.output, usage.cache_read, usage.total_tokens), (1000, 200, 5000, 6200));
        assert!((usage.cost.total - 0.0075).abs() < 1e-12, "{wire:?}: {usage:?}");
    }
}

#[tokio::test]
async fn a_price_tier_covers_the_whole_request_once_input_and_cache_pass_it() {
    let cost = json!({ "cost": { "tiers": [{ "inputTokensAbove": 1000, "input": 6, "output": 30, "cacheRead": 1 }] } });
    let server =
        ScriptedModel::sequence([500, 501].map(|input| Answer::text("Hi").usage(input, 100).cached(500)).into());
    let client = client_with(&server, Wire::Anthropic, cost).await;
    assert_eq!(ask(&client, &[user("Hi")]).await.usage.cost.output, 0.0015);
    assert_eq!(ask(&client, &[user("Hi")]).await.usage.cost.output, 0.003);
}

#[tokio::test]
async fn text_streams_word_by_word_before_the_reply_ends() {
    for wire in Wire::ALL {
        let server = ScriptedModel::sequence(vec![Answer::text("One two").hang()]);
        let mut reply = client(&server, wire).await.send(request(&[user("Hi")])).await.unwrap();
        let delta = |text: &str| StreamEvent::TextDelta { content_index: 0, delta: text.into() };
        for expected in [StreamEvent::TextStart { content_index: 0 }, delta("One "), delta("two")] {
            assert_eq!(reply.next().await.unwrap(), Some(expected), "{wire:?}");
        }
        assert!(reply.message().is_broken());
    }
}

#[tokio::test]
async fn a_call_repeated_id_and_all_appears_once_and_has_one_set_of_events() {
    for wire in Wire::ALL {
        let answer =
            Answer::default().call_with_id("a", "bash", json!({ "n": 1 })).call_with_id("a", "bash", json!({ "n": 1 }));
        let answer = answer.call_with_id("a", "bash", json!({ "n": 2 })).call_with_id("b", "bash", json!({ "n": 1 }));
        let server = ScriptedModel::sequence(vec![answer]);
        let (reply, events) = stream(&client(&server, wire).await, request(&[user("Hi")])).await.unwrap();

        assert_eq!(
            calls(&reply),
            json!([["bash", { "n": 1 }], ["bash", { "n": 2 }], ["bash", { "n": 1 }]]),
            "{wire:?}"
        );
        assert_eq!(events.iter().filter(|event| matches!(event, StreamEvent::ToolcallStart { .. })).count(), 3);
    }
}

#[tokio::test]
async fn arguments_that_stop_mid_string_or_are_not_an_object_are_never_mended() {
    let broken = [
        (r#"{"path":"a.txt","content":"half of the fi"#, "cut off"),
        (r#"{"path":"a.txt"}{"path":"b.txt"}"#, "not valid JSON"),
        ("[1]", "not a JSON object"),
    ];
    for wire in [Wire::Anthropic, Wire::Completions, Wire::Responses] {
        for (arguments, reason) in broken {
            let reply = receive(wire, Answer::default().and_raw_call("write", arguments)).await.unwrap();
            assert_eq!(calls(&reply), json!([["write", {}]]), "{wire:?} {arguments}");
            assert!(reply.tool_calls().all(|call| call.arguments_error.as_ref().unwrap().contains(reason)));
        }
    }
    let malformed = receive(Wire::Google, Answer::default().and_raw_call("write", "{")).await.unwrap_err();
    assert_eq!(malformed.kind, ModelErrorKind::Transient);
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object_unless_the_token_limit_came_first() {
    for wire in [Wire::Anthropic, Wire::Completions, Wire::Responses] {
        let answer = Answer::default().and_raw_call("now", "");
        let whole = receive(wire, answer.clone()).await.unwrap();
        assert_eq!(whole.tool_calls().next().unwrap().arguments_error, None);
        let cut = receive(wire, answer.truncated()).await.unwrap();
        assert_eq!(cut.stop_reason, StopReason::Length);
        assert!(cut.tool_calls().next().unwrap().arguments_error.is_some(), "{wire:?}");
    }
}

#[tokio::test]
async fn requests_share_one_connection() {
    for wire in Wire::ALL {
        let server = ScriptedModel::start(|_| Answer::text("Hi"));
        let client = client(&server, wire).await;
        for _ in 0..4 {
            ask(&client, &[user("Hi")]).await;
        }
        assert_eq!(server.connections(), 1, "{wire:?}");
    }
}

#[tokio::test]
async fn events_may_have_any_line_ending_comments_and_several_data_lines() {
    let body = "\u{feff}: waiting\r\rdata:{\"choices\":[{\"delta\":\r\ndata: {\"content\":\"Hi\"}}]}\r\n\r\ndata:\n\n\
                id: 2\ndata: {\"choices\":[{\"delta\":null,\"finish_reason\":\"stop\"}]}";
    for size in [1, 1000] {
        assert_eq!(receive(Wire::Completions, Answer::raw_body(body).in_pieces([size])).await.unwrap().text(), "Hi");
    }
}

#[tokio::test]
async fn anthropics_redacted_thinking_goes_back_and_arguments_may_come_with_the_start() {
    let block = |index: usize, block| {
        [
            json!({ "type": "content_block_start", "index": index, "content_block": block }),
            json!({ "type": "content_block_stop", "index": index }),
        ]
    };
    let events = [
        block(0, json!({ "type": "redacted_thinking", "data": "opaque" })),
        block(1, json!({ "type": "a_future_block", "size": 1 })),
        block(2, json!({ "type": "tool_use", "id": "a", "name": "read", "input": { "path": "a" } })),
        [json!({ "type": "ping" }), json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } })],
    ];
    let server = ScriptedModel::sequence(vec![Answer::raw(events.concat())]);
    let (client, mut thread) = (client(&server, Wire::Anthropic).await, vec![user("Hi")]);
    let reply = ask(&client, &thread).await;
    assert_eq!(calls(&reply), json!([["read", { "path": "a" }]]));

    // The stand-in did not issue this block, so its refusal shows that the block went back.
    record(&mut thread, &reply);
    assert!(stream(&client, request(&thread)).await.unwrap_err().message.contains("redacted_thinking"));
}

#[tokio::test]
async fn responses_items_may_come_without_deltas_and_be_sealed_only_at_the_end() {
    let done = |index: usize, item| json!({ "type": "response.output_item.done", "output_index": index, "item": item });
    let sealed = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed" });
    let events = [
        done(0, json!({ "type": "reasoning", "id": "rs_1", "summary": [{ "text": "One." }, { "text": "Two." }] })),
        done(1, json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": [{ "refusal": "No." }] })),
        json!({ "type": "response.completed", "response": { "output": [sealed] } }),
    ];
    let expected = json!([
        { "type": "thinking", "thinking": "One.\n\nTwo.", "thinkingSignature": sealed.to_string() },
        { "type": "text", "text": "No.", "textSignature": r#"{"v":1,"id":"msg_1","phase":"commentary"}"# },
    ]);
    assert_eq!(json!(receive(Wire::Responses, Answer::raw(events)).await.unwrap().content), expected);
}
