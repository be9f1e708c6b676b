use pier_agent::{Credentials, ErrorKind};
use pier_testkit::{Answer, ScriptedModel};
use serde_json::json;

use crate::Rig;

const MODEL: &str = "anthropic/claude-sonnet-4-6";

fn login(key: &str) -> String {
    json!({ "anthropic": { "type": "api_key", "key": key } }).to_string()
}

#[tokio::test]
async fn each_source_sends_its_own_key() {
    let rig = Rig::with(ScriptedModel::start(|request| {
        Answer::text(request.headers.get("x-api-key").map_or("none", |key| &key[..5]))
    }));
    let url = rig.model.url();
    let variables = [("ANTHROPIC_API_KEY", "env---0123456789"), ("ANTHROPIC_BASE_URL", url.as_str())];
    let agent = |model, credentials| {
        let agent = rig.agent_of(model, &variables).provider("anthropic", json!({ "baseUrl": url }));
        agent.credentials(credentials).build().unwrap()
    };
    rig.file(".pi/agent/auth.json", &login("local-0123456789"));
    let folder = rig.file("other/auth.json", &login("other-0123456789")).with_file_name("");
    let keys = |provider: &str| Credentials::ApiKeys([(provider.into(), "!$key-0123456789".into())].into());
    let sources = [
        (Credentials::Local, "local"),
        (Credentials::AgentDir(folder), "other"),
        (Credentials::Environment, "env--"),
        (keys("anthropic"), "!$key"),
        (keys("openai"), "none"),
    ];
    for (credentials, key) in sources {
        assert_eq!(agent(MODEL, credentials).run("Go").await.unwrap().text, key);
    }

    let local = agent(MODEL, Credentials::Local);
    rig.file(".pi/agent/auth.json", &login("fresh-0123456789"));
    assert_eq!(local.run("Go").await.unwrap().text, "fresh");
    assert_eq!(agent("claude opus 4.6", Credentials::Local).run("Go").await.unwrap().text, "fresh");
}

#[tokio::test]
async fn a_missing_key_names_its_variable() {
    let error = Rig::new([]).agent_of(MODEL, &[]).build().unwrap().run("Go").await.unwrap_err();
    assert!(error.kind() == ErrorKind::Credentials && error.to_string().contains("ANTHROPIC_API_KEY"), "{error}");
}
