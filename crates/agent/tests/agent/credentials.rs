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

/// A rig whose model answers "vendor", and is at the address of `anthropic`.
fn vendor() -> Rig {
    let rig = Rig::with(ScriptedModel::start(|_| Answer::text("vendor")));
    let models = json!({ "providers": { "anthropic": { "baseUrl": rig.model.url() } } });
    rig.file(".pi/agent/models.json", &models.to_string());
    rig
}

#[tokio::test]
async fn the_environments_address_goes_with_its_key_and_with_no_other() {
    let (rig, gateway) = (vendor(), ScriptedModel::start(|_| Answer::text("gateway")));
    let url = gateway.url();
    let variables = [("ANTHROPIC_API_KEY", "env---0123456789"), ("ANTHROPIC_BASE_URL", url.as_str())];
    let run = |credentials| rig.agent_of(MODEL, &variables).credentials(credentials).build().unwrap().run("Go");
    let folder = Credentials::AgentDir(rig.home.path().join(".pi/agent"));
    for credentials in [Credentials::Local, folder, Credentials::Environment] {
        assert_eq!(run(credentials).await.unwrap().text, "gateway");
    }

    rig.file(".pi/agent/auth.json", &login("local-0123456789"));
    let error = run(Credentials::Local).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Credentials && error.to_string().contains("ANTHROPIC_BASE_URL"), "{error}");
    assert_eq!((rig.model.requests().len(), gateway.requests().len()), (0, 3));

    let given = Credentials::ApiKeys([("anthropic".into(), "given-0123456789".into())].into());
    assert_eq!(run(given).await.unwrap().text, "vendor");
}

#[tokio::test]
async fn an_unlisted_id_of_a_known_provider_runs_and_is_priced() {
    let rig = vendor();
    let run = |model| rig.agent_of(model, &[("ANTHROPIC_API_KEY", "env---0123456789")]).build().unwrap().run("Go");
    let answer = run("anthropic/claude-unlisted").await.unwrap();
    assert!(answer.text == "vendor" && answer.usage.cost.total > 0.0);
    assert_eq!(answer.messages.last().unwrap().as_assistant().unwrap().model, "claude-unlisted");
    assert_eq!(run("anthropic/claude-unlisted").budget(0.0).await.unwrap_err().kind(), ErrorKind::Budget);

    let error = run("antropic/claude-sonnet-4-6").await.unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::InvalidOption, "model_unknown"));
    assert!(error.to_string().contains("did you mean anthropic/claude-sonnet-4-6"), "{error}");
}
