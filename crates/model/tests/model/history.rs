use std::sync::Arc;

use pier_model::{Block, Message};
use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire};
use serde_json::json;

use crate::support::*;

/// The conversation, a short line a turn, which must be the same on every wire.
async fn outline(thread: &[Arc<Message>]) -> Vec<String> {
    let line = |turn: &Turn| match turn {
        Turn::User(text) => format!("user: {text}"),
        Turn::Assistant { text, calls } => format!("assistant: {text}{}", " +call".repeat(calls.len())),
        Turn::ToolResult { text, .. } if text.contains("interrupted") => "interrupted".to_owned(),
        Turn::ToolResult { text, .. } => format!("result: {text}"),
    };
    let mut outlines: Vec<Vec<String>> = Vec::new();
    for wire in Wire::ALL {
        outlines.push(sent(wire, json!({}), request(thread)).await.turns.iter().map(line).collect());
    }
    assert!(outlines.iter().all(|outline| *outline == outlines[0]), "{outlines:#?}");
    outlines.remove(0)
}

fn results(seen: &Seen) -> Vec<(&str, &str)> {
    let results = seen.turns.iter().filter_map(|turn| match turn {
        Turn::ToolResult { id, text } => Some((id.as_str(), text.as_str())),
        _ => None,
    });
    results.collect()
}

#[tokio::test]
async fn a_call_without_a_result_is_interrupted_and_results_follow_their_calls_directly() {
    let thread = [user("Go"), foreign(json!([call("a", "read"), call("b", "read")])), user("Wait"), result("a", "A")];
    assert_eq!(
        outline(&thread).await,
        ["user: Go", "assistant:  +call +call", "result: A", "interrupted", "user: Wait"]
    );
}

#[tokio::test]
async fn broken_replies_orphans_blanks_and_system_messages_are_dropped() {
    let thread = [
        message(json!({ "role": "system", "content": "old prompt" })),
        result("nobody", "orphan"),
        user("Go"),
        message(json!({ "role": "assistant", "content": [text("Hal"), call("a", "read")], "stopReason": "aborted" })),
        result("a", "of a broken reply"),
        foreign(json!([text(" \n")])),
        user(" "),
        foreign(json!([call("a", "read")])),
        result("a", ""),
        result("a", "a second one"),
    ];
    assert_eq!(outline(&thread).await, ["user: Go", "assistant:  +call", "result: (no tool output)"]);
}

#[tokio::test]
async fn summaries_and_custom_messages_are_the_users_and_the_user_has_the_first_and_last_word() {
    let thread = [
        foreign(json!([text("One")])),
        message(json!({ "role": "custom", "customType": "note", "content": "A note" })),
        message(json!({ "role": "compactionSummary", "summary": "So far", "tokensBefore": 1, "timestamp": 1 })),
        foreign(json!([text("Two")])),
    ];
    let mut lines = outline(&thread).await;
    assert!(lines.remove(3).ends_with("<summary>\nSo far\n</summary>"));
    assert_eq!(lines, ["user: Continue.", "assistant: One", "user: A note", "assistant: Two", "user: Continue."]);
}

#[tokio::test]
async fn an_id_reused_across_steps_and_within_one_goes_back_distinct_with_its_own_result() {
    for wire in Wire::ALL {
        let numbered = |answer: Answer, n| answer.call_with_id("t:0", "read", json!({ "n": n }));
        let steps =
            vec![numbered(Answer::default(), 1), numbered(numbered(Answer::default(), 2), 3), Answer::text("Done.")];
        let server = ScriptedModel::sequence(steps);
        let (client, mut thread) = (client(&server, wire).await, vec![user("Go")]);
        for _ in 0..3 {
            let reply = ask(&client, &thread).await;
            record(&mut thread, &reply);
        }

        let requests = server.requests();
        let (ids, texts): (Vec<_>, Vec<_>) = results(&requests[2]).into_iter().unzip();
        assert_eq!(texts, [r#"ran {"n":1}"#, r#"ran {"n":2}"#, r#"ran {"n":3}"#], "{wire:?}");
        assert!(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
        assert_eq!(results(&requests[1])[0].0, ids[0]);
    }
}

#[tokio::test]
async fn signed_reasoning_goes_back_to_its_model_after_a_restart_and_to_no_other() {
    for author in Wire::ALL {
        let server = ScriptedModel::start(|_| {
            Answer::text("Looking.").thinking("A private thought.").and_call("read", json!({}))
        });
        let mut thread = vec![user("Go")];
        let reply = ask(&client(&server, author).await, &thread).await;
        record(&mut thread, &reply);
        let signature = reply.content.iter().find_map(|block| match block {
            Block::Thinking(thinking) => thinking.thinking_signature.clone(),
            Block::ToolCall(call) => call.thought_signature.clone(),
            Block::Text(_) => None,
        });
        let signature = signature.unwrap();

        for reader in Wire::ALL {
            let body = sent(reader, json!({}), request(&thread)).await.body.to_string();
            let has = [body.contains(&signature), body.contains("A private thought.")];
            assert_eq!(has, [reader == author; 2], "{author:?} to {reader:?}: {body}");
        }
    }
}

#[tokio::test]
async fn images_reach_a_model_that_reads_them_and_become_a_note_for_one_that_does_not() {
    let tiff = json!({ "type": "image", "data": "Dddd", "mimeType": "image/tiff" });
    let thread = [
        message(json!({ "role": "user", "content": [text("Look"), image("Aaaa"), tiff] })),
        foreign(json!([call("a", "read"), call("b", "read")])),
        result_of("a", json!([image("Bbbb")]), false),
        result_of("b", json!([text("Failed"), image("Cccc")]), true),
    ];
    for wire in Wire::ALL {
        for modern in [true, false] {
            let seen = sent(wire, json!({ "compat": { "requiresToolCallId": modern } }), request(&thread)).await;
            assert_eq!(seen.images, ["Aaaa", "Bbbb", "Cccc"], "{wire:?}");
        }
        let seen = sent(wire, json!({ "input": ["text"] }), request(&thread)).await;
        assert!(seen.images.is_empty());
        assert_eq!(results(&seen)[0].1, "(image left out: this model reads only text)");
    }
}
