//! The stated limits that take a whole task to reach.

use serde_json::json;

use super::bot::{Bot, Delivery, facts, text};
use crate::github::REPO_ID;
use crate::writes::Trouble;

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_tells_codex_the_latest_40_comments_and_the_start_of_long_texts() {
    let bot = Bot::start().await;
    bot.commit("main", json!({"AGENTS.md": "é".repeat(32_001)})).await;
    bot.commit("long", json!({"a.py": "a = 1\n"})).await;
    bot.github.call("openPull", json!({"head": "long", "user": "carol", "body": "é".repeat(4_001)})).await;
    for number in 0..41 {
        let body = format!("{number:02}{}", "é".repeat(3_999));
        bot.github.call("addComment", json!({"number": 2, "user": "alice", "body": body})).await;
    }
    bot.ends(&bot.deliver(&bot.pull_event("opened", json!({"number": 2})).await).await, "succeeded").await;

    let (facts, cut) = (facts(&bot.prompts()[0]), |length| "é".repeat(length) + "…");
    assert!(facts["guidance"] == cut(32_000) && facts["pullRequest"]["description"] == cut(4_000));
    let told = facts["discussion"].as_array().unwrap().iter().map(|comment| text(&comment["text"]));
    assert!(told.eq((1..41).map(|number| format!("{number:02}{}", cut(3_998)))));
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_gives_up_on_a_head_that_keeps_moving() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let requested = bot.tag("").await;
    for turn in 1..=6 {
        bot.until_turn(turn).await;
        bot.commit("mean", json!({"a.py": format!("a = {turn}\n")})).await;
        // A turn makes two requests.
        bot.gate.admit(2);
    }
    bot.ends(&requested, "coding_head_moved").await;
    assert_eq!((bot.prompts().len(), bot.all("reviews").await.len()), (6, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn review_settings_refuse_a_thirteenth_repository() {
    let bot = Bot::start().await;
    let mut document = bot.team.operator.get(&bot.route("")).await.ok();
    let repositories: Vec<_> = (0..13).map(|at| json!({"id": REPO_ID + at, "reviewer": bot.team.ann.id})).collect();
    document["value"]["repositories"] = repositories.into();
    let reply = bot.team.operator.put(&bot.route(""), document).await;
    assert!(reply.status == 400 && reply.message().contains("at most 12"), "{}", reply.body);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_gives_up_a_fix_whose_push_is_overtaken_a_fourth_time() {
    let bot = Bot::start().await;
    for _ in 0..4 {
        bot.github.trouble("git/push", Trouble::HoldBefore).await;
    }
    let fix = bot.tag("fix it").await;
    for number in 0..4 {
        bot.github.until_held().await;
        bot.commit("mean", json!({"a.py": format!("a = {number}\n")})).await;
        bot.github.call("release", json!({})).await;
    }
    bot.ends(&fix, "coding_head_moved").await;
    assert_eq!(bot.github.requests("git/push").await.len(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_puts_findings_past_the_first_1000_files_in_the_body() {
    let bot = Bot::start().await;
    // The findings are in `cart.py`, which is listed after these.
    for (numbers, reviews) in [(0..999, 1), (999..1000, 2)] {
        bot.commit("mean", numbers.map(|number| (format!("a/{number}.py"), json!("a = 1\n"))).collect()).await;
        bot.ends(&bot.tag("").await, "succeeded").await;
        assert_eq!((bot.all("reviews").await.len(), bot.all("reviewComments").await.len()), (reviews, 2));
    }
    assert!(text(&bot.all("reviews").await[1]["body"]).contains("The guard is gone."));
}

#[tokio::test(flavor = "multi_thread")]
async fn review_takes_20_active_tasks() {
    let bot = Bot::start().await;
    let mut pull = bot.github.call("setPull", json!({"number": 1})).await;
    let before = pull["head"]["sha"].clone();
    for number in 1..=21 {
        // The API does not name this commit yet, so its task waits.
        pull["head"]["sha"] = format!("{number:040x}").into();
        let delivery = Delivery::new("pull_request", "synchronize", json!({"pull_request": pull, "before": before}));
        let (_, reply) = bot.post(&delivery, &bot.github.signature(delivery.body.as_bytes())).await;
        let outcome = reply["outcome"].as_str().or(reply["error"]["code"].as_str());
        assert_eq!(outcome, Some(if number <= 20 { "queued" } else { "coding_capacity_reached" }), "{number}");
    }
}
