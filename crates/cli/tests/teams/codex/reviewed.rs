use serde_json::json;

use super::desk::{Desk, PROPOSE, proposal, question, steps};
use super::{PROVIDER_KEY, done};
use crate::scripted_codex::write;

const CHECK: &str = "cat greeting.txt && grep -qx hello greeting.txt";

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_from_a_chat_through_a_repair_to_a_draft_pull_request() {
    let desk = Desk::new(json!({ "setup": ["echo installing"] }), |prompt| match prompt.contains("A check failed") {
        false => vec![write("greeting.txt", "helo\n"), done("Add a greeting", &[CHECK])],
        true => vec![write("greeting.txt", "hello\n"), done("Add a greeting", &["true"])],
    })
    .await;
    let (team, ann) = (&desk.team, &desk.team.ann);
    let card = team.propose_in_chat(ann, PROPOSE, proposal());
    assert_eq!(desk.writes().await, [0, 0, 0]);
    team.telegram.tap(ann.telegram, &card, "Approve");
    team.hear(ann.telegram, "Opened draft");

    let id = desk.get("").await["items"][0]["id"].as_str().unwrap().to_owned();
    let task = desk.rested(&id, "succeeded").await;
    let turn = ["implement done", "export done"];
    let expected =
        [&["prepare done", "setup done"][..], &turn, &["check failed"], &turn, &["check done", "publish done"]];
    assert_eq!(steps(&task), expected.concat());
    assert_eq!(desk.writes().await, [1, 1, 1]);

    let (issue, pull, branch) = (&desk.all("issues").await[0], &desk.all("pulls").await[0], format!("pier/{id}"));
    assert_eq!(issue["title"], "Add a greeting");
    assert_eq!(issue["body"], format!("Put hello in greeting.txt.\n\n<!-- pier:{id} -->"));
    assert_eq!(
        [&pull["draft"], &pull["head"]["ref"], &pull["base"]["ref"]],
        [&json!(true), &json!(branch), &json!("main")]
    );
    let body = pull["body"].as_str().unwrap();
    assert!(body.starts_with(&format!("Closes #{}.", issue["number"])), "{body}");
    assert!(body.contains(CHECK), "the repair cannot change the checks: {body}");
    assert_eq!(desk.git(&["diff", "--name-status", "main", &branch]).await, "A\tgreeting.txt");
    assert_eq!(desk.git(&["show", &format!("{branch}:greeting.txt")]).await, "hello");
    assert!(desk.prompts()[1].contains("helo"), "the repair reads what the check printed");

    let diff = desk.get(&format!("/{id}/diff")).await;
    assert_eq!(diff[0]["commit"], desk.git(&["rev-parse", &branch]).await);
    assert!(diff[0]["text"].as_str().unwrap().ends_with("+hello\n"));
    assert!(desk.get(&format!("/{id}/logs/setup")).await["text"].as_str().unwrap().contains("installing"));

    let requests = desk.codex.requests();
    assert!(requests.iter().all(|seen| seen.headers["authorization"] == format!("Bearer {PROVIDER_KEY}")));
    let usage = ann.api.get("/api/v1/usage").await.ok();
    let charged = usage["byModel"].as_array().unwrap().iter().find(|row| row["name"] == "coder/scripted").unwrap();
    assert_eq!((&charged["settledCalls"], &charged["accountedUsd"]), (&json!(requests.len()), &task["costUsd"]));
    assert!(task["costUsd"].as_f64().unwrap() > 0.0);

    let status = ann.call("coding_task_status", json!({ "taskId": id })).await;
    let [issue, pr] = [issue, pull].map(|it| json!({ "number": it["number"], "url": it["html_url"] }));
    let expected = json!({ "taskId": id, "state": "succeeded", "cancelRequested": false, "issue": issue, "pr": pr, "error": null });
    assert_eq!(status, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_the_operators_checks_bind_and_repairs_are_capped() {
    let rules = json!({ "checks": ["echo never good enough; false"] });
    let desk = Desk::new(rules, |_| vec![write("a.txt", "a\n"), done("Try", &["true"])]).await;
    desk.set(|settings| settings["repairRounds"] = json!(1)).await;
    let task = desk.rested(&desk.approved().await, "failed").await;

    assert_eq!(task["error"]["code"], "coding_checks_failed");
    assert_eq!(steps(&task).iter().filter(|step| *step == "check failed").count(), 2);
    assert_eq!(desk.writes().await, [1, 0, 0]);
    let notices = desk.team.ann.notices().await;
    assert!(notices.len() == 1 && notices[0].contains("never good enough"), "{notices:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_work_that_cannot_be_published_fails_with_its_cause() {
    let desk = Desk::new(json!({}), |prompt| match () {
        () if prompt.contains("coding_patch_empty") => vec![done("Nothing", &["true"])],
        () if prompt.contains("coding_input_required") => vec![question("Which language?")],
        () if prompt.contains("coding_auth_required") => vec![pier_testkit::Answer::error(401, "Incorrect API key")],
        () => vec![crate::scripted_codex::shell("mkdir .github && echo x > .github/ci.yml"), done("CI", &["true"])],
    })
    .await;
    for code in ["coding_patch_empty", "coding_input_required", "coding_auth_required", "coding_path_protected"] {
        let mut arguments = proposal();
        arguments["body"] = code.into();
        let action = desk.team.ann.propose(PROPOSE, arguments).await;
        desk.team.ann.approve(&action).await.ok();
        assert_eq!(desk.rested(action["id"].as_str().unwrap(), "failed").await["error"]["code"], code);
    }
    assert_eq!(desk.writes().await, [4, 0, 0]);
}
