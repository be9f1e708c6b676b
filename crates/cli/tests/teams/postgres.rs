//! GitHub, Code Truth and Cloudflare on PostgreSQL, with a second worker.

use pier_testkit::{Postgres, ScriptedModel};
use serde_json::{Value, json};

use crate::cloudflare::oauth;
use crate::cloudflare::stand_in::{PROPOSE, create};
use crate::code_truth::{Admin, search};
use crate::github::{GithubStandIn, REPO, REPO_ID};
use crate::team::{Process, Team, obedient};

async fn start(database: &Postgres) -> (Team, Process) {
    let team = Team::with(ScriptedModel::start(obedient), &[("PIER_DATABASE_URL", &database.url())]).await;
    let worker = team.worker();
    (team, worker)
}

async fn approve_twice_at_once(team: &Team, tool: &str, arguments: Value) {
    let action = team.ann.propose(tool, arguments).await;
    let mut replies: [_; 2] = tokio::join!(team.ann.approve(&action), team.ann.approve(&action)).into();
    replies.sort_by_key(|reply| reply.status);
    assert_eq!((&replies[0].body["state"], replies[1].refusal()), (&json!("succeeded"), (409, "approval_consumed")));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_issue_is_posted_once_and_an_index_is_built_and_lost_with_its_right() {
    let database = Postgres::start().unwrap();
    let ((team, _worker), github) = tokio::join!(start(&database), GithubStandIn::start());
    github.connect(&team).await;
    github.link(&team, &team.bob.id, "bobby").await;
    let issue = json!({ "repositoryId": REPO_ID, "title": "A 🦀", "body": "It's \\u0000" });
    approve_twice_at_once(&team, "propose_github_issue", issue).await;
    assert_eq!(github.requests("issues/create").await.len(), 1);

    let admin = Admin::of(&team, &team.base);
    admin.enable(&github, &[REPO]).await;
    let commit = admin.sync().await["index"]["commit"].take();
    let found = search(&team.bob, REPO, "Widgets").await;
    assert_eq!((&found["target"]["commit"], &found["result"][0]["file"]), (&commit, &json!("README.md")));
    github.call("setInstallation", json!({ "removed": true })).await;
    assert_eq!(admin.sync().await["index"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn cloudflare_is_connected_renewed_once_changed_once_and_disconnected() {
    let database = Postgres::start().unwrap();
    let (team, _worker) = start(&database).await;
    let cloudflare = oauth::connected(&team, oauth::SHORT).await;
    tokio::join!(oauth::assert_reads(&team.ann), oauth::assert_reads(&team.bob));
    approve_twice_at_once(&team, PROPOSE, create()).await;
    assert_eq!((oauth::renewals(&cloudflare).await, cloudflare.effects().await.len()), (1, 1));
    assert!(cloudflare.disconnect(&team).await);
}
