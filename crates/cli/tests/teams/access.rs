//! Every route of the OpenAPI document, as every kind of caller.

use reqwest::Method;
use serde_json::json;

use crate::caller::PASSWORD;
use crate::team::Team;

const WORKSPACE: &str = "/api/admin/workspaces/{workspace}";

/// Who gets through. The workspace is `operator`'s, and `outsider` owns one of `first`'s.
/// The run and the thread are `author`'s.
/// A route that is not listed fails the test.
fn admitted(method: &str, path: &str) -> &'static [&'static str] {
    const MEMBERS: &[&str] = &["member", "author", "admin", "owner", "operator"];
    const EVERYONE: &[&str] = &["stranger", "outsider", "first", "member", "author", "admin", "owner", "operator"];
    if let Some(rest) = path.strip_prefix(WORKSPACE) {
        return match rest.split('/').nth(1) {
            Some("tokens") => MEMBERS,
            Some("members" | "settings" | "audit" | "skills" | "skill-tools") => &MEMBERS[2..],
            None | Some("model" | "keys" | "plugins" | "builtins" | "secrets" | "logs" | "telegram") => &["operator"],
            _ => panic!("who may call {method} {path}?"),
        };
    }
    match (method, path) {
        (_, "/api/admin/setup") | ("post", "/api/admin/login") => EVERYONE,
        (_, "/api/admin/operators") | ("put", "/api/admin/deployment") => &["first"],
        (_, "/api/admin/login" | "/api/admin/password" | "/api/admin/deployment" | "/api/admin/workspaces") => {
            &["first", "operator"]
        }
        (_, "/healthz" | "/readyz") => EVERYONE,
        (_, "/github/link/{workspace}") => EVERYONE,
        (_, "/api/admin/cloudflare/callback") => &["first", "operator"],
        // None of them has the webhook's secret.
        (_, "/github/webhook/{workspace}") => &[],
        // None of them is an owner of the default workspace.
        (_, "/metrics") => &[],
        (_, "/api/v1/runs/{id}/steer" | "/api/v1/runs/{id}/questions/{question}") => &["author"],
        (_, path) if path.starts_with("/api/v1/runs/") || path.starts_with("/api/v1/threads/") => &MEMBERS[1..],
        // A token acts in its own workspace. Who may see an action is tested with the actions.
        (_, path) if path.starts_with("/api/v1/") => &["outsider", "member", "author", "admin", "owner", "operator"],
        _ => panic!("who may call {method} {path}?"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_right_callers_get_through_each_route() {
    let pier = Team::start().await;
    let first = pier.operator.clone();
    let account = json!({ "name": "second", "password": PASSWORD });
    first.post("/api/admin/operators", account.clone()).await.ok();
    let operator = pier.stranger.logged_in(pier.stranger.post("/api/admin/login", account).await);
    let (team, other_team) = (operator.workspace("team").await, first.workspace("other").await);
    let mut callers = vec![
        ("stranger", pier.stranger.clone()),
        ("outsider", first.member(&other_team, "outsider", "owner").await.0),
        ("first", first),
    ];
    let (member, author) =
        (operator.member(&team, "member", "member").await.0, operator.member(&team, "author", "member").await.0);
    let run = format!("/runs/{}", author.post("/api/v1/runs", json!({ "prompt": "hi", "thread": "name" })).await.id());
    // Its events would otherwise never end.
    author.post(&format!("/api/v1{run}/cancel"), json!({})).await.ok();
    callers.extend([("member", member), ("author", author)]);
    for role in ["admin", "owner"] {
        callers.push((role, operator.member(&team, role, role).await.0));
    }
    callers.push(("operator", operator));

    let document = pier.stranger.get("/api/openapi.json").await.ok();
    let paths = document["paths"].as_object().unwrap();
    let mut routes: Vec<_> = paths
        .iter()
        .flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| (method, path)))
        .collect();
    // These two take away what the others need.
    routes.sort_by_key(|(method, path)| {
        [WORKSPACE, "/api/admin/login"].iter().position(|last| *method == "delete" && path == last)
    });
    assert!(routes.len() >= 50, "{routes:?}");

    for (method, path) in routes {
        let mut through = Vec::new();
        for (name, caller) in &callers {
            let caller = caller.with("x-pier-workspace", team.rsplit('/').next().unwrap());
            let (verb, target) = (
                Method::from_bytes(method.to_uppercase().as_bytes()).unwrap(),
                path.replace(WORKSPACE, &team).replace("/runs/{id}", &run),
            );
            let body = match path.rsplit('/').next() {
                Some("steer") => r#"{"prompt": "more"}"#,
                Some("{question}") => r#"{"answer": null}"#,
                _ => "",
            };
            let reply = caller.send(verb, &target.replace(['{', '}'], ""), body).await;
            let is_hidden =
                ["workspace", "run", "thread"].map(Some).contains(&reply.message().strip_prefix("there is no such "));
            assert!(reply.status < 500, "{method} {path} as {name}: {reply:?}");
            if ![401, 403].contains(&reply.status) && !is_hidden {
                through.push(*name);
            }
        }
        assert_eq!(through, admitted(method, path), "{method} {path}");
    }
}
