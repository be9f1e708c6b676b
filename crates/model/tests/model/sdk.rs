//! Holds Pier's requests and the stand-in's streams against the providers' own SDKs.

use std::process::Command;

use pier_model::{Request, ThinkingLevel};
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn requests_and_streams_agree_with_the_official_sdks() {
    let server = ScriptedModel::start(|seen| {
        let answer = Answer::text("Reading it now.").thinking("A thought.").and_call("read", json!({ "path": "a" }));
        if seen.tools.is_empty() { answer.truncated() } else { answer }
    });
    let tools = [tool("read", json!({ "type": "object", "properties": { "path": { "type": "string" } } }))];
    let variants = [
        json!({}),
        json!({ "forceAdaptiveThinking": true, "thinkingConfig": "budget", "requiresToolCallId": false }),
        json!({
            "forceAdaptiveThinking": true, "supportsMidConvoEffort": true, "supportsExplicitPromptCacheMode": true,
            "maxTokensField": "max_completion_tokens", "supportsStore": true, "supportsDeveloperRole": true,
            "promptCacheKeyMode": "enabled",
        }),
    ];
    for wire in Wire::ALL {
        for compat in &variants {
            let client = client_with(&server, wire, json!({ "compat": compat })).await;
            let mut thread = vec![
                message(json!({ "role": "user", "content": [text("Look"), image("Aaaa")] })),
                foreign(json!([text("Looking."), call("a", "read"), call("b", "read")])),
                result_of("a", json!([text("A picture"), image("Bbbb")]), false),
                user("Go on"),
            ];
            let (reply, _) = stream(&client, Request { tools: &tools, ..request(&thread) }).await.unwrap();
            record(&mut thread, &reply);
            stream(&client, Request { thinking: ThinkingLevel::Off, session_id: None, ..request(&thread) })
                .await
                .unwrap();
        }
    }

    let requests = server.requests().into_iter();
    let requests = requests.map(|seen| json!({ "api": seen.wire.api(), "path": seen.path, "body": seen.body }));
    let home = Home::new().file("requests.json", json!(requests.collect::<Vec<_>>()));
    let mut node = Command::new(repository().join("node_modules/.bin/node"));
    node.arg(repository().join("crates/model/tests/model/sdk.mjs")).arg(server.url()).arg(home.folder.path());
    let output = node.env_clear().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(server.rejections(), [""; 0]);
}
