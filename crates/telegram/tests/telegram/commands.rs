use pier_testkit::BotApi;
use serde_json::json;

use crate::rig::{ANN, BOB, GROUP, Rig, expect, mention, texts, user_texts};

#[tokio::test(flavor = "multi_thread")]
async fn help_and_status_cost_no_model_request() {
    let rig = Rig::start().await;
    rig.ask(BOB, "hello");

    let (help, status) = (rig.ask(ANN, "/help").text, rig.ask(ANN, &format!("/status@{}", BotApi::USERNAME)).text);

    assert_eq!(rig.ask(ANN, "/start").text, help);
    assert!(["/new", "/stop", "/compact", "/status", "/help"].iter().all(|it| help.contains(it)), "{help}");
    for line in ["/scripted", "of 200000 tokens", "This chat: $0.0000\n", "All chats: $0.0", "Plugins: "] {
        assert!(status.contains(line), "{status}");
    }
    assert!(!status.contains("All chats: $0.0000") && !rig.ask(BOB, "/status").text.contains("This chat: $0.0000"));
    assert_eq!(rig.model.requests().len(), 1);
    rig.api.wait_until("the menu", |api| api.calls("setMyCommands").pop());
}

#[tokio::test(flavor = "multi_thread")]
async fn status_answers_during_a_run_and_stop_ends_it() {
    let rig = Rig::start().await;
    assert_eq!(rig.ask(ANN, "/stop").text, "Nothing is running.");
    rig.api.say(ANN, "hang");
    rig.until_requests(1);

    assert!(rig.ask(ANN, "/status").text.starts_with("Model: "));
    assert_eq!(rig.ask(ANN, "/stop").text, "Stopped.");

    rig.ask(ANN, "/unknown to all");
    assert!(user_texts(&rig.last_request()).pop().unwrap().ends_with("/unknown to all"));
}

#[tokio::test(flavor = "multi_thread")]
async fn new_forgets_the_conversation_and_names_what_it_discards() {
    let rig = Rig::start().await;
    rig.api.say(ANN, "hang");
    rig.until_requests(1);
    // Nothing steers past a command that waits.
    for text in ["/compact", "a queued message", "/new", "afresh"] {
        rig.api.say(ANN, text);
    }

    let told = ["Discarded: a queued message", "Discarded: /compact", "Stopped.", "Started a new conversation."];
    expect(&rig.api, ANN, &[&told[..], &["re: afresh"]].concat());
    assert_eq!(user_texts(&rig.last_request()), ["afresh"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn compact_summarises_older_messages() {
    let rig = Rig::start().await;
    assert!(rig.ask(ANN, "/compact").text.starts_with("Nothing to compact"));
    for _ in 0..3 {
        rig.ask(ANN, &format!("long\n{}", "word ".repeat(20_000)));
    }

    let told = rig.ask(ANN, "/compact keep the numbers").text;

    assert!(told.starts_with("Compacted the context from "), "{told}");
    assert!(rig.last_request().body.to_string().contains("keep the numbers"));
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_group_another_members_message_waits_and_goes_on_after_a_stop() {
    let rig = Rig::start().await;
    rig.allow_groups().await;
    rig.api.post(ANN, GROUP, mention("hang"));
    rig.until_requests(1);

    rig.api.post(BOB, GROUP, mention("say for bob"));
    rig.api.post(ANN, GROUP, json!({ "text": format!("/stop@{}", BotApi::USERNAME) }));

    expect(&rig.api, GROUP, &["Stopped.", "for bob"]);
    assert_eq!((rig.count("runs"), texts(&rig.api, ANN).len()), (2, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_and_new_name_a_steer_that_the_model_never_read() {
    let rig = Rig::start().await;
    for (user, command, requests) in [(ANN, "/stop", 1), (BOB, "/new", 2)] {
        rig.api.say(user, "hang");
        rig.until_requests(requests);
        rig.api.say(user, "and one more thing");
        rig.api.say(user, command);
    }

    let told = "Stopped.\nNot answered: and one more thing";
    expect(&rig.api, ANN, &[told]);
    expect(&rig.api, BOB, &[told, "Started a new conversation."]);
}

#[tokio::test(flavor = "multi_thread")]
async fn status_measures_the_context_against_its_cap() {
    let rig = Rig::with(BotApi::start(), &[("PI_CONTEXT_CAP", "50000")]).await;

    let status = rig.ask(ANN, "/status").text;

    assert!(status.contains(" of 50000 tokens"), "{status}");
}
