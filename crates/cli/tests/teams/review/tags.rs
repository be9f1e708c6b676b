use serde_json::{Value, json};

use super::bot::{Bot, facts};

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_answers_a_question_on_a_line_in_one_comment_and_changes_nothing() {
    let bot = Bot::start().await;
    let asking = bot.comment(json!({"body": "@Pier-Test[bot] is this right?", "path": "cart.py", "line": 5})).await;
    let asked = bot.deliver(&asking).await;
    bot.says(&asked, "done.\n\nIt divides by zero.").await;
    for repeat in [asking.under_a_new_id(), asking] {
        assert_eq!(bot.deliver(&repeat).await, json!({"outcome": "duplicate"}));
    }

    let request = &facts(&bot.prompts()[0])["requests"][0];
    assert_eq!(
        json!([request["text"], request["on"]["path"], request["on"]["line"]]),
        json!(["@Pier-Test[bot] is this right?", "cart.py", 5])
    );
    assert!(bot.codex.requests().pop().unwrap().latest_results().concat().contains("Read-only file system"));
    assert_eq!(bot.own_comments().await.len(), 1);
    assert!(bot.all("reviews").await.is_empty() && bot.github.requests("git/push").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_reports_its_status_and_a_cancel_stops_the_processes() {
    let bot = Bot::start().await;
    bot.says(&bot.tag("status").await, "I have done no work").await;
    let review = bot.tag("review it at length").await;
    bot.sleeper.started().await;
    let fix = bot.tag("fix it").await;
    bot.says(&fix, "queued behind other work").await;
    let status = bot.says(&bot.tag("status").await, "newest first").await;
    let lines: Vec<_> = status.lines().filter(|line| line.starts_with("- ")).collect();
    assert!(
        matches!(lines[..], [fix, review] if fix.starts_with("- **Fix**") && review.ends_with("in progress.")),
        "{status}"
    );

    bot.says(&bot.tag("cancel").await, "I am cancelling 2 tasks.").await;
    for task in [&review, &fix] {
        bot.says(task, "cancelled.\n\nReason: a maintainer cancelled it.").await;
    }
    bot.sleeper.gone().await;
    assert!(bot.all("reviews").await.is_empty() && bot.github.requests("git/push").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_publishes_nothing_for_a_comment_that_was_edited_or_deleted() {
    let bot = Bot::start().await;
    let cases = [("review", json!("Never mind.")), ("fix it", json!("@pier-test fix it later")), ("why?", Value::Null)];
    for (turn, (words, edit)) in cases.into_iter().enumerate() {
        bot.gate.shut();
        let asking = bot.comment(json!({"body": format!("@pier-test {words}")})).await;
        let asked = bot.deliver(&asking).await;
        bot.until_turn(turn + 1).await;
        let event: Value = serde_json::from_str(&asking.body).unwrap();
        bot.github.call("setComment", json!({"id": event["comment"]["id"], "body": edit})).await;
        bot.gate.open();
        bot.says(&asked, "cancelled.\n\nReason: the comment that asked was edited or deleted.").await;
    }
    assert!(bot.all("reviews").await.is_empty() && bot.github.requests("git/push").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_leaves_a_deleted_comment_deleted_and_stops_for_an_unlinked_account() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let review = bot.tag("review").await;
    bot.until_turn(1).await;
    let own = bot.all("comments").await.pop().unwrap();
    bot.github.call("setComment", json!({"id": own["id"], "body": null})).await;
    bot.gate.open();
    bot.ends(&review, "succeeded").await;
    bot.github.until("requests", json!({"operation": "issues/update-comment"})).await;

    bot.says(&bot.tag(&"why? ".repeat(4_000)).await, "20,000 characters at most").await;
    bot.gate.shut();
    let asked = bot.tag("why?").await;
    bot.until_turn(2).await;
    bot.team.operator.delete(&format!("{}/plugins/github/links/{}", bot.team.base, bot.team.ann.id)).await.ok();
    bot.says(&asked, "cancelled.\n\nReason: the requester's GitHub account was unlinked.").await;
    assert_eq!((bot.own_comments().await.len(), bot.all("reviews").await.len()), (2, 1));
}
