//! The stand-in's own rules, without which the other tests would prove little.

use std::time::Duration;

use pier_botapi::{Button, Error, Format, Part, Place};
use pier_testkit::Fault;

use crate::{CHAT, USER, part, start};

#[tokio::test]
async fn it_refuses_what_telegram_does() {
    let (api, bot) = start().await;
    let broken = [
        (Format::Plain, " \n".to_owned(), "empty"),
        (Format::Plain, "😀".repeat(2049), "too long"),
        (Format::Html, "<b>open".to_owned(), "end tag"),
        (Format::Html, "<b><i>crossed</b></i>".to_owned(), "Unmatched"),
        (Format::Html, "<p>text</p>".to_owned(), "Unsupported start tag"),
        (Format::Html, "a & b".to_owned(), "ampersand"),
        (Format::Html, "a > b".to_owned(), "angle bracket"),
        (Format::Html, "&nbsp;".to_owned(), "entity"),
        (Format::Html, "<pre><b>a</b></pre>".to_owned(), "cannot stand"),
        (Format::Html, "<b>a</b>".repeat(101), "100 entities"),
        (Format::Rich, "a".repeat(32_769), "characters"),
        (Format::Rich, format!("<ul>{}</ul>", "<li>a</li>".repeat(250)), "blocks"),
        (Format::Rich, "<b>".repeat(17) + "a" + &"</b>".repeat(17), "levels"),
        (Format::Rich, format!("<table><tr>{}</tr></table>", "<td>a</td>".repeat(21)), "columns"),
        (Format::Rich, "<table><tr><td><p>a</p></td></tr></table>".to_owned(), "unsupported tag"),
        (Format::Rich, format!(r#"<tg-button type="callback_data" data="{}">a</tg-button>"#, "é".repeat(33)), "DATA"),
    ];
    for (format, text, reason) in &broken {
        let part = Part { format: *format, text: text.clone(), keyboard: Vec::new(), next: 0 };
        let error = bot.send(CHAT, &part, None).await.unwrap_err();
        assert!(error.blames_content() && error.to_string().contains(reason), "{reason}: {error}");
    }
    assert_eq!((api.rejections().len(), api.messages(USER).len()), (broken.len(), 0));

    let hi = part("Hi", Format::Plain);
    bot.send(CHAT, &Part { keyboard: vec![vec![Button::data("A", "a"); 9]], ..hi.clone() }, None).await.unwrap_err();
    bot.draft(CHAT, 0, &hi).await.unwrap_err();
    bot.draft(Place { chat: -100, topic: None }, 1, &hi).await.unwrap_err();
    bot.set_commands(&[("Not-valid", "A command")]).await.unwrap_err();
}

#[tokio::test]
async fn a_rate_limit_holds_for_its_chat_alone() {
    let (api, bot) = start().await;
    api.fail("sendChatAction", 1, Fault::RateLimit(600));
    for rejections in [0, 1] {
        assert!(matches!(bot.typing(CHAT).await, Err(Error::RateLimited { .. })));
        assert_eq!(api.rejections().len(), rejections);
    }
    bot.typing(Place { chat: 43, topic: None }).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_poll_waits_for_an_update_and_yields_to_a_later_poll() {
    let (api, bot) = start().await;
    let poll = || {
        let bot = bot.clone();
        tokio::spawn(async move { bot.updates(None, Duration::from_secs(100)).await })
    };
    let first = poll();
    api.wait_until("a poll", |api| api.is_polling().then_some(()));
    let second = poll();
    assert!(matches!(first.await.unwrap(), Err(Error::Conflict(_))));
    api.say(USER, "Hi");
    assert_eq!((second.await.unwrap().unwrap().len(), api.unconfirmed()), (1, 1));
}
