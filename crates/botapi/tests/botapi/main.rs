#![cfg(test)]

mod client;
mod markdown;
mod mutations;
mod splitting;
mod stand_in;

use pier_botapi::{Bot, Document, Format, Part, Place};
use pier_config::Env;
use pier_testkit::{BotApi, ChatMessage};

const USER: i64 = 42;
const CHAT: Place = Place { chat: USER, topic: None };
const FORMATS: [Format; 3] = [Format::Rich, Format::Html, Format::Plain];

async fn start() -> (BotApi, Bot) {
    let api = BotApi::start();
    let bot = Bot::new(&Env::default(), &api.url(), BotApi::TOKEN).await.unwrap();
    (api, bot)
}

fn part(markdown: &str, format: Format) -> Part {
    let parts: Vec<_> = Document::default().markdown(markdown).parts(format).collect();
    let [part] = parts.try_into().unwrap();
    part
}

/// What the chat shows of these parts.
async fn shown(parts: impl IntoIterator<Item = Part>) -> Vec<ChatMessage> {
    let (api, bot) = start().await;
    for part in parts {
        bot.send(CHAT, &part, None).await.unwrap_or_else(|error| panic!("{error}: {}", part.text));
    }
    api.messages(USER)
}
