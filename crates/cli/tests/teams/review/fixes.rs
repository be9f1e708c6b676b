use serde_json::json;

use super::bot::Bot;
use super::script::FIXED;

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_fixes_its_own_findings_through_a_failed_check_with_one_commit() {
    let bot = Bot::start().await;
    let head = bot.commit("mean", json!({"AGENTS.md": "PLANTED guidance"})).await;
    bot.ends(&bot.announce("opened").await, "succeeded").await;
    let fix = bot.tag("please address the findings, hastily").await;
    let comment = bot.says(&fix, "I pushed").await;

    assert!(comment.contains(&bot.git(&["rev-parse", "mean"]).await) && comment.contains("grep -q"), "{comment}");
    assert_eq!(
        bot.git(&["log", "-1", "--format=%P %an: %s", "mean"]).await,
        format!("{head} pier-test[bot]: Divide by the count")
    );
    assert_eq!(bot.git(&["diff", "--name-only", &head, "mean"]).await, "cart.py");
    assert_eq!(bot.git(&["show", "mean:cart.py"]).await, FIXED.trim());
    assert_eq!((bot.own_comments().await.len(), bot.all("pulls").await.len()), (1, 1));
    let [_, first, repair] = &bot.prompts()[..] else { panic!("there were not three turns") };
    assert!(first.contains("The guard is gone.") && repair.contains("A check failed"));
    assert!(bot.codex.requests().iter().all(|seen| !seen.body.to_string().contains("PLANTED")));
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_keeps_a_question_across_a_restart_for_its_requester() {
    let bot = Bot::start().await;
    let fix = bot.tag("fix it somehow").await;
    bot.says(
        &fix,
        "waiting for a reply.\n\nReply on a line that starts with `@pier-test`, and I will go on.\n\nMean or median?",
    )
    .await;
    bot.team.restart().await;
    let stranger = bot.comment(json!({"user": "carol", "body": "@pier-test the median"})).await;
    assert_eq!(bot.deliver(&stranger).await["outcome"], "ignored");

    assert_eq!(bot.tag("the mean").await, fix);
    bot.says(&fix, "I pushed").await;
    let prompt = bot.prompts().pop().unwrap();
    assert!(prompt.contains("@pier-test the mean") && !prompt.contains("the median"), "{prompt}");
    assert_eq!(bot.own_comments().await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_puts_a_fix_on_top_of_a_head_that_moved() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let fix = bot.tag("fix it").await;
    bot.until_turn(1).await;
    let moved = bot.commit("mean", json!({"a.py": "a = 1\n"})).await;
    bot.gate.open();

    let task = bot.ends(&fix, "succeeded").await;
    assert_eq!(bot.git(&["rev-parse", "mean^"]).await, moved);
    assert_eq!(bot.git(&["diff", "--name-only", &moved, "mean"]).await, "cart.py");
    assert_eq!(task["steps"].as_array().unwrap().iter().filter(|step| step["phase"] == "check").count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_pushes_no_fix_without_every_right() {
    let bot = Bot::start().await;
    bot.commit("forked", json!({"a.py": "a = 1\n"})).await;
    bot.commit("stacked", json!({"b.py": "b = 1\n"})).await;
    let pulls = [
        (json!({"head": "forked", "user": "carol", "fork": true}), "comes from a fork"),
        (json!({"head": "stacked", "base": "mean"}), "only to pull requests against `main`"),
    ];
    for (pull, reason) in pulls {
        let number = &bot.github.call("openPull", pull).await["number"];
        let fix = bot.deliver(&bot.comment(json!({"number": number, "body": "@pier-test fix it"})).await).await;
        bot.says(&fix, reason).await;
    }
    assert!(bot.prompts().is_empty());

    bot.gate.shut();
    let fix = bot.tag("fix it").await;
    bot.until_turn(1).await;
    bot.github.call("user", json!({"login": "alice", "permission": "read"})).await;
    bot.gate.open();
    bot.ends(&fix, "review_push_access_required").await;

    bot.configure(json!({})).await.ok();
    bot.says(&bot.tag("fix it").await, "fixes are not turned on").await;
    assert!(bot.github.requests("git/push").await.is_empty());
}
