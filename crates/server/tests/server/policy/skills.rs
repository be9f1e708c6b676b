use pier_testkit::{Answer, ScriptedModel};
use serde_json::{Value, json};

use super::team::{Process, Team, begin, call, ended, obedient_model};
use crate::harness::OWNER_TOKEN;

fn draft(body: &str, tools: &[&str]) -> Value {
    json!({ "name": "Recap", "description": "Sums up a week.", "body": body, "tools": tools })
}

/// Saves a draft of `recap`, and publishes it.
async fn publish(team: &Team, process: &Process, draft: Value) {
    let (owner, path) = (team.owner(process), format!("{}/skills/recap", team.base));
    let saved = match owner.get(&path).await.body.get("revision") {
        Some(revision) => owner.put(&path, json!({ "revision": revision, "draft": draft })).await,
        None => owner.post(&format!("{}/skills", team.base), json!({ "slug": "recap", "draft": draft })).await,
    };
    owner.post(&format!("{path}/versions"), json!({ "revision": saved.ok()["revision"] })).await.ok();
}

#[tokio::test]
async fn runs_get_what_is_published_and_never_a_draft() {
    check_publishing(Team::new(obedient_model()).await).await;
}

#[tokio::test]
async fn skills_are_published_alike_on_postgres() {
    check_publishing(Team::new(obedient_model()).await.on_postgres()).await;
}

async fn check_publishing(team: Team) {
    let process = team.start().await;
    let (owner, path) = (team.owner(&process), format!("{}/skills/recap", team.base));
    let load = async |id| call(&owner, "t", "load_skill", json!({ "id": id })).await;
    let costs = async || call(&owner, "t", "query_model_cost", json!({})).await;
    owner.post(&format!("{}/skills", team.base), json!({ "slug": "recap", "draft": draft("Draft", &[]) })).await.ok();
    assert_eq!(team.set_skill_state(&process, "recap", "enabled").await.refusal(), (409, "publish_first"));

    publish(&team, &process, draft("One", &[])).await;
    team.set_skill_state(&process, "recap", "enabled").await.ok();
    let unpublished = json!({ "revision": 4, "draft": draft("Two", &["query_model_cost"]) });
    owner.put(&path, unpublished.clone()).await.ok();
    assert_eq!(owner.put(&path, unpublished).await.refusal(), (409, "version_conflict"));
    assert!(load("recap").await.starts_with("One\n"));
    assert!(team.last_request().system.contains("Sums up a week."));
    assert_eq!((load("model-costs").await, costs().await), ("skill_unavailable".into(), "tool_not_granted".into()));

    owner.post(&format!("{path}/versions"), json!({ "revision": 5 })).await.ok();
    assert!(load("recap").await.starts_with("Two\n") && costs().await.contains("accountedUsd"));

    assert_eq!(owner.post(&format!("{path}/versions"), json!({ "revision": 6, "from": 9 })).await.status, 404);
    owner.post(&format!("{path}/versions"), json!({ "revision": 6, "from": 1 })).await.ok();
    assert!(load("recap").await.starts_with("One\n") && costs().await == "tool_not_granted");

    let versions = owner.get(&format!("{path}/versions")).await.ok();
    let bodies: Vec<_> = versions.as_array().unwrap().iter().map(|version| &version["content"]["body"]).collect();
    assert_eq!(bodies, ["One", "Two", "One"]);
    let latest = owner.get(&format!("{}/audit", team.base)).await.ok()[0].clone();
    assert_eq!((&latest["action"], &latest["version"]), (&json!("skill.rollback"), &json!(3)));
}

#[tokio::test]
async fn a_run_keeps_its_versions_through_a_publication_and_a_crash() {
    let load = Answer::call("load_skill", json!({ "id": "recap" }));
    let team = Team::new(ScriptedModel::sequence(vec![Answer::text("").hang(), load, Answer::text("Done")])).await;
    let first = team.start().await;
    publish(&team, &first, draft("One", &[])).await;
    team.set_skill_state(&first, "recap", "enabled").await.ok();
    let id = begin(&team.owner(&first), "t", json!([])).await;
    team.until_requests(1).await;

    publish(&team, &first, draft("Two", &[])).await;
    first.kill().await;
    let second = team.start().await;

    assert_eq!(ended(&team.owner(&second), &id).await["text"], "Done");
    assert!(team.last_request().latest_results()[0].starts_with("One\n"));
}

#[tokio::test]
async fn turning_a_skill_off_stops_the_runs_that_have_it_and_no_others() {
    let team = Team::new(ScriptedModel::start(|_| Answer::text("").hang())).await;
    let process = team.start().await;
    let owner = team.owner(&process);
    let without = begin(&owner, "without", json!([])).await;
    team.until_requests(1).await;
    team.set_skill_state(&process, "model-costs", "enabled").await.ok();
    let with = begin(&owner, "with", json!([])).await;
    team.until_requests(2).await;

    team.set_skill_state(&process, "model-costs", "archived").await.ok();

    let error = json!({ "code": "cancelled", "message": "the skill model-costs was turned off" });
    assert_eq!(ended(&owner, &with).await["error"], error);
    assert_eq!(owner.get(&format!("/api/v1/runs/{without}")).await.ok()["state"], "running");
}

#[tokio::test]
async fn a_bad_skill_is_refused_with_its_cause() {
    let team = Team::new(obedient_model()).await;
    let process = team.start().await;
    let (owner, path) = (team.owner(&process), format!("{}/skills", team.base));
    let add = async |slug, draft| owner.post(&path, json!({ "slug": slug, "draft": draft })).await;

    for (slug, draft, cause) in [
        ("Recap", draft("Text", &[]), "slug"),
        ("recap", draft(" ", &[]), "body"),
        ("recap", draft("a\0b", &[]), "NUL"),
        ("recap", draft(&"é".repeat(12_001), &[]), "12000"),
        ("recap", draft("Use sk-0123456789abcdefghij.", &[]), "key"),
        ("recap", draft(OWNER_TOKEN, &[]), "key"),
        ("recap", draft("Text", &["bash"]), "query_model_cost"),
    ] {
        let reply = add(slug, draft).await;
        assert!(reply.status == 400 && reply.message().contains(cause), "{cause}: {reply:?}");
    }
    assert_eq!(add("model-costs", draft("Text", &[])).await.refusal(), (409, "name_taken"));
    add("recap", draft(&"é".repeat(12_000), &[])).await.ok();
    assert_eq!(owner.get(&path).await.ok().as_array().unwrap().len(), 2);
}
