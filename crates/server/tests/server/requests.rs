use reqwest::Method;
use serde_json::json;

use crate::harness::{Deployment, OWNER_TOKEN};

#[tokio::test]
async fn bad_requests_get_a_4xx_that_names_the_cause() {
    let pier = Deployment::start().await;
    let (operator, team) =
        (pier.first_operator().await, format!("/api/admin/workspaces/{}", pier_store::DEFAULT_WORKSPACE));
    let nested = format!(r#"{{"revision":0,"value":{{"providers":{{"p":{{"a":{}"#, "[".repeat(100_000));
    let wrong_type = json!({ "revision": 0, "value": { "paused": "yes" } }).to_string();
    let misspelt = json!({ "revision": 0, "value": { "monthBudget": 5 } }).to_string();

    for (method, path, body, status, cause) in [
        (Method::PUT, "model", nested, 400, "value.providers"),
        (Method::PUT, "settings", "{".into(), 400, "EOF"),
        (Method::PUT, "settings", wrong_type, 400, "value.paused"),
        (Method::PUT, "settings", misspelt, 400, "unknown field `monthBudget`"),
        (Method::PUT, "keys/openai", json!({ "key": "k".repeat(20_000) }).to_string(), 413, "larger than 16384 bytes"),
        (Method::POST, "members", json!({ "name": "a\0b", "role": "member" }).to_string(), 400, "a name must be"),
        (Method::DELETE, "members/a%00b", String::new(), 400, "NUL"),
        (Method::GET, "audit?limit=many", String::new(), 400, "limit"),
        (Method::PATCH, "audit", String::new(), 405, "Method Not Allowed"),
        (Method::GET, "nothing", String::new(), 404, "Not Found"),
    ] {
        let reply = operator.send(method, &format!("{team}/{path}"), body).await;
        assert!(reply.status == status && reply.message().contains(cause), "{path}: {reply:?}");
    }
    assert_eq!(pier.bearing(OWNER_TOKEN).get("/api/v1/me").await.ok()["role"], "owner");
}
