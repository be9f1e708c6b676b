//! Messages in, answers out.

use pier_service::{NewRun, Prompt, Role};
use pier_store::DEFAULT_WORKSPACE;
use pier_telegram::admin::{self, BotState};
use pier_testkit::{BotApi, Fault, eventually};
use serde_json::json;

use crate::rig::{ANN, BOB, GROUP, Rig, STRANGER, expect, mention, texts, user_texts};

#[tokio::test(flavor = "multi_thread")]
async fn each_chat_and_topic_is_a_conversation_of_its_own() {
    let rig = Rig::start().await;

    let answer = rig.ask(ANN, "say **bold**");
    rig.ask(BOB, "from bob");
    rig.api.post(ANN, ANN, json!({ "text": "in a topic", "message_thread_id": 5, "is_topic_message": true }));
    let in_topic = rig.api.wait_for_text(ANN, "re: in a topic");
    rig.ask(ANN, "again");

    assert_eq!((answer.format, answer.text.trim(), in_topic.topic), ("rich", "bold", Some(5)));
    let seen: Vec<_> = rig.model.requests().iter().map(user_texts).collect();
    assert_eq!(seen, [&["say **bold**"][..], &["from bob"], &["in a topic"], &["say **bold**", "again"]]);
    assert!(rig.last_request().system.contains("tg-button"));
    assert!(rig.last_request().tools.iter().any(|tool| tool.name == "telegram_send_file"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_to_the_instructions_reaches_an_open_chat() {
    let rig = Rig::start().await;
    rig.ask(ANN, "before");

    std::fs::write(rig.home.path().join("AGENTS.md"), "Answer in rhyme.").unwrap();
    rig.ask(ANN, "after");

    assert!(rig.last_request().system.contains("Answer in rhyme."));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_helper_has_the_chats_tools_and_the_chat_gets_one_answer() {
    let rig = Rig::with(BotApi::start(), &[("PI_PLUGINS", "helpers")]).await;

    rig.ask(ANN, r#"call helper {"task": "say helped"}"#);
    rig.until_outbox_is_empty().await;

    let helper = rig.model.requests().remove(1);
    assert!(helper.tools.iter().any(|tool| tool.name == "telegram_send_file") && !helper.system.contains("tg-button"));
    assert_eq!(texts(&rig.api, ANN), ["result: helped"]);
    assert!(rig.ask(ANN, "/status").text.contains("Plugins: helpers"));
}

#[tokio::test(flavor = "multi_thread")]
async fn strangers_and_groups_get_silence_and_cost_nothing() {
    let rig = Rig::start().await;

    rig.api.say(STRANGER, "a stranger's words");
    rig.api.post(ANN, GROUP, mention("in a group"));
    rig.api.push_update(json!({ "message": { "message_id": "not a number" } }));
    rig.ask(ANN, "hello");

    assert_eq!((rig.model.requests().len(), rig.count("inbox"), rig.count("outbox")), (1, 1, 1));
    let stranger = eventually("a stranger", async || {
        admin::view(&rig.service, DEFAULT_WORKSPACE).await.unwrap().status.last_stranger
    })
    .await;
    assert_eq!(stranger.id, 99);
    assert!(!rig.stored_text().contains("a stranger's words"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_update_that_comes_twice_runs_once() {
    let rig = Rig::start().await;
    let message = rig.api.say(ANN, "once");
    rig.api.wait_for_messages(ANN, 1);

    rig.api.push_update(json!({ "message": message }));
    rig.ask(ANN, "next");

    assert_eq!(user_texts(&rig.last_request()), ["once", "next"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_during_a_run_steers_it_and_no_answer_is_lost() {
    let rig = Rig::start().await;
    rig.api.say(ANN, "wait");
    rig.until_requests(1);

    rig.api.say(ANN, "and this");
    rig.until_settled().await;
    rig.open_gate();

    expect(&rig.api, ANN, &["waited", "re: and this"]);
    assert_eq!(rig.count("runs"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_is_sent_while_the_steered_run_goes_on() {
    let rig = Rig::start().await;
    rig.api.say(ANN, "wait");
    rig.until_requests(1);
    rig.api.say(ANN, "hang");
    rig.until_settled().await;
    rig.open_gate();

    expect(&rig.api, ANN, &["waited"]);
    rig.api.say(ANN, "/stop");

    expect(&rig.api, ANN, &["waited", "Stopped."]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_draft_streams_and_its_button_stops_the_run() {
    let rig = Rig::start().await;
    rig.api.say(ANN, "hang");

    let shows_text = |api: &BotApi| {
        api.calls("sendRichMessageDraft").into_iter().find(|it| it.params.to_string().contains("so far"))
    };
    let draft = rig.api.wait_until("a draft", shows_text).params;
    rig.api.stop_draft(ANN, None, draft["draft_id"].as_i64().unwrap());

    expect(&rig.api, ANN, &["Stopped."]);
    assert_eq!(draft["can_stop"], true);
    rig.ask(ANN, "say <tg-button type=\"callback_data\" data=\"go\">Go</tg-button>");
    rig.api.check_types();
}

#[tokio::test(flavor = "multi_thread")]
async fn without_drafts_one_message_is_edited_into_the_answer() {
    let refusing = BotApi::start();
    refusing.fail("sendRichMessageDraft", usize::MAX, Fault::Refuse(400, "Bad Request: drafts are off".into()));
    for (api, rich) in [(refusing, "auto"), (BotApi::start(), "never")] {
        let rig = Rig::with(api, &[("TELEGRAM_RICH", rich)]).await;
        rig.api.say(ANN, "hang");

        let preview = rig.api.wait_for_text(ANN, "so far");
        rig.api.tap(ANN, &preview, "Stop");

        expect(&rig.api, ANN, &["Stopped."]);
        let last = rig.api.messages(ANN).remove(0);
        assert_eq!((last.id, last.buttons.len()), (preview.id, 0));
        assert_eq!(rig.api.calls("sendRichMessageDraft").len(), usize::from(rich == "auto"));
        assert_eq!(rig.ask(ANN, "hello").format, if rich == "auto" { "rich" } else { "html" });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tap_on_the_models_button_is_a_message() {
    let rig = Rig::start().await;
    let offer = rig.ask(ANN, "say Ship it?\n\n<tg-button type=\"callback_data\" data=\"ship-42\">Ship</tg-button>");

    rig.api.tap(STRANGER, &offer, "Ship");
    rig.api.tap(ANN, &offer, "Ship");
    rig.api.wait_for_messages(ANN, 2);

    let said = user_texts(&rig.last_request());
    assert!(said.len() == 2 && said[1].contains("ship-42") && said[1].contains("Ship it?"), "{said:?}");
    rig.api.wait_until("the tick", |api| {
        api.messages(ANN)[0].buttons.iter().all(|(_, data)| data.is_none()).then_some(())
    });
    assert_eq!(rig.api.calls("answerCallbackQuery").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_album_is_one_message() {
    let api = BotApi::start();
    for (name, caption) in [("a.txt", Some("both files")), ("b.txt", None)] {
        let mut document = api.add_file(name);
        document["file_name"] = name.into();
        api.post(ANN, ANN, json!({ "media_group_id": "7", "document": document, "caption": caption }));
    }
    let rig = Rig::with(api, &[]).await;

    rig.api.wait_for_messages(ANN, 1);
    rig.until_settled().await;

    let said = user_texts(&rig.last_request());
    assert!(said.len() == 1 && ["a.txt", "b.txt", "both files"].iter().all(|it| said[0].contains(it)), "{said:?}");
    assert_eq!(rig.count("runs"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_has_its_original_and_a_forwarded_command_is_only_text() {
    let rig = Rig::start().await;
    let original = rig.ask(ANN, "say the original");

    rig.api.post(ANN, ANN, json!({ "text": "about that", "reply_to_message": original.json }));
    rig.api.wait_for_messages(ANN, 2);
    let origin = json!({ "type": "hidden_user", "date": 1, "sender_user_name": "Someone" });
    rig.api.post(ANN, ANN, json!({ "text": "/new", "forward_origin": origin }));
    rig.api.wait_for_messages(ANN, 3);

    let said = user_texts(&rig.last_request());
    assert!(said[1].contains("about that") && said[1].contains("the original"), "{said:?}");
    assert!(said[2].contains("/new") && said[2].contains("Someone"), "{said:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unnamed_topic_is_offered_for_naming_once_unless_that_is_manual() {
    for mode in ["auto", "manual"] {
        let rig = Rig::with(BotApi::start(), &[("TELEGRAM_TOPIC_NAMES", mode)]).await;
        let post = |field: &str, value| {
            rig.api.post(ANN, ANN, json!({ field: value, "message_thread_id": 5, "is_topic_message": true }))
        };
        post("forum_topic_created", json!({ "name": "New chat", "icon_color": 1, "is_name_implicit": true }));

        post("text", json!(r#"call telegram_rename_topic {"name": "Plans", "automatic": true}"#));
        rig.api.wait_for_messages(ANN, 1);
        post("text", json!("more"));
        rig.api.wait_for_messages(ANN, 2);

        let hints: Vec<_> = user_texts(&rig.last_request()).iter().map(|it| it.contains("no name yet")).collect();
        assert_eq!(hints, [mode == "auto", false]);
        assert_eq!(rig.api.calls("editForumTopic").len(), usize::from(mode == "auto"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_from_elsewhere_reaches_its_threads_chat_and_no_other_run_touches_the_outbox() {
    let rig = Rig::start().await;
    let owner = rig.owner().await;
    let member = rig.service.workspaces.put_member(&owner, None, "A member", Role::Member).await.unwrap();
    let member = pier_service::Actor::of_member(rig.owner().await.workspace, &member.id).unwrap();
    let run = |thread: &str| NewRun {
        prompt: Prompt { text: format!("for {thread}"), ..Prompt::default() },
        thread: Some(thread.into()),
        wait: true,
        ..NewRun::default()
    };

    rig.service.runs().submit(&owner, run("plain")).await.unwrap();
    assert_eq!(rig.count("outbox"), 0);
    assert_eq!(rig.service.runs().submit(&member, run("chat:telegram:11")).await.unwrap_err().code, "access_denied");
    for thread in ["chat:telegram:99", "chat:telegram:nowhere", "chat:telegram:11"] {
        rig.service.runs().submit(&owner, run(thread)).await.unwrap();
    }

    expect(&rig.api, ANN, &["re: for chat:telegram:11"]);
    rig.until_outbox_is_empty().await;
    assert_eq!(texts(&rig.api, STRANGER), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_run_is_one_line_and_the_chat_goes_on() {
    let rig = Rig::start().await;

    assert!(rig.ask(ANN, "fail 401").text.starts_with("Cannot sign in to the model"));
    assert!(rig.ask(ANN, "fail 400").text.contains("model_rejected"));
    assert!(rig.ask(ANN, "say fine").text.contains("fine"));
    rig.pause(true).await;
    assert_eq!(rig.ask(ANN, "hello").text, "Not done: the workspace is paused.");
}

#[tokio::test(flavor = "multi_thread")]
async fn twelve_conflicts_back_off_show_in_the_status_and_pass() {
    let api = BotApi::start();
    api.fail("getUpdates", 12, Fault::Conflict);
    let rig = Rig::with(api, &[]).await;

    let status = rig.until_state(DEFAULT_WORKSPACE, BotState::Conflict).await;
    rig.ask(ANN, "hello");

    assert!(status.detail.unwrap().contains("another program receives this bot's updates"));
    let polls = rig.api.calls("getUpdates");
    assert!(polls[12].at - polls[11].at > std::time::Duration::from_secs(4), "the pauses did not grow");
    let status = rig.until_state(DEFAULT_WORKSPACE, BotState::Polling).await;
    assert_eq!((status.detail, status.username.as_deref()), (None, Some(BotApi::USERNAME)));
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_variables_are_refused_by_name() {
    for (name, value) in [
        ("TELEGRAM_BOT_TOKEN", "123:a-secret-that-is-short"),
        ("TELEGRAM_ALLOWED_USER_IDS", ""),
        ("TELEGRAM_ALLOWED_USER_IDS", "11,@ann"),
        ("TELEGRAM_API_ROOT", "localhost"),
        ("TELEGRAM_RICH", "always"),
        ("TELEGRAM_TOPIC_NAMES", "off"),
    ] {
        let error = Rig::unstarted(BotApi::start(), &[(name, value)]).await.telegram().await.err().unwrap().message;
        assert!(error.starts_with(name) && !error.contains("a-secret"), "{error}");
    }
}
