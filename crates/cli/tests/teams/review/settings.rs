use serde_json::json;

use super::bot::Bot;
use crate::github::REPO_ID;
use crate::home::{PIER, finish};
use crate::scripted_codex::programs;

#[tokio::test(flavor = "multi_thread")]
async fn review_settings_must_fit_codexs() {
    let bot = Bot::start().await;
    let repository = json!({"id": REPO_ID, "maintainers": [bot.team.ann.id], "policy": "reviewed"});
    let refused =
        [json!({"id": 7}), json!({"reviewer": bot.team.bob.id}), json!({"allowFixes": true, "acceptRequests": false})];
    for changes in refused {
        assert_eq!(bot.configure(changes.clone()).await.status, 400, "{changes}");
    }
    crate::codex::configure(&bot.team, &bot.codex, repository).await;
    bot.says(&bot.tag("fix it").await, "fixes are not turned on").await;
    assert_eq!(bot.configure(json!({"allowFixes": true})).await.status, 400);

    let saved = json!({"id": REPO_ID, "reviewer": bot.team.ann.id, "autoReview": true, "reviewStrangers": false, "acceptRequests": true, "allowFixes": false});
    assert_eq!(bot.configure(json!({})).await.ok()["value"]["repositories"], json!([saved]));
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_cancels_unfinished_work_when_its_settings_are_saved() {
    let bot = Bot::start().await;
    let waiting = bot.tag("fix it somehow").await;
    bot.ends(&waiting, "waiting").await;
    bot.gate.shut();
    let running = bot.announce("opened").await;
    bot.until_turn(2).await;

    bot.configure(json!({"allowFixes": true})).await.ok();
    bot.ends(&running, "review_configuration_changed").await;
    bot.says(&waiting, "cancelled.\n\nReason: Review Bot's settings").await;
    assert!(bot.all("reviews").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn review_settings_let_one_of_an_operators_workspaces_claim_a_repository() {
    let bot = Bot::start().await;
    let operator = &bot.team.operator;
    let other = operator.workspace("other").await;
    let (_, member) = operator.member(&other, "cy", "admin").await;
    bot.github.connect_at(operator, &other).await;
    let document = |repository| json!({"revision": 0, "value": {"enabled": true, "repositories": [repository]}});
    let codex = document(json!({"id": REPO_ID, "maintainers": [member]}));
    operator.put(&format!("{other}/plugins/codex"), codex).await.ok();

    let (route, claim) = (format!("{other}/plugins/review"), document(json!({"id": REPO_ID, "reviewer": member})));
    assert_eq!(operator.put(&route, claim.clone()).await.refusal(), (409, "review_repository_claimed"));
    operator.put(&bot.route(""), json!({"revision": 1, "value": {"enabled": false}})).await.ok();
    operator.put(&route, claim).await.ok();
    assert_eq!(bot.announce("opened").await["reason"], "Review Bot is off");
}

#[tokio::test(flavor = "multi_thread")]
async fn doctor_tries_the_programs_that_the_workspaces_need() {
    let bot = Bot::start().await;
    let doctor = |missing: &[&str]| {
        let mut command = bot.team.home.command(PIER);
        let report = finish(command.arg("doctor").envs(programs()).envs(missing.iter().map(|name| (name, "/nowhere"))));
        report.stdout.lines().find(|line| line.get(6..12) == Some("runner")).unwrap_or_default().to_owned()
    };
    let found = doctor(&[]);
    assert!(found.starts_with("ok") && found.contains("codex-cli") && found.contains("1.12.4"), "{found}");
    let found = doctor(&["PIER_OCR_BIN"]);
    assert!(found.starts_with("FAIL") && found.contains("@alibaba-group/open-code-review"), "{found}");

    let off = json!({"revision": 1, "value": {"enabled": false}});
    bot.team.operator.put(&bot.route(""), off.clone()).await.ok();
    assert!(doctor(&["PIER_OCR_BIN"]).starts_with("ok") && doctor(&["PIER_CODEX_BIN"]).starts_with("FAIL"));
    bot.team.operator.put(&format!("{}/plugins/codex", bot.team.base), off).await.ok();
    assert_eq!(doctor(&["PIER_CODEX_BIN"]), "");
    assert!(!bot.team.data("cache/jobs").exists());
}
