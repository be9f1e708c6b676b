use serde_json::{Value, json};

use super::bot::{Bot, Delivery, overlay};
use crate::github::REPO_ID;

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_does_nothing_for_a_bad_delivery_or_a_strangers_tag() {
    let bot = Bot::start().await;
    bot.github.link(&bot.team, &bot.team.bob.id, "bert").await;
    let requests = bot.all("requests").await.len();

    let opened = bot.pull_event("opened", json!({})).await;
    let signature = bot.github.signature(opened.body.as_bytes());
    let altered = Delivery { body: format!("{} ", opened.body), ..opened.clone() };
    for (delivery, signature) in
        [(&opened, ""), (&opened, "sha256="), (&opened, &signature[..70]), (&altered, &signature)]
    {
        let (status, refusal) = bot.post(delivery, signature).await;
        assert_eq!((status, &refusal["error"]["code"]), (401, &json!("unauthorized_webhook")));
    }
    for (body, expected) in [("payload=%7B%7D".to_owned(), 400), (" ".repeat((2 << 20) + 1), 413)] {
        let signature = bot.github.signature(body.as_bytes());
        assert_eq!(bot.post(&Delivery { body, ..opened.clone() }, &signature).await.0, expected);
    }

    let pull = bot.github.call("setPull", json!({"number": 1})).await;
    let mut ignored = vec![
        Delivery::new("pull_request", "opened", json!({"pull_request": pull, "installation": {"id": 2}})),
        Delivery::new("pull_request", "opened", json!({"pull_request": pull, "repository": {"id": 7}})),
        bot.pull_event("labeled", json!({})).await,
        bot.pull_event("opened", json!({"draft": true})).await,
        bot.comment(json!({"body": "> @pier-test fix it\n\nWould that work?"})).await,
    ];
    // A stranger who can push, a member who is no maintainer, and the bot itself.
    bot.github.call("user", json!({"login": "carol", "permission": "admin"})).await;
    for user in ["carol", "bert", "pier-test[bot]"] {
        ignored.push(bot.comment(json!({"user": user, "body": "@pier-test fix it"})).await);
    }
    bot.github.call("setPull", json!({"number": 1, "draft": false})).await;
    for delivery in &ignored {
        assert_eq!(bot.deliver(delivery).await["outcome"], "ignored", "{}", delivery.body);
    }
    bot.configure(json!({"autoReview": false, "acceptRequests": false})).await.ok();
    assert_eq!([&bot.announce("opened").await["outcome"], &bot.tag("review").await["outcome"]], ["ignored"; 2]);

    assert_eq!(bot.team.operator.get(&bot.route("/tasks")).await.ok()["items"], json!([]));
    assert_eq!(bot.all("requests").await.len(), requests);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_follows_a_pull_request_through_draft_closed_and_uninstalled() {
    let bot = Bot::start().await;
    bot.gate.shut();
    let (automatic, asked) = (bot.announce("opened").await, bot.tag("why?").await);
    bot.says(&asked, "queued behind other work").await;

    let drafted = bot.pull_event("converted_to_draft", json!({"draft": true})).await;
    assert_eq!(bot.deliver(&drafted).await, json!({"outcome": "cancelled", "tasks": 1}));
    bot.ends(&automatic, "review_pull_draft").await;
    bot.says(&asked, "in progress").await;

    let ready = bot.deliver(&bot.pull_event("ready_for_review", json!({"draft": false})).await).await;
    assert_eq!(bot.deliver(&drafted).await, json!({"outcome": "duplicate"}));
    bot.deliver(&bot.pull_event("closed", json!({"state": "closed"})).await).await;
    bot.ends(&ready, "review_pull_closed").await;
    bot.says(&asked, "cancelled.\n\nReason: the pull request is closed.").await;

    let reopened = bot.deliver(&bot.pull_event("reopened", json!({"state": "open"})).await).await;
    let removed =
        |id| Delivery::new("installation_repositories", "removed", json!({"repositories_removed": [{"id": id}]}));
    assert_eq!(bot.deliver(&removed(7)).await["tasks"], 0);
    assert_eq!(bot.deliver(&removed(REPO_ID)).await["tasks"], 1);
    bot.ends(&reopened, "review_uninstalled").await;
    assert!(bot.all("reviews").await.is_empty());

    bot.gate.open();
    bot.ends(&bot.announce("reopened").await, "succeeded").await;
    assert_eq!(bot.announce("reopened").await, json!({"outcome": "duplicate"}));
    assert_eq!(bot.all("reviews").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn review_end_to_end_reviews_strangers_only_when_told_to_and_keeps_room_for_the_team() {
    let bot = Bot::start().await;
    let pull = bot.github.call("setPull", json!({"number": 1})).await;
    let alice = bot.github.call("user", json!({"login": "alice"})).await;
    // Each is for a commit that the API does not name yet, so its task waits and asks no model.
    let pushed = async |changes: Value| {
        let (mut pull, before) = (pull.clone(), &pull["head"]["sha"]);
        let head = json!({"sha": format!("{:040x}", fastrand::u128(..))});
        overlay(&mut pull, json!({"author_association": "NONE", "head": head, "base": {"repo": {"private": false}}}));
        overlay(&mut pull, changes);
        let delivery = Delivery::new("pull_request", "synchronize", json!({"pull_request": pull, "before": before}));
        let (_, reply) = bot.post(&delivery, &bot.github.signature(delivery.body.as_bytes())).await;
        reply["outcome"].as_str().or(reply["error"]["code"].as_str()).unwrap().to_owned()
    };
    let collaborator = json!({"author_association": "COLLABORATOR"});
    for (changes, outcome) in [
        (json!({}), "ignored"),
        (json!({"author_association": "CONTRIBUTOR"}), "ignored"),
        (json!({"user": {"type": "Bot"}, "head": {"repo": {"id": 7}}}), "ignored"),
        (json!({"user": {"type": "Bot"}}), "queued"),
        (json!({"user": alice}), "queued"),
        (json!({"base": {"repo": {"private": true}}}), "queued"),
        (collaborator.clone(), "queued"),
    ] {
        assert_eq!(pushed(changes.clone()).await, outcome, "{changes}");
    }

    bot.configure(json!({"reviewStrangers": true})).await.ok();
    bot.team.skip_waits().await;
    for _ in 0..10 {
        assert_eq!(pushed(json!({})).await, "queued");
    }
    assert_eq!(pushed(json!({})).await, "coding_capacity_reached");
    assert_eq!(pushed(collaborator).await, "queued");
}
