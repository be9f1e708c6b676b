use std::collections::HashMap;

use serde_json::{Value, json};

use super::{GithubStandIn, REPO, REPO_ID, connected, offered, redirect, settings};
use crate::caller::{Caller, PASSWORD};
use crate::team::Team;

/// Does what a browser does with the page that posts the manifest. Gives the manifest, and GitHub's code and state.
async fn post_manifest(operator: &Caller, path: &str, github: &GithubStandIn, request: Value) -> (Value, Value) {
    let url = operator.post(&format!("{path}/manifest"), request).await.ok()["url"].take();
    let page = operator.get(url.as_str().unwrap()).await.ok();
    assert_eq!(operator.get(url.as_str().unwrap()).await.status, 404);
    let attribute = |name: &str| {
        let text = page.as_str().unwrap().split(&format!("{name}=\"")).nth(1).unwrap().split('"').next().unwrap();
        text.replace("&quot;", "\"").replace("&#123;", "{").replace("&lt;", "<").replace("&amp;", "&")
    };
    let form =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("manifest", &attribute("value")).finish();
    assert!(attribute("action").starts_with(&github.web_url));
    let back = redirect(github.client.post(attribute("action")).body(form)).await;
    assert_eq!(back.path(), "/admin/plugins/github");
    (
        serde_json::from_str(&attribute("value")).unwrap(),
        json!(back.query_pairs().into_owned().collect::<HashMap<_, _>>()),
    )
}

fn entry(github: &GithubStandIn, changes: Value) -> Value {
    let mut entry = github.about["app"].clone();
    entry["revision"] = 0.into();
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manifest_flow_ends_in_a_working_connection_to_an_enterprise_server() {
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    let tenant = team.tenant("R&D \"<{nonce}>\" and a name that is far too long").await;
    let (operator, path) = (&team.operator, format!("{}/plugins/github", tenant.base));
    let request = json!({ "webUrl": github.web_url, "organization": "acme" });

    let (manifest, code) = post_manifest(operator, &path, &github, request).await;
    assert_eq!(manifest["name"], "Pier R&D \"<{nonce}>\" and a name th");
    assert_eq!((&manifest["public"], manifest.get("hook_attributes")), (&json!(false), None));
    assert_eq!(github.requests("web/new-app").await[0]["path"], "/organizations/acme/settings/apps/new");
    let other_login = team.stranger.post("/api/admin/login", json!({ "name": "first", "password": PASSWORD })).await;
    let elsewhere = team.stranger.logged_in(other_login).post(&format!("{path}/app"), code.clone()).await;
    assert_eq!(elsewhere.refusal(), (400, "oauth_state_invalid"));
    operator.post(&format!("{path}/app"), code.clone()).await.ok();
    assert_eq!(operator.post(&format!("{path}/app"), code).await.refusal(), (400, "oauth_state_invalid"));

    let view = operator.get(&path).await.ok();
    assert_eq!(view["app"]["apiUrl"], format!("{}/api/v3", github.web_url));
    assert_eq!((&view["hasClientSecret"], &view["hasWebhookSecret"]), (&json!(true), &json!(false)));
    assert_eq!(operator.get(&format!("{path}/installations")).await.ok(), json!([]));
    redirect(github.client.get(view["app"]["installUrl"].as_str().unwrap())).await;
    let installed = json!([{ "id": 1, "account": "acme", "suspended": false, "missingPermissions": [] }]);
    assert_eq!(operator.get(&format!("{path}/installations")).await.ok(), installed);
    operator.put(&path, json!({ "revision": 1, "installation": 1, "repositories": [REPO_ID] })).await.ok();

    let action =
        tenant.ann.propose("propose_github_issue", json!({ "repositoryId": REPO_ID, "title": "A", "body": "" })).await;
    assert_eq!(tenant.ann.approve(&action).await.ok()["result"]["number"], 1);
    team.ann.say("hello").await;
    assert_eq!(offered(&team), [""; 0], "the default workspace has no share in it");
    assert_eq!(operator.get(&settings(&team)).await.ok()["app"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deployment_with_a_public_url_gets_a_webhook() {
    // As a proxy in front of Pier would name it. Nothing connects to it.
    const PUBLIC: &str = "https://pier.example";
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    let (operator, path) = (team.operator.with("host", "pier.example").with("origin", PUBLIC), settings(&team));

    let (manifest, code) = post_manifest(&operator, &path, &github, json!({ "webUrl": github.web_url })).await;
    operator.post(&format!("{path}/app"), code).await.ok();

    assert_eq!(manifest["hook_attributes"]["url"], format!("{PUBLIC}/github/webhook/{}", team.id));
    assert_eq!(manifest["callback_urls"], json!([format!("{PUBLIC}/github/link/{}", team.id)]));
    assert_eq!(manifest["default_events"], json!(["pull_request", "issue_comment", "pull_request_review_comment"]));
    assert_eq!(operator.get(&path).await.ok()["hasWebhookSecret"], true);
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_are_checked_before_they_are_saved_and_never_shown() {
    let (team, github, other) = tokio::join!(Team::start(), GithubStandIn::start(), GithubStandIn::start());
    let (operator, path) = (&team.operator, format!("{}/app", settings(&team)));
    let with_password = github.api_url.replace("://", "://user:password@");
    for (changes, refusal, cause) in [
        (json!({ "privateKey": "not a key" }), (409, "github_app_rejected"), "PEM"),
        (json!({ "privateKey": other.about["app"]["privateKey"] }), (409, "github_app_rejected"), "401"),
        (json!({ "privateKey": " " }), (400, "input_invalid"), "privateKey"),
        (json!({ "clientId": "Iv1.another" }), (409, "github_app_rejected"), "iss"),
        (json!({ "webUrl": "http://github.example" }), (400, "input_invalid"), "webUrl"),
        (json!({ "webUrl": format!("{}/acme", github.web_url) }), (400, "input_invalid"), "path"),
        (json!({ "apiUrl": with_password }), (400, "input_invalid"), "apiUrl"),
        (json!({ "revision": 3 }), (409, "version_conflict"), "changed"),
    ] {
        let reply = operator.put(&path, entry(&github, changes)).await;
        assert!(reply.refusal() == refusal && reply.message().contains(cause), "{reply:?}");
    }
    assert_eq!(operator.get(&settings(&team)).await.ok()["revision"], 0);

    github.connect(&team).await;
    let without_secrets = json!({ "revision": 2, "privateKey": "", "clientSecret": null, "webhookSecret": "" });
    let mut moved = entry(&other, without_secrets.clone());
    moved["clientId"] = github.about["app"]["clientId"].clone();
    assert_eq!(operator.put(&path, moved).await.message(), "privateKey is missing");
    operator.put(&path, entry(&github, without_secrets)).await.ok();

    let view = operator.get(&settings(&team)).await.ok();
    assert_eq!((&view["hasWebhookSecret"], &view["repositories"][0]["fullName"]), (&json!(true), &json!(REPO)));
    let audit = operator.get(&format!("{}/audit", team.base)).await.ok();
    let stored = std::fs::read_dir(team.home.path(".local/state/pier")).unwrap();
    let stored: Vec<u8> = stored.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect();
    let visible = format!("{view}{audit}{}{}", team.log(), String::from_utf8_lossy(&stored));
    assert!(visible.matches(REPO).count() > 1, "the database was not read");
    for name in ["privateKey", "clientSecret", "webhookSecret"] {
        let secret = github.about["app"][name].as_str().unwrap().lines().find(|line| !line.starts_with('-'));
        assert!(!visible.contains(secret.unwrap()), "{name}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_what_the_installation_includes_can_be_chosen_and_it_can_always_be_taken_away() {
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    github.call("addRepository", json!({ "repo": "acme/second", "files": null })).await;
    github.call("addRepository", json!({ "repo": "acme/withheld", "files": null, "granted": false })).await;
    github.connect(&team).await;
    let path = settings(&team);
    for (installation, repositories, refusal) in [
        (json!(1), vec![101, 103], (409, "github_access_denied")),
        (json!(2), vec![101], (409, "github_installation_unavailable")),
        (json!(1), vec![], (400, "input_invalid")),
        (json!(null), vec![101], (400, "input_invalid")),
        (json!(1), (1..=501).collect(), (400, "input_invalid")),
    ] {
        let choice = json!({ "revision": 2, "installation": installation, "repositories": repositories });
        assert_eq!(team.operator.put(&path, choice).await.refusal(), refusal);
    }
    github
        .call(
            "setInstallation",
            json!({ "permissions": { "metadata": "read", "contents": "read", "issues": "write" } }),
        )
        .await;
    let installations = team.operator.get(&format!("{path}/installations")).await.ok();
    assert_eq!(installations[0]["missingPermissions"], json!(["contents", "pull_requests"]));

    github.call("setInstallation", json!({ "removed": true })).await;
    github.choose(&team, &[REPO_ID]).await;
    let widgets = json!({ "id": REPO_ID, "fullName": REPO, "defaultBranch": "main", "private": true });
    assert_eq!(team.operator.get(&path).await.ok()["repositories"], json!([widgets]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tools_come_and_go_with_the_connection() {
    let (team, github) = connected().await;
    team.bob.say("hello").await;
    assert_eq!(offered(&team), ["find_connected_repository", "link_github_account", "propose_github_issue"]);
    assert!(team.home.model.requests()[0].body.to_string().contains("101 for acme/widgets"));

    let path = settings(&team);
    assert_eq!(team.operator.delete(&format!("{path}/app?revision=1")).await.refusal(), (409, "version_conflict"));
    team.operator.delete(&format!("{path}/app?revision=2")).await.ok();

    team.bob.say("hello").await;
    assert_eq!(offered(&team), [""; 0]);
    let view = team.operator.get(&path).await.ok();
    assert_eq!((&view["app"], &view["hasClientSecret"]), (&Value::Null, &json!(false)));
    assert_eq!(team.operator.get(&format!("{path}/installations")).await.refusal(), (409, "github_not_connected"));

    team.operator
        .put(&format!("{path}/app"), entry(&github, json!({ "revision": 3, "clientSecret": null })))
        .await
        .ok();
    github.choose(&team, &[REPO_ID]).await;
    team.bob.say("hello").await;
    assert_eq!(offered(&team), ["find_connected_repository", "propose_github_issue"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repository_is_found_among_more_than_a_page_of_them() {
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    for number in 0..110 {
        github.call("addRepository", json!({ "repo": format!("acme/a-widgets-{number}"), "files": null })).await;
    }
    github.connect(&team).await;
    github.call("addRepository", json!({ "repo": "acme/unchosen", "files": null })).await;
    let find = async |query: &str| {
        let found = team.bob.call("find_connected_repository", json!({ "query": query })).await;
        let repositories = found["repositories"].as_array().unwrap();
        (
            found["total"].as_u64().unwrap(),
            repositories.len(),
            repositories.first().map(|it| it["id"].as_u64().unwrap()),
        )
    };

    assert_eq!(find("Widgets").await, (111, 20, Some(REPO_ID)));
    assert_eq!(find("109 acme").await, (1, 1, Some(211)));
    assert_eq!(find(&format!("{}/ACME/widgets.git", github.web_url)).await, (1, 1, Some(REPO_ID)));
    assert_eq!(find("unchosen").await, (0, 0, None));
}

#[tokio::test(flavor = "multi_thread")]
async fn five_hundred_repositories_can_be_chosen_and_a_query_has_100_characters() {
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    for number in 1..500 {
        github.call("addRepository", json!({ "repo": format!("acme/r{number}"), "files": null })).await;
    }
    github.connect(&team).await;
    let find = async |query: String| team.bob.call("find_connected_repository", json!({ "query": query })).await;
    assert_eq!(find("acme".into()).await["total"], 500);
    assert_eq!(find("é".repeat(100)).await["total"], 0);
    assert!(find("é".repeat(101)).await.as_str().unwrap().contains("- query: "));
}
