//! Coding tasks through the real binary, the real Codex and git, with scripted models and the GitHub stand-in.

mod crashes;
mod desk;
mod direct;
mod guards;
mod retention;
mod reviewed;
mod settings;

use pier_testkit::{Answer, ScriptedModel};
use serde_json::{Value, json};

pub use desk::Sleeper;

use crate::scripted_codex::answer;
use crate::team::Team;

const PROVIDER_KEY: &str = "codex-provider-key-0123456789";

/// Turns Codex on for one connected repository, with `model` as a provider of the workspace's.
pub async fn configure(team: &Team, model: &ScriptedModel, repository: Value) {
    configure_at(team, &team.base, model, repository).await;
}

async fn configure_at(team: &Team, base: &str, model: &ScriptedModel, repository: Value) {
    let scripted = json!({ "id": "scripted", "cost": { "input": 1, "output": 4 }, "maxTokens": 8_000 });
    let provider = json!({ "api": "openai-responses", "baseUrl": format!("{}/v1", model.url()), "models": [scripted] });
    edit_at(team, base, "model", |settings| settings["providers"]["coder"] = provider).await;
    let key = team.operator.put(&format!("{base}/keys/coder"), json!({ "key": PROVIDER_KEY })).await;
    assert_eq!(key.status, 204);
    let settings = json!({ "enabled": true, "model": "coder/scripted", "repositories": [repository] });
    edit_at(team, base, "plugins/codex", |saved| *saved = settings).await;
}

/// Ends a turn in which Codex has made its change.
pub fn done(title: &str, checks: &[&str]) -> Answer {
    let summary = format!("Done: {title}");
    answer(json!({ "question": null, "summary": summary, "title": title, "body": "As asked.", "checks": checks }))
}

/// Changes one of the workspace's documents.
async fn edit(team: &Team, name: &str, change: impl FnOnce(&mut Value)) {
    edit_at(team, &team.base, name, change).await;
}

async fn edit_at(team: &Team, base: &str, name: &str, change: impl FnOnce(&mut Value)) {
    let path = format!("{base}/{name}");
    let mut document = team.operator.get(&path).await.ok();
    change(&mut document["value"]);
    team.operator.put(&path, document).await.ok();
}
