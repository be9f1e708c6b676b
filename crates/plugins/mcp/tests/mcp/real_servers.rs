use pier_testkit::until;
use serde_json::json;

use crate::rig::{Listening, Rig, assert_has, everything, fixture, installed};

async fn use_everything(rig: &Rig) {
    assert_eq!(rig.problems(), [""; 0]);
    let tools = rig.tools().await;
    let echo = tools.iter().find(|tool| tool.name == "mcp__all__echo").unwrap();
    assert!(echo.description.starts_with("[all] Echoes") && echo.schema.get("$schema").is_none(), "{echo:?}");

    assert_eq!(rig.call("all__echo", json!({ "message": "héllo 🌍" })).await, "Echo: héllo 🌍");
    assert_has(&rig.call("all__get-sum", json!({ "a": 2, "b": 3 })).await, "is 5");
    assert_has(&rig.call("all__get-structured-content", json!({ "location": "Chicago" })).await, "temperature");
    assert_has(&rig.call("all__get-resource-links", json!({ "count": 2 })).await, "[Resource demo://");
    let blob = json!({ "resourceType": "Blob", "resourceId": 2 });
    assert_has(&rig.call("all__get-resource-reference", blob).await, "base64 blob created");
    let slow = json!({ "duration": 0.2, "steps": 2 });
    assert_has(&rig.call("all__trigger-long-running-operation", slow).await, "completed");
    rig.call("all__get-tiny-image", json!({})).await;
    assert_eq!(rig.last_request().images.len(), 1);
}

#[tokio::test]
async fn server_everything_works_over_stdio() {
    use_everything(&Rig::with(json!({ "all": everything() })).await).await;
}

#[tokio::test]
async fn server_everything_works_over_http_and_after_its_restart() {
    let server = Listening::everything("0");
    let rig = Rig::with(json!({ "all": { "url": server.url() } })).await;
    use_everything(&rig).await;

    let port = server.port.clone();
    drop(server);
    let _server = Listening::everything(&port);
    assert_eq!(rig.call("all__echo", json!({ "message": "again" })).await, "Echo: again");
}

#[tokio::test]
async fn server_filesystem_keeps_to_its_folder() {
    let rig = Rig::new();
    std::fs::create_dir(rig.path("open")).unwrap();
    let files = json!({ "command": installed("node"), "args": [installed("mcp-server-filesystem"), "~/open"] });
    let rig = rig.serving(json!({ "files": files })).await;

    let path = rig.path("open/note.txt");
    rig.call("files__write_file", json!({ "path": path, "content": "hello" })).await;
    assert_eq!(rig.call("files__read_text_file", json!({ "path": path })).await, "hello");
    assert_has(&rig.call("files__read_text_file", json!({ "path": rig.path("models.json") })).await, "Access denied");
    assert_has(&rig.last_request().body.to_string(), r#""is_error":true"#);
}

#[tokio::test]
async fn a_server_of_the_stateless_revision_is_called_and_followed() {
    let rig = Rig::with(json!({ "s": { "command": installed("node"), "args": [fixture("stateless.ts")] } })).await;
    assert_eq!(rig.problems(), [""; 0]);
    assert_eq!(rig.call("s__grow", json!({})).await, "growing");
    until(async || rig.names().await.len() == 2).await;
    assert_eq!(rig.call("s__grown", json!({})).await, "here");
}
