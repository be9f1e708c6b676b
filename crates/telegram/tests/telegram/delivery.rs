//! The outbox, when Telegram refuses, limits or drops what is sent.

use std::sync::mpsc;
use std::time::Duration;

use pier_store::DEFAULT_WORKSPACE;
use pier_telegram::admin::BotState;
use pier_testkit::{BotApi, Fault, until};
use serde_json::json;

use crate::rig::{ANN, BOB, Rig, expect, texts};

const HTML: &[(&str, &str)] = &[("TELEGRAM_RICH", "never")];

fn refusal() -> Fault {
    Fault::Refuse(400, "Bad Request: can't parse entities".into())
}

/// A paragraph for each of three messages in HTML.
fn three_parts() -> [String; 3] {
    ["a", "b", "c"].map(|letter| letter.repeat(3_000))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_answer_falls_back_to_html_and_then_to_plain_text() {
    let rig = Rig::start().await;
    let say = "say **Team <team@example.com>** & [docs](https://example.com)";

    rig.api.fail("sendRichMessage", 2, refusal());
    let html = rig.ask(ANN, say);
    rig.api.fail("sendMessage", 1, refusal());
    let plain = rig.ask(ANN, say);

    assert_eq!((html.format, plain.format), ("html", "plain"));
    assert!(
        html.text.contains("team@example.com") && html.links.iter().any(|it| it == "https://example.com"),
        "{html:?}"
    );
    assert!(plain.text.contains("team@example.com") && plain.text.contains("https://example.com"), "{plain:?}");
    rig.until_outbox_is_empty().await;
    assert_eq!(rig.api.messages(ANN).len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn long_answers_arrive_whole_and_in_order() {
    let rig = Rig::with(BotApi::start(), HTML).await;
    let (emoji, code) = ("😀".repeat(2_049), (0..1_000).map(|line| format!("{line:05}\n")).collect::<String>());

    rig.api.say(ANN, &format!("say {emoji}"));
    rig.api.say(BOB, &format!("say ```\n{code}```"));

    rig.api.wait_until("the emoji", |api| (texts(api, ANN).concat() == emoji).then_some(()));
    rig.api.wait_until("the code", |api| (texts(api, BOB).join("\n") == code.trim()).then_some(()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rate_limit_silences_one_chat_and_repeats_no_part() {
    let (rig, parts) = (Rig::with(BotApi::start(), HTML).await, three_parts());
    let mut limit = Some(Fault::RateLimit(3));
    rig.api.fail_when(move |method, params| {
        limit.take_if(|_| method == "sendMessage" && params["text"].as_str().unwrap().starts_with('b'))
    });
    rig.api.say(ANN, &format!("say {}", parts.join("\n\n")));
    let limited = rig.api.wait_until("the 429", |api| api.calls("sendMessage").into_iter().find(|it| it.status == 429));

    rig.api.say(ANN, "after");
    let other = rig.ask(BOB, "meanwhile");

    expect(&rig.api, ANN, &[&parts[0], &parts[1], &parts[2], "re: after"]);
    let second = rig.api.messages(ANN).remove(1);
    assert!(second.at - limited.at >= Duration::from_secs(3) && other.at < second.at);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_s_rate_limit_holds_back_the_answer_too() {
    let rig = Rig::start().await;
    rig.api.fail("sendDocument", 1, Fault::RateLimit(600));

    rig.api.say(ANN, r#"call telegram_send_file {"path":"models.json"}"#);

    rig.until_requests(2);
    until(async || rig.count("outbox WHERE state = 'owed'") == 1).await;
    assert_eq!(rig.ask(BOB, "meanwhile").text.trim(), "re: meanwhile");
    assert!(rig.api.messages(ANN).is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unknown_outcome_is_sent_once_more() {
    let rig = Rig::start().await;
    for (times, fault, text, copies) in [
        (1, Fault::DropBefore, "lost", 1),
        (1, Fault::Server(502), "gateway", 1),
        (1, Fault::DropAfter, "doubled", 2),
        (2, Fault::DropAfter, "not tripled", 2),
    ] {
        rig.api.fail("sendRichMessage", times, fault);
        rig.api.say(ANN, &format!("say {text}"));
        rig.api.wait_for_text(ANN, text);
        rig.until_outbox_is_empty().await;
        assert_eq!(texts(&rig.api, ANN).iter().filter(|it| *it == text).count(), copies, "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_does_not_use_up_the_repeat() {
    let rig = Rig::start().await;
    rig.ask(ANN, "say before");
    let mut failures = std::iter::repeat_n(Fault::Server(502), 5);
    rig.api
        .fail_when(move |method, _| matches!(method, "sendRichMessage" | "getMe").then(|| failures.next()).flatten());

    rig.api.say(ANN, "say during");

    expect(&rig.api, ANN, &["before", "during"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_that_blocks_the_bot_is_not_tried_again() {
    let rig = Rig::start().await;
    rig.api.fail("sendRichMessage", 1, Fault::Refuse(403, "Forbidden: bot was blocked by the user".into()));
    rig.api.say(ANN, "say unseen");
    rig.api.wait_until("the refusal", |api| api.calls("sendRichMessage").pop());

    assert_eq!(rig.ask(ANN, "say seen").text.trim(), "seen");
}

/// Returns with an answer owed to Ann. Once the sender is dropped its request fails, and it is tried anew.
fn hold_an_answer(rig: &Rig) -> mpsc::Sender<()> {
    let ((release, released), (arrive, arrived)) = (mpsc::channel(), mpsc::channel());
    let mut arrive = Some(arrive);
    rig.api.fail_when(move |method, _| {
        arrive.take_if(|_| method == "sendRichMessage")?.send(()).unwrap();
        released.recv().err().map(|_| Fault::DropBefore)
    });
    rig.api.say(ANN, "say private");
    arrived.recv().unwrap();
    release
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_delivered_to_someone_who_has_been_removed() {
    let rig = Rig::start().await;
    let held = hold_an_answer(&rig);

    rig.service.workspaces.remove_member(&rig.owner().await, "telegram:11").await.unwrap();
    drop(held);

    rig.until_outbox_is_empty().await;
    assert_eq!(texts(&rig.api, ANN), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_waits_out_a_pause() {
    let rig = Rig::start().await;
    let held = hold_an_answer(&rig);

    rig.pause(true).await;
    drop(held);
    rig.api.wait_until("the probe", |api| (api.calls("getMe").len() > 1).then_some(()));
    rig.ask(BOB, "refused");
    assert_eq!(texts(&rig.api, ANN), [""; 0]);
    rig.pause(false).await;

    expect(&rig.api, ANN, &["private"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn dropped_connections_leave_the_token_in_no_status_prompt_or_row() {
    let api = BotApi::start();
    api.fail("getUpdates", 6, Fault::DropBefore);
    api.fail("file", usize::MAX, Fault::DropAfter);
    api.fail("sendRichMessage", 1, Fault::DropBefore);
    api.post(ANN, ANN, json!({ "document": api.add_file("contents") }));
    let rig = Rig::with(api, &[]).await;

    let status = rig.until_state(DEFAULT_WORKSPACE, BotState::Unreachable).await;
    rig.api.wait_for_messages(ANN, 1);

    let secret = BotApi::TOKEN.split_once(':').unwrap().1;
    for text in [status.detail.unwrap(), rig.last_request().body.to_string(), rig.stored_text()] {
        assert!(!text.contains(secret));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_has_been_dealt_with_is_forgotten_after_three_days() {
    let rig = Rig::start().await;
    rig.ask(ANN, "hello");
    rig.until_settled().await;
    rig.until_outbox_is_empty().await;
    let rows_after = async |hours| {
        let then = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours);
        rig.service.apply_retention(then).await.unwrap();
        rig.count("inbox") + rig.count("outbox")
    };

    assert_eq!(rows_after(71).await, 2);
    assert_eq!(rows_after(73).await, 0);
}
