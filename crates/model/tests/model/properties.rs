use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use pier_model::{AssistantMessage, Block, Extras, Message, Request, StreamEvent, ThinkingLevel};
use pier_testkit::{Answer, ScriptedModel, Turn, Wire};
use serde_json::{Value, json};

use crate::support::*;

const IDS: [&str; 7] = ["a", "b", "", "t:0", "c00000001", "call_1|fc_1", "an-id-that-is-longer-than-forty-characters"];
const NAMES: [&str; 5] = ["read", "docs.create", "", "9 lives", "читать"];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn prose(rng: &mut Rng) -> String {
    (0..rng.usize(..6))
        .map(|_| pick(rng, &["word ", " ", "\n\n", "\r", "é", "🦀", "\"", "\\", "data: ", "}{"]))
        .collect()
}

fn random_answer(rng: &mut Rng) -> Answer {
    let mut answer = Answer::text(prose(rng)).thinking(prose(rng)).usage(10, 10);
    for _ in 0..rng.usize(..4) {
        answer = answer.call_with_id(pick(rng, &IDS[..2]), pick(rng, &NAMES[..2]), json!({ "text": prose(rng) }));
    }
    answer
}

/// Every block starts once, grows by its deltas to what the message holds, and ends once.
fn assert_events_describe(reply: &AssistantMessage, events: &[StreamEvent]) {
    let mut open = BTreeMap::new();
    let mut ended = BTreeMap::new();
    for event in events.iter().map(|event| json!(event)) {
        let index = event["contentIndex"].as_u64().unwrap();
        match event["type"].as_str().unwrap().rsplit('_').next().unwrap() {
            "start" => assert!(open.insert(index, String::new()).is_none()),
            "delta" => open.get_mut(&index).unwrap().push_str(event["delta"].as_str().unwrap()),
            _ => assert!(ended.insert(index, open.remove(&index).unwrap()).is_none()),
        }
    }
    let whole = reply.content.iter().map(|block| match block {
        Block::Text(text) => text.text.clone(),
        Block::Thinking(thinking) => thinking.thinking.clone(),
        Block::ToolCall(call) => json!(call.arguments).to_string(),
    });
    assert_eq!((open.len(), ended.into_values().collect::<Vec<_>>()), (0, whole.collect()));
}

#[tokio::test]
async fn any_split_of_a_stream_gives_the_same_reply_and_events() {
    for wire in Wire::ALL {
        let mut rng = Rng::with_seed(1);
        let pair = |_| {
            let answer = random_answer(&mut rng);
            [answer.clone(), answer.in_pieces((0..20).map(|_| rng.usize(1..30)))]
        };
        let server = ScriptedModel::sequence((0..50).flat_map(pair).collect());
        let (client, thread) = (client(&server, wire).await, [user("Hi")]);
        for _ in 0..50 {
            let (whole, events) = stream(&client, request(&thread)).await.unwrap();
            let (split, split_events) = stream(&client, request(&thread)).await.unwrap();
            assert_events_describe(&whole, &events);
            assert_eq!((AssistantMessage { timestamp: whole.timestamp, ..split }, split_events), (whole, events));
        }
    }
}

fn random_parts(rng: &mut Rng) -> Value {
    let part = |_| match rng.usize(..3) {
        0 => {
            json!({ "type": "image", "data": pick(rng, &["Aaaa", ""]), "mimeType": pick(rng, &["image/png", "image/gif", "x"]) })
        }
        _ => text(&prose(rng)),
    };
    let mut parts: Vec<_> = (0..3).map(part).collect();
    parts.truncate(rng.usize(..4));
    parts.into()
}

/// `genuine` are replies that the stand-in signed. They return whole or in part, in any order, any number of times.
fn random_message(rng: &mut Rng, genuine: &[AssistantMessage]) -> Arc<Message> {
    match rng.usize(..10) {
        0 => message(json!({ "role": "user", "content": random_parts(rng) })),
        1 => message(json!({ "role": pick(rng, &["user", "custom", "system"]), "content": prose(rng) })),
        2 => message(json!({ "role": "branchSummary", "summary": prose(rng), "timestamp": 1 })),
        3 | 4 => {
            let blocks = (0..rng.usize(..4)).map(|_| match rng.usize(..3) {
                0 => json!({ "type": "text", "text": prose(rng), "textSignature": "forged" }),
                1 => json!({ "type": "thinking", "thinking": prose(rng), "thinkingSignature": "forged", "redacted": rng.bool() }),
                _ => json!({ "type": "toolCall", "id": pick(rng, &IDS), "name": pick(rng, &NAMES), "thoughtSignature": "forged" }),
            });
            let blocks: Value = blocks.collect();
            message(
                json!({ "role": "assistant", "content": blocks, "stopReason": pick(rng, &["stop", "length", "error"]) }),
            )
        }
        5 | 6 => {
            let mut reply = genuine[rng.usize(..genuine.len())].clone();
            reply.content.retain(|_| rng.usize(..5) > 0);
            Arc::new(Message::Assistant(reply))
        }
        _ => result_of(pick(rng, &IDS), random_parts(rng), rng.bool()),
    }
}

async fn genuine_replies(rng: &mut Rng) -> Vec<AssistantMessage> {
    let mut genuine = Vec::new();
    for wire in Wire::ALL.repeat(6) {
        genuine.push(receive(wire, random_answer(rng)).await.unwrap());
    }
    genuine
}

#[tokio::test]
async fn any_history_is_accepted_on_every_wire_and_keeps_its_ids_as_it_grows() {
    let mut rng = Rng::with_seed(2);
    let genuine = genuine_replies(&mut rng).await;
    let tools = NAMES.map(|name| tool(name, json!({})));
    let ids = |turns: &[Turn]| -> Vec<String> {
        let calls =
            turns.iter().filter_map(|turn| if let Turn::Assistant { calls, .. } = turn { Some(calls) } else { None });
        calls.flatten().map(|call| call.id.clone()).collect()
    };

    for wire in Wire::ALL {
        let server = ScriptedModel::start(|_| Answer::text("Done."));
        let client = client(&server, wire).await;
        for _ in 0..150 {
            let thread: Vec<_> = (0..rng.usize(..16)).map(|_| random_message(&mut rng, &genuine)).collect();
            for messages in [&thread[..rng.usize(..=thread.len())], &thread] {
                let (system, tools) = (prose(&mut rng), &tools[..rng.usize(..=tools.len())]);
                let (thinking, max_tokens) = (pick(&mut rng, &ThinkingLevel::ALL), rng.u64(16..5000));
                let request = Request { system: &system, tools, thinking, max_tokens, ..request(messages) };
                stream(&client, request).await.unwrap_or_else(|error| panic!("{error}\n{:#}", json!(messages)));
            }
        }
        for pair in server.requests().chunks(2) {
            assert!(ids(&pair[1].turns).starts_with(&ids(&pair[0].turns)), "{pair:#?}");
        }
    }
}

#[tokio::test]
async fn a_memo_changes_no_request_as_a_thread_grows_shrinks_and_is_edited() {
    let mut rng = Rng::with_seed(3);
    let genuine = genuine_replies(&mut rng).await;
    let (extras, mut thread) = (Extras { memo: Some(Arc::default()), ..Extras::default() }, Vec::new());
    for wire in Wire::ALL {
        let server = ScriptedModel::start(|_| Answer::text("Done."));
        let client = client(&server, wire).await;
        for _ in 0..80 {
            match rng.usize(..12) {
                0 => thread.truncate(rng.usize(..=thread.len())),
                1 => thread.insert(rng.usize(..=thread.len()), random_message(&mut rng, &genuine)),
                _ => thread.extend((0..rng.usize(..12)).map(|_| random_message(&mut rng, &genuine))),
            }
            let system = prose(&mut rng);
            let request = Request { system: &system, ..request(&thread) };
            client.send_with(request, &extras).await.unwrap();
            client.send(request).await.unwrap();
        }
        for pair in server.requests().chunks(2) {
            assert_eq!(pair[0].body.to_string(), pair[1].body.to_string());
        }
    }
}
