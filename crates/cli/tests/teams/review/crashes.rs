use serde_json::json;

use super::bot::Bot;
use super::script::CHECK;
use crate::codex::Sleeper;
use crate::github::REPO_ID;
use crate::scripted_codex::with_git;
use crate::writes::Trouble;

impl Bot {
    /// Kills Pier at the request that is held, and arranges the next one before Pier is back.
    async fn crash_when_held(&self, next: Option<(&str, Trouble)>) {
        self.github.until_held().await;
        self.team.kill();
        self.github.cut_off().await;
        if let Some((operation, trouble)) = next {
            self.github.trouble(operation, trouble).await;
        }
        self.team.restart().await;
    }

    async fn crash_in(&self, sleeper: &Sleeper) {
        sleeper.started().await;
        self.team.kill();
        sleeper.gone().await;
        self.team.restart().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_posts_one_review_and_one_comment_though_killed_in_each_phase() {
    let bot = Bot::start().await;
    bot.github.trouble("issues/create-comment", Trouble::HoldAfter).await;
    let asking = bot.comment(json!({"body": "@pier-test review it at length"})).await;
    let review = bot.deliver(&asking).await;
    bot.crash_when_held(Some(("git/fetch", Trouble::HoldBefore))).await;
    bot.crash_when_held(Some(("pulls/list-review-comments", Trouble::HoldBefore))).await;
    bot.crash_when_held(Some(("pulls/list-files", Trouble::HoldBefore))).await;
    bot.crash_in(&bot.sleeper).await;
    bot.crash_when_held(Some(("pulls/create-review", Trouble::HoldAfter))).await;
    let turns = bot.prompts().len();
    bot.crash_when_held(Some(("issues/update-comment", Trouble::HoldBefore))).await;
    bot.crash_when_held(None).await;

    bot.says(&review, "I posted [a review]").await;
    assert_eq!(bot.deliver(&asking).await, json!({"outcome": "duplicate"}));
    for operation in ["pulls/create-review", "issues/create-comment"] {
        assert_eq!(bot.github.requests(operation).await.len(), 1, "{operation}");
    }
    assert_eq!(bot.prompts().len(), turns, "a finished review is not written again");
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_never_resends_a_review_that_it_cannot_find() {
    let bot = Bot::start().await;
    bot.github.trouble("pulls/create-review", Trouble::HoldBefore).await;
    let review = bot.announce("opened").await;
    bot.crash_when_held(None).await;
    bot.team.skip_waits().await;

    assert_eq!(bot.github.requests("pulls/list-reviews").await.len(), 1 + 5, "for the discussion, and five looks");
    assert_eq!(bot.ends(&review, "unknown").await["error"]["code"], "coding_outcome_unknown");
    assert_eq!(bot.announce("reopened").await, json!({"outcome": "duplicate"}));
    assert_eq!(bot.github.requests("pulls/create-review").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_pushes_one_commit_though_killed_in_each_phase() {
    let bot = Bot::start().await;
    let (setup, check) = (Sleeper::new(), Sleeper::new());
    let repository = json!({
        "id": REPO_ID, "maintainers": [bot.team.ann.id], "policy": "direct",
        "setup": [setup.once()], "checks": [check.once(), CHECK],
    });
    crate::codex::configure(&bot.team, &bot.codex, repository).await;
    let head = bot.git(&["rev-parse", "mean"]).await;
    bot.github.trouble("git/fetch", Trouble::HoldBefore).await;
    let fix = bot.tag("fix it at length").await;
    bot.crash_when_held(Some(("git/push", Trouble::HoldBefore))).await;
    bot.crash_in(&setup).await;
    bot.crash_in(&bot.sleeper).await;
    bot.crash_in(&check).await;
    bot.crash_when_held(Some(("git/push", Trouble::HoldAfter))).await;
    bot.crash_when_held(None).await;

    bot.says(&fix, "I pushed").await;
    assert_eq!(bot.git(&["rev-parse", "mean^"]).await, head);
    assert_eq!(bot.github.requests("git/push").await.len(), 2, "the first never arrived, and the second is found");
    assert_eq!(bot.own_comments().await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_writes_once_though_killed_inside_ocr_and_inside_an_export() {
    let sleeper = Sleeper::new();
    // It sleeps when its caller or its arguments hold the words in the file `stall`.
    let stalls = r#"echo "$(cat /proc/$PPID/comm): $*" | grep -qFf "${0%/*}/stall" 2>/dev/null"#;
    let tools = with_git(&format!("if {stalls}; then {}; fi", sleeper.command()));
    let bot = Bot::with(&[("PIER_RUNNER_PATHS", tools.path().to_str().unwrap())]).await;
    let (head, stall) = (bot.git(&["rev-parse", "mean"]).await, tools.path().join("bin/stall"));

    for (words, request, phase, result) in
        [("ocr: ", "review", "setup", "I posted [a review]"), ("--patch --binary", "fix it", "export", "I pushed")]
    {
        std::fs::write(&stall, words).unwrap();
        let outcome = bot.tag(request).await;
        sleeper.started().await;
        std::fs::remove_file(&stall).unwrap();
        bot.crash_in(&sleeper).await;
        bot.says(&outcome, result).await;
        let steps = bot.task(&outcome).await["steps"].take();
        let cut_off = steps.as_array().unwrap().iter().filter(|step| step["outcome"] == "interrupted");
        assert_eq!(cut_off.map(|step| &step["phase"]).collect::<Vec<_>>(), [phase]);
    }
    assert_eq!(bot.git(&["rev-parse", "mean^"]).await, head);
    for (operation, count) in [("pulls/create-review", 1), ("git/push", 1), ("issues/create-comment", 2)] {
        assert_eq!(bot.github.requests(operation).await.len(), count, "{operation}");
    }
}
