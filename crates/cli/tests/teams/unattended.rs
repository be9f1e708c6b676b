//! What needs a person in the conversation is refused to a reminder and to a helper.

use jiff::{SignedDuration, Timestamp};
use pier_testkit::{ScriptedModel, eventually};
use serde_json::{Value, json};

use crate::cloudflare::stand_in::{Cloudflare, PROPOSE, QUERY, purge};
use crate::github::{GithubStandIn, REPO_ID};
use crate::team::{Team, obedient};

const NOT_PRIVATE: &str = "cloudflare_private_request_required";

async fn start() -> (Team, Cloudflare, GithubStandIn) {
    let team = Team::with(ScriptedModel::start(obedient), &[("PI_PLUGINS", "reminders,helpers")]).await;
    let (cloudflare, github) = tokio::join!(Cloudflare::connected(&team), GithubStandIn::start());
    github.connect(&team).await;
    (team, cloudflare, github)
}

async fn assert_nothing_happened(team: &Team, cloudflare: &Cloudflare) {
    assert_eq!(cloudflare.call("requests", json!({})).await, json!([]));
    assert_eq!(team.ann.api.get("/api/v1/actions").await.ok()["items"], json!([]));
}

/// The answer to a reminder that is due at once.
async fn remind(team: &Team, tool: &str, arguments: Value) -> String {
    let fired = async || {
        let runs = team.ann.api.get("/api/v1/runs").await.ok()["items"].take();
        let is_reminder = |run: &&Value| run["requestId"].as_str().is_some_and(|id| id.starts_with("remind:"));
        let runs = runs.as_array().unwrap().iter().filter(is_reminder);
        runs.filter(|run| run["state"] == "completed").cloned().collect::<Vec<_>>()
    };
    let earlier = fired().await.len();
    // On a loaded machine the time may have passed when the tool reads it.
    let set = async || {
        let at = format!("{:.0}", Timestamp::now() + SignedDuration::from_secs(2));
        let reminder = json!({ "op": "add", "text": format!("call {tool} {arguments}"), "at": at });
        team.ann.call("remind", reminder).await.to_string().contains(&format!("r{}", earlier + 1)).then_some(())
    };
    eventually("a reminder", set).await;
    let runs = eventually("its answer", async || Some(fired().await).filter(|runs| runs.len() > earlier)).await;
    let run = team.ann.api.get(&format!("/api/v1/runs/{}", runs[0]["id"].as_str().unwrap())).await.ok();
    run["text"].as_str().unwrap().to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reminder_reaches_no_cloudflare_and_links_no_account() {
    let (team, cloudflare, _github) = start().await;
    for (tool, arguments, refusal) in [
        (QUERY, json!({ "resource": "zones" }), NOT_PRIVATE),
        (PROPOSE, purge(), NOT_PRIVATE),
        ("link_github_account", json!({}), "private_chat_required"),
    ] {
        let answer = remind(&team, tool, arguments).await;
        assert!(answer.starts_with(refusal), "{tool}: {answer}");
    }
    assert_nothing_happened(&team, &cloudflare).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_helper_finds_repositories_but_reaches_no_cloudflare_and_proposes_nothing() {
    let (team, cloudflare, _github) = start().await;
    for (tool, arguments, expected) in [
        ("find_connected_repository", json!({ "query": "widgets" }), "acme/widgets"),
        (QUERY, json!({ "resource": "zones" }), NOT_PRIVATE),
        ("link_github_account", json!({}), "private_chat_required"),
        (PROPOSE, purge(), "not found"),
        ("propose_github_issue", json!({ "repositoryId": REPO_ID, "title": "A", "body": "" }), "not found"),
    ] {
        let answer = team.ann.call("helper", json!({ "task": format!("call {tool} {arguments}") })).await;
        assert!(answer.to_string().contains(expected), "{tool}: {answer}");
    }
    assert_nothing_happened(&team, &cloudflare).await;
}
