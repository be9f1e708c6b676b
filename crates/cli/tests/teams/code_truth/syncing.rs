use pier_testkit::eventually;
use serde_json::{Value, json};

use super::{Admin, DOWNLOAD, assert_starts, indexes, search, start};
use crate::github::{GithubStandIn, REPO};
use crate::writes::Trouble;

async fn push(github: &GithubStandIn) -> Value {
    github.call("commit", json!({ "files": { "src/port.ts": "export function dock() {}\n" } })).await["sha"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_push_is_seen_after_an_operator_s_sync_and_a_failed_one_keeps_the_last_index() {
    let (team, github, first) = start().await;
    let admin = Admin::of(&team, &team.base);
    assert_eq!(admin.sync().await["index"]["commit"], first);
    admin.sync().await;
    assert_eq!(github.requests(DOWNLOAD).await.len(), 1);
    let second = push(&github).await;
    assert_eq!(search(&team.bob, REPO, "sail").await["target"]["commit"], first);

    github.trouble(DOWNLOAD, Trouble::ServerError).await;
    let failed = admin.sync().await;

    assert_eq!((&failed["index"]["commit"], &failed["error"]["code"]), (&first, &json!("github_unavailable")));
    assert_eq!(search(&team.bob, REPO, "sail").await["target"]["commit"], first);
    let synced = admin.sync().await;
    assert_eq!((&synced["index"]["commit"], &synced["error"]), (&second, &Value::Null));
    assert_eq!(search(&team.bob, REPO, "dock").await["result"][0]["file"], "src/port.ts");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sync_shows_its_progress_and_is_finished_after_a_kill() {
    let (team, github, commit) = start().await;
    let admin = Admin::of(&team, &team.base);
    github.trouble(DOWNLOAD, Trouble::HoldBefore).await;
    admin.status(json!({ "sync": true })).await;
    github.until_held().await;
    let is_downloading = |status: &Value| status["progress"]["phase"] == "downloading";
    eventually("progress", async || Some(admin.status(json!({})).await).filter(is_downloading)).await;

    team.kill();
    github.cut_off().await;
    team.restart().await;

    assert_eq!(admin.settled().await["index"]["commit"], commit);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_use_after_a_restart_follows_a_new_default_branch() {
    let (team, github, _) = start().await;
    let admin = Admin::of(&team, &team.base);
    admin.sync().await;
    let commit =
        github.call("commit", json!({ "branch": "next/1", "files": { "a.go": "package a\n" } })).await["sha"].take();
    github.call("setRepository", json!({ "defaultBranch": "next/1" })).await;
    team.restart().await;

    search(&team.bob, REPO, "sail").await;

    let index = admin.settled().await["index"].take();
    assert_eq!((&index["branch"], &index["commit"]), (&json!("next/1"), &commit));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_index_is_out_of_reach_once_the_right_to_read_it_has_gone() {
    let (team, github, commit) = start().await;
    let admin = Admin::of(&team, &team.base);
    admin.sync().await;

    github.call("setInstallation", json!({ "suspended": true })).await;
    let refused = admin.sync().await;
    assert_eq!(
        (&refused["index"], &refused["error"]["code"]),
        (&Value::Null, &json!("github_installation_unavailable"))
    );
    assert_starts(&search(&team.bob, REPO, "sail").await, "code_truth_unavailable");

    github.call("setInstallation", json!({ "suspended": false })).await;
    assert_eq!(admin.sync().await["index"]["commit"], commit);

    github.call("setInstallation", json!({ "permissions": { "metadata": "read" } })).await;
    assert_eq!(admin.sync().await["error"]["code"], "github_app_permissions_missing");
    assert_starts(&search(&team.bob, REPO, "sail").await, "code_truth_unavailable");

    github.call("setInstallation", json!({ "permissions": { "metadata": "read", "contents": "read" } })).await;
    assert_eq!(admin.sync().await["index"]["commit"], commit);
    github.choose(&team, &[]).await;
    assert_starts(&search(&team.bob, REPO, "sail").await, "code_truth_unavailable");

    admin.save(json!({})).await.ok();
    assert_eq!(indexes(&team, &team.id), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn code_that_nobody_may_read_any_more_leaves_the_disk_without_a_sync() {
    let (team, github, _) = start().await;
    Admin::of(&team, &team.base).sync().await;
    // As on a worker with a data folder of its own, after a workspace was deleted elsewhere.
    let gone = "00000000-0000-4000-8000-000000000002";
    team.home.write(&format!(".local/state/pier/workspaces/{gone}/cache/code-truth/key/index/current"), "code");
    let tidy = async || team.operator.delete(&team.operator.workspace("brief").await).await.ok();

    tidy().await;
    assert_eq!((indexes(&team, &team.id), indexes(&team, gone)), (1, 0));
    github.choose(&team, &[]).await;
    tidy().await;
    assert_eq!(indexes(&team, &team.id), 0);
}
