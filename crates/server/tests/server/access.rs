//! Every route of the OpenAPI document, as every kind of caller.

use reqwest::Method;

use crate::harness::Deployment;

const WORKSPACE: &str = "/api/admin/workspaces/{workspace}";

/// Who gets through. The workspace is `operator`'s, and `outsider` owns one of `first`'s.
/// A route that is not listed fails the test.
fn admitted(method: &str, path: &str) -> &'static [&'static str] {
    const MEMBERS: &[&str] = &["member", "admin", "owner", "operator"];
    const EVERYONE: &[&str] = &["stranger", "outsider", "first", "member", "admin", "owner", "operator"];
    if let Some(rest) = path.strip_prefix(WORKSPACE) {
        return match rest.split('/').nth(1) {
            Some("tokens") => MEMBERS,
            Some("members" | "settings" | "audit") => &MEMBERS[1..],
            Some("skills") => &MEMBERS[1..],
            None | Some("model" | "keys" | "plugins") => &["operator"],
            Some("logs") => &["operator"],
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
        // None of them is an owner of the default workspace.
        (_, "/metrics") => &[],
        // A token acts in its own workspace.
        (_, path) if path.starts_with("/api/v1/") => &["outsider", "member", "admin", "owner", "operator"],
        _ => panic!("who may call {method} {path}?"),
    }
}

#[tokio::test]
async fn only_the_right_callers_get_through_each_route() {
    let pier = Deployment::start().await;
    let first = pier.first_operator().await;
    let operator = pier.further_operator(&first, "second").await;
    let (team, other_team) = (operator.workspace("team").await, first.workspace("other").await);
    let mut callers = vec![
        ("stranger", pier.stranger.clone()),
        ("outsider", pier.member(&first, &other_team, "owner").await.0),
        ("first", first),
    ];
    for role in ["member", "admin", "owner"] {
        callers.push((role, pier.member(&operator, &team, role).await.0));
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
    assert!(routes.len() >= 29, "{routes:?}");

    for (method, path) in routes {
        let mut through = Vec::new();
        for (name, caller) in &callers {
            let caller = caller.with("x-pier-workspace", team.rsplit('/').next().unwrap());
            let (verb, target) =
                (Method::from_bytes(method.to_uppercase().as_bytes()).unwrap(), path.replace(WORKSPACE, &team));
            let reply = caller.send(verb, &target.replace(['{', '}'], ""), "").await;
            assert!(reply.status < 500, "{method} {path} as {name}: {reply:?}");
            if ![401, 403].contains(&reply.status) && reply.message() != "there is no such workspace" {
                through.push(*name);
            }
        }
        assert_eq!(through, admitted(method, path), "{method} {path}");
    }
}
