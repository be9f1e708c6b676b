use serde_json::json;

use super::desk::{Desk, PROPOSE, proposal};
use super::{PROVIDER_KEY, done, edit};
use crate::scripted_codex::write;

#[tokio::test(flavor = "multi_thread")]
async fn codex_settings_that_cannot_work_are_refused_with_the_cause() {
    let desk = Desk::new(json!({}), |_| Vec::new()).await;
    let path = format!("{}/plugins/codex", desk.team.base);
    let saved = desk.team.operator.get(&path).await.ok();
    let repository = &saved["value"]["repositories"][0];
    for (pointer, value, cause) in [
        ("/repairRounds", json!(11), "repairRounds"),
        ("/timeLimitSeconds", json!(0), "timeLimitSeconds"),
        ("/timeLimitSeconds", json!(14_401), "to 14400"),
        ("/repositories", json!(vec![repository; 13]), "from 0 to 12"),
        ("/repositories/0/setup", json!(["é".repeat(2_001)]), "1 to 2000 characters"),
        ("/model", json!("gpt"), "provider/id"),
        ("/effort", json!("\"\nsandbox"), "effort"),
        ("/repositories", json!([repository, repository]), "twice"),
        ("/repositories/0/id", json!(999), "GitHub connection"),
        ("/repositories/0/maintainers", json!([]), "number of maintainers"),
        ("/repositories/0/maintainers", json!(["nobody"]), "member"),
        ("/repositories/0/baseBranch", json!("--upload-pack=x"), "base branch"),
        ("/repositories/0/checks", json!([" "]), "check command"),
        ("/repositories/0/setup", json!(vec!["true"; 9]), "setup commands"),
    ] {
        let mut document = saved.clone();
        *document["value"].pointer_mut(pointer).unwrap() = value;
        let reply = desk.team.operator.put(&path, document).await;
        assert_eq!(reply.refusal(), (400, "input_invalid"), "{pointer}");
        assert!(reply.message().contains(cause), "{pointer}");
    }
    desk.set(|settings| {
        settings["timeLimitSeconds"] = json!(14_400);
        settings["repositories"][0]["setup"] = json!(vec!["é".repeat(2_000); 8]);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_the_longest_proposal_runs_and_the_end_of_a_long_log_is_kept() {
    let rules = json!({ "setup": ["yes é | head -c 300000; echo end"] });
    let desk = Desk::new(rules, |_| vec![write("a.txt", "a\n"), done("Add a", &["true"])]).await;
    let mut longest = proposal();
    (longest["title"], longest["body"]) = ("🦀".repeat(200).into(), "🦀".repeat(2_500).into());
    for field in ["title", "body"] {
        let mut longer = longest.clone();
        longer[field] = format!("{}!", longest[field].as_str().unwrap()).into();
        let refusal = desk.team.ann.call(PROPOSE, longer).await;
        assert!(refusal.as_str().is_some_and(|it| it.contains(&format!("- {field}: "))), "{refusal}");
    }
    let action = desk.team.ann.propose(PROPOSE, longest).await;
    desk.team.ann.approve(&action).await.ok();
    let id = action["id"].as_str().unwrap();
    desk.rested(id, "succeeded").await;
    let log = desk.get(&format!("/{id}/logs/setup")).await["text"].as_str().unwrap().to_owned();
    assert!((65_533..=65_536).contains(&log.len()) && log.ends_with("é\nend\n[exit 0]\n"), "{}", log.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_tools_follow_the_repositorys_policy() {
    let desk = Desk::new(json!({}), |_| Vec::new()).await;
    let offered = async || {
        desk.team.bob.call("coding_task_status", json!({ "taskId": "none" })).await;
        let tools = desk.team.home.model.requests().pop().unwrap().tools.into_iter().map(|tool| tool.name);
        let mut names: Vec<_> = tools.filter(|name| name.contains("coding") || name.contains("development")).collect();
        names.sort();
        names
    };
    assert_eq!(offered().await, ["cancel_coding_task", "coding_task_status", PROPOSE]);
    desk.set(|settings| settings["repositories"][0]["policy"] = json!("direct")).await;
    let direct =
        ["cancel_development_task", "development_task_status", "send_development_input", "start_development_task"];
    assert_eq!(offered().await, direct);
    desk.set(|settings| settings["enabled"] = json!(false)).await;
    assert_eq!(offered().await, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_makes_no_issue_for_work_that_cannot_start() {
    let desk = Desk::with(&[("PIER_CODEX_BIN", "/nonexistent/codex")], json!({}), |_| Vec::new()).await;
    let status = desk.team.operator.get(&format!("{}/plugins/codex/status", desk.team.base)).await.ok();
    assert_eq!(status["runner"]["ready"], false);
    assert_eq!(status["model"], json!({ "ready": true, "detail": "coder/scripted" }));
    let task = desk.rested(&desk.approved().await, "failed").await;
    assert_eq!(task["error"]["code"], "coding_runner_unavailable");
    assert_eq!(desk.writes().await, [0, 0, 0]);

    let (other, id) = (desk.team.operator.workspace("other").await, task["id"].as_str().unwrap());
    let elsewhere = desk.team.operator.get(&format!("{other}/plugins/codex/tasks/{id}")).await;
    assert_eq!(elsewhere.refusal(), (404, "not_found"));

    desk.set(|settings| settings["model"] = json!(null)).await;
    let refusal = desk.team.ann.call(PROPOSE, proposal()).await;
    assert!(refusal.as_str().unwrap().starts_with("coding_model_unsupported: Codex needs"), "{refusal}");
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_reaches_a_custom_provider_with_its_headers_and_its_address_filled_in() {
    let script = |_: &str| vec![write("a.txt", "a\n"), done("Add a", &["true"])];
    let desk = Desk::with(&[("GATEWAY_PATH", "v1")], json!({}), script).await;
    let mut models = desk.team.home.model.models_json();
    models["providers"]["gateway"] = json!({
        "api": "openai-responses",
        "baseUrl": format!("{}/{{GATEWAY_PATH}}", desk.codex.url()),
        "apiKey": PROVIDER_KEY,
        "headers": { "X-Team": "blue" },
        "models": [{ "id": "scripted" }],
    });
    std::fs::write(desk.team.home.path(".pi/agent/models.json"), models.to_string()).unwrap();
    desk.team.restart().await;
    edit(&desk.team, "plugins/codex", |settings| settings["model"] = json!("gateway/scripted")).await;

    desk.rested(&desk.approved().await, "succeeded").await;
    let seen = desk.codex.requests().pop().unwrap();
    let expected = ["/v1/responses", "blue", &format!("Bearer {PROVIDER_KEY}")];
    assert_eq!([&seen.path, &seen.headers["x-team"], &seen.headers["authorization"]], expected);
}
