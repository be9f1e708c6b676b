use std::sync::Arc;

use pier_service::Service;
use serde_json::{Value, json};

use crate::harness::{Deployment, PASSWORD, config};

#[tokio::test]
async fn of_two_saves_from_one_revision_the_second_conflicts_and_leaves_no_audit() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let team = operator.workspace("team").await;
    let settings = format!("{team}/settings");

    let save = |usd: f64| operator.put(&settings, json!({ "revision": 0, "value": { "monthBudgetUsd": usd } }));
    assert_eq!(save(5.0).await.ok()["revision"], 1);
    assert_eq!(save(9.0).await.refusal(), (409, "version_conflict"));

    assert_eq!(operator.get(&settings).await.ok()["value"]["monthBudgetUsd"], 5.0);
    let audit = operator.get(&format!("{team}/audit")).await.ok();
    let actions: Vec<&Value> = audit.as_array().unwrap().iter().map(|entry| &entry["action"]).collect();
    assert_eq!(actions, ["settings.save", "workspace.create"]);
}

#[tokio::test]
async fn no_key_token_or_password_is_stored_or_shown() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let (team, key) = (operator.workspace("a-findable-name").await, "sk-ant-the-key-of-this-team");
    operator.put(&format!("{team}/keys/anthropic"), json!({ "key": key })).await.ok();
    let (member, _) = pier.member(&operator, &team, "member").await;

    assert_eq!(operator.get(&format!("{team}/keys")).await.ok(), json!(["anthropic"]));
    let mut text = pier.stored_text();
    for part in ["model", "audit", "tokens"] {
        text += &operator.get(&format!("{team}/{part}")).await.ok().to_string();
    }
    let token = member.headers["authorization"].to_str().unwrap().trim_start_matches("Bearer ");
    let login = operator.headers["cookie"].to_str().unwrap().trim_start_matches("pier_login=");
    assert!(text.contains("a-findable-name"));
    for secret in [key, token, login, PASSWORD] {
        assert!(!text.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_process_with_another_secret_key_refuses_to_start() {
    let pier = Deployment::start().await;
    let other = [("PIER_SECRET_KEY", "another key of more than 32 characters")];
    let env = Arc::new(pier.service.config.env.iter().chain(other).collect());

    let refusal = Service::open(config(env)).await.err().unwrap();

    assert!(refusal.message.contains("set up with another key"), "{refusal}");
}

#[tokio::test]
async fn a_token_ends_when_it_is_revoked_or_its_member_is_removed() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let team = operator.workspace("team").await;
    let (member, id) = pier.member(&operator, &team, "member").await;
    let spare = member.post(&format!("{team}/tokens"), json!({ "name": "spare" })).await.ok();
    let holder = pier.bearing(spare["token"].as_str().unwrap());
    assert_eq!(holder.get("/api/v1/me").await.ok()["member"], id);

    member.delete(&format!("{team}/tokens/{}", spare["id"].as_str().unwrap())).await.ok();
    assert_eq!((holder.get("/api/v1/me").await.status, member.get("/api/v1/me").await.status), (401, 200));

    operator.delete(&format!("{team}/members/{id}")).await.ok();
    assert_eq!(member.get("/api/v1/me").await.status, 401);
}

#[tokio::test]
async fn nobody_gives_takes_or_borrows_a_role_above_their_own() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let team = operator.workspace("team").await;
    let (_, owner_id) = pier.member(&operator, &team, "owner").await;
    let (admin, admin_id) = pier.member(&operator, &team, "admin").await;
    let (member, _) = pier.member(&operator, &team, "member").await;
    let tokens = format!("{team}/tokens");

    for reply in [
        admin.put(&format!("{team}/members/{admin_id}"), json!({ "name": "admin", "role": "owner" })).await,
        admin.delete(&format!("{team}/members/{owner_id}")).await,
        admin.post(&tokens, json!({ "name": "borrowed", "memberId": owner_id })).await,
        member.post(&tokens, json!({ "name": "borrowed", "memberId": admin_id })).await,
    ] {
        assert_eq!(reply.refusal(), (403, "access_denied"));
    }
    assert_eq!(member.get(&tokens).await.ok().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn the_last_two_admins_cannot_both_step_down() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let team = operator.workspace("team").await;
    let owner = operator.get(&format!("{team}/members")).await.ok()[0]["id"].as_str().unwrap().to_owned();
    let (_, admin) = pier.member(&operator, &team, "admin").await;
    let step_down =
        async |id: &str| operator.put(&format!("{team}/members/{id}"), json!({ "name": "n", "role": "member" })).await;

    let (one, other) = tokio::join!(step_down(&owner), step_down(&admin));

    assert_eq!((one.status.min(other.status), one.refusal().max(other.refusal())), (200, (409, "last_admin_lockout")));
}

#[tokio::test]
async fn deleting_a_workspace_takes_its_files_and_tokens_and_leaves_the_others() {
    let pier = Deployment::start().await;
    let operator = pier.first_operator().await;
    let mut teams = Vec::new();
    for name in ["gone", "kept"] {
        let team = operator.workspace(name).await;
        let (member, _) = pier.member(&operator, &team, "member").await;
        let workspace = pier.service.workspaces.snapshot(team.rsplit('/').next().unwrap()).await.unwrap();
        std::fs::create_dir_all(&workspace.folder).unwrap();
        std::fs::write(workspace.folder.join("notes"), name).unwrap();
        teams.push((team, member, workspace.data.clone()));
    }

    operator.delete(&teams[0].0).await.ok();

    for ((team, member, data), expected) in teams.iter().zip([(404, 401, false), (200, 200, true)]) {
        let settings = operator.get(&format!("{team}/settings")).await;
        assert_eq!((settings.status, member.get("/api/v1/me").await.status, data.exists()), expected);
    }
}
