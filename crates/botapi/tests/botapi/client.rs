use std::time::Duration;

use pier_botapi::{Bot, Button, Document, Error, Event, Format, Message, Place, Upload, check_token};
use pier_config::Env;
use pier_testkit::{BotApi, Fault};
use serde_json::{Value, json};

use crate::{CHAT, FORMATS, USER, part, start};

const CHOICE: &str = r#"1. Pick **one**

<tg-button-row>
  <tg-button type="callback_data" data="a&amp;b" style="success">Yes</tg-button>
  <tg-button type="callback_data" data="no">No</tg-button>
  <tg-button type="url" url="https://example.com">Docs</tg-button>
</tg-button-row>
<tg-button-row><tg-button type="callback_data" data="later">Later</tg-button></tg-button-row>"#;

async fn events(bot: &Bot) -> Vec<Event> {
    let updates = bot.updates(None, Duration::ZERO).await.unwrap();
    assert!(bot.updates(updates.last().map(|last| last.id + 1), Duration::ZERO).await.unwrap().is_empty());
    updates.into_iter().map(|update| update.event).collect()
}

fn message(json: Value) -> Message {
    serde_json::from_value(json).unwrap()
}

#[tokio::test]
async fn every_request_and_result_has_its_type_in_grammy() {
    let (api, bot) = start().await;
    let topic = Place { chat: USER, topic: Some(7) };
    let rich = format!(
        "# Title\n\n> $x^2$ ~~a~~ *b* [c](https://c.example)\n\n---\n\n|a|\n|-:|\n|`1`|\n\n```sh\nls\n```\n\n{CHOICE}"
    );
    assert_eq!(bot.me().await.unwrap().id, bot.id());
    bot.set_commands(&[("new", "Start afresh")]).await.unwrap();
    bot.typing(topic).await.unwrap();
    bot.rename_topic(USER, 7, "Plans").await.unwrap();
    for format in FORMATS {
        bot.draft(topic, 1, &Document::default().markdown(&rich).tail(format)).await.unwrap();
        let id = bot.send(topic, &part(&rich, format), Some(1)).await.unwrap();
        api.tap(USER, &api.messages(USER)[0], "No");
        let [Event::Tap(tap)] = &events(&bot).await[..] else { panic!() };
        bot.answer_tap(&tap.id, Some(&"é".repeat(300))).await.unwrap();
        bot.mark_tapped(tap.message.as_ref().unwrap(), "no").await.unwrap();
        bot.edit(USER, id, &part("Edited", format)).await.unwrap();
        bot.set_keyboard(USER, id, &[vec![Button::data("A", "a"), Button::url("B", "https://b.example")]])
            .await
            .unwrap();
        bot.delete(USER, id).await.unwrap();
    }
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, png).unwrap();
    for as_photo in [true, false] {
        let file = tokio::fs::File::open(&file).await.unwrap();
        let upload = Upload { file, size: png.len() as u64, name: "dot.png", caption: Some("A dot"), as_photo };
        bot.send_file(topic, upload).await.unwrap();
    }
    let document = api.add_file("notes");
    assert_eq!(bot.download(document["file_id"].as_str().unwrap()).await.unwrap(), b"notes");
    api.post(USER, -100, json!({ "document": document, "message_thread_id": 3 }));
    api.stop_draft(USER, Some(7), 1);
    assert!(matches!(&events(&bot).await[..], [Event::Message(_), Event::Stop(stop)] if stop.draft_id == 1));

    assert_eq!(api.rejections(), [""; 0]);
    api.check_types();
    api.post(USER, USER, json!({ "txet": "misspelt" }));
    events(&bot).await;
    assert!(api.type_errors().contains("txet"));
}

#[tokio::test]
async fn failures_say_whether_the_request_took_effect() {
    let (api, bot) = start().await;
    let mut outcomes = Vec::new();
    let refusal = Fault::Refuse(403, "Forbidden: bot was blocked by the user".into());
    for fault in
        [refusal, Fault::Conflict, Fault::Server(502), Fault::DropBefore, Fault::DropAfter, Fault::RateLimit(30)]
    {
        api.fail("sendMessage", 1, fault);
        outcomes.push(bot.send(CHAT, &part("Hi", Format::Plain), None).await.unwrap_err());
    }
    use Error::{Conflict, RateLimited, Refused, Unknown};
    let [Refused { code: 403, .. }, Conflict(_), Unknown(_), Unknown(_), Unknown(_), RateLimited { retry_after }] =
        &outcomes[..]
    else {
        panic!("{outcomes:?}")
    };
    assert_eq!(retry_after.as_secs(), 30);
    assert_eq!((api.calls("sendMessage").len(), api.messages(USER).len()), (6, 1));

    let stranger = Bot::new(&Env::default(), &api.url(), &BotApi::TOKEN.replace('a', "b")).await.unwrap();
    assert_eq!(stranger.me().await.unwrap_err(), Error::Unauthorized);

    // Bound and not listening, so that nobody else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let nowhere = Bot::new(&Env::default(), &format!("http://{}", socket.local_addr().unwrap()), BotApi::TOKEN).await;
    let error = nowhere.unwrap().me().await.unwrap_err();
    assert!(matches!(&error, Error::NotSent(why) if why.contains("refused")), "{error:?}");
}

#[test]
fn only_a_refusal_of_the_content_calls_for_a_simpler_format() {
    let blames = |code, description: &str| Error::Refused { code, description: description.into() }.blames_content();
    assert!(blames(400, "Bad Request: can't parse entities") && blames(404, "Not Found"));
    assert!(!blames(400, "Bad Request: message thread not found") && !blames(403, "Forbidden"));
}

#[tokio::test]
async fn no_error_holds_the_token() {
    let (api, bot) = start().await;
    let file = api.add_file("contents");
    let echo = Fault::Refuse(400, format!("no route for /bot{}/", BotApi::TOKEN.replace(':', "%3A")));
    for fault in [Fault::DropBefore, Fault::DropAfter, Fault::Server(500), echo] {
        for method in ["getUpdates", "sendMessage", "file"] {
            api.fail(method, 1, fault.clone());
        }
        let errors = [
            bot.updates(None, Duration::ZERO).await.unwrap_err(),
            bot.send(CHAT, &part("Hi", Format::Plain), None).await.unwrap_err(),
            bot.download(file["file_id"].as_str().unwrap()).await.unwrap_err(),
        ];
        for error in errors {
            assert!(!format!("{error} {error:?}").contains(&BotApi::TOKEN[8..]), "{error:?}");
        }
    }
}

#[test]
fn a_token_has_botfathers_form() {
    assert_eq!(check_token(BotApi::TOKEN).unwrap(), 7_000_001);
    let secret = "x".repeat(30);
    for bad in
        ["", "12345:short", &format!("1234:{secret}"), &format!("bot12345:{secret}"), &format!("12345:{secret}/")]
    {
        assert!(check_token(bad).is_err(), "{bad}");
    }
}

#[tokio::test]
async fn an_update_that_does_not_parse_leaves_the_others_alone() {
    let (api, bot) = start().await;
    api.push_update(json!({ "message": { "message_id": "one" } }));
    let novel = json!({ "blocks": [{ "type": "hologram", "text": ["Hello ", { "type": "glow", "text": "there" }] }] });
    api.post(USER, USER, json!({ "rich_message": novel, "entities": [{ "type": "new", "offset": 0, "length": 1 }] }));
    let [Event::Unreadable(_), Event::Message(message)] = &events(&bot).await[..] else { panic!() };
    let stored: Message = serde_json::from_str(&serde_json::to_string(message).unwrap()).unwrap();
    assert_eq!(stored.written(), "Hello there");
}

#[tokio::test]
async fn a_tap_ticks_its_button_and_disables_its_row() {
    for format in FORMATS {
        let (api, bot) = start().await;
        bot.send(CHAT, &part(CHOICE, format), None).await.unwrap();
        let before = api.messages(USER).remove(0);
        let tapped = message(before.json.clone());
        assert_eq!(tapped.button_label("a&b").as_deref(), Some("Yes"));
        assert!(tapped.written().starts_with("1. Pick one"), "{}", tapped.written());
        // The second time changes nothing, which is no failure.
        for _ in 0..2 {
            bot.mark_tapped(&tapped, "a&b").await.unwrap();
        }
        let after = api.messages(USER).remove(0);
        let buttons: Vec<_> = after.buttons.iter().map(|(label, data)| (label.as_str(), data.as_deref())).collect();
        assert_eq!(buttons, [("✓ Yes", None), ("No", None), ("Docs", None), ("Later", Some("later"))]);
        assert_eq!(after.text, before.text);
    }
}

#[tokio::test]
async fn a_mention_is_the_whole_name_or_a_reply() {
    let (api, bot) = start().await;
    let me = bot.me().await.unwrap();
    let mentions = |fields| message(api.post(USER, -100, fields)).mentions(&me);
    for text in ["@pier_test_bot hi", "hi, @Pier_Test_Bot!", "/new@pier_test_bot"] {
        assert!(mentions(json!({ "text": text })), "{text}");
    }
    for text in ["hi", "@pier_test_bot2", "me@pier_test_bot.example"] {
        assert!(!mentions(json!({ "text": text })), "{text}");
    }
    bot.send(Place { chat: -100, topic: None }, &part("Hi", Format::Plain), None).await.unwrap();
    let mut mine = api.messages(-100).remove(0).json;
    assert!(mentions(json!({ "text": "thanks", "reply_to_message": mine })));
    mine["forum_topic_created"] = json!({ "name": "Plans", "icon_color": 0 });
    assert!(!mentions(json!({ "text": "in a topic that the bot made", "reply_to_message": mine })));
}
