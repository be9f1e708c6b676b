//! A received message, with the fields that Pier reads.
//!
//! frankenstein's `Message` would compile a parser for every type in the API, and would reject a message over a
//! new kind of entity or block anywhere in it.

use frankenstein::types::{Contact, Dice, Location, Venue};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Chat, MessageOrigin, User, rich};

/// A chat, or a topic in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: i64,
    pub topic: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub message_id: i32,
    pub date: u64,
    pub chat: Chat,
    pub from: Option<User>,
    pub message_thread_id: Option<i32>,
    pub is_topic_message: Option<bool>,
    pub media_group_id: Option<String>,
    pub forward_origin: Option<MessageOrigin>,
    pub reply_to_message: Option<Box<Message>>,
    pub quote: Option<Quote>,
    pub text: Option<String>,
    pub caption: Option<String>,
    #[serde(default, alias = "caption_entities")]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub rich_message: Value,
    #[serde(default)]
    pub reply_markup: Value,
    /// Its sizes.
    #[serde(default)]
    pub photo: Vec<Attachment>,
    pub animation: Option<Box<Attachment>>,
    pub audio: Option<Box<Attachment>>,
    pub document: Option<Box<Attachment>>,
    pub sticker: Option<Box<Attachment>>,
    pub video: Option<Box<Attachment>>,
    pub video_note: Option<Box<Attachment>>,
    pub voice: Option<Box<Attachment>>,
    pub contact: Option<Box<Contact>>,
    pub dice: Option<Dice>,
    pub location: Option<Location>,
    pub venue: Option<Box<Venue>>,
    pub poll: Option<Poll>,
    pub checklist: Option<Checklist>,
    pub story: Option<Value>,
    pub forum_topic_created: Option<Value>,
}

/// What every kind of file has in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub file_id: String,
    pub file_unique_id: String,
    pub file_size: Option<u64>,
    pub file_name: Option<String>,
    pub mime_type: Option<String>,
    pub width: Option<u32>,
    /// A sticker's.
    pub emoji: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entity {
    /// Where a stretch of text links to, if the text does not show it.
    pub url: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Poll {
    pub question: String,
    pub options: Vec<Quote>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checklist {
    pub title: String,
    pub tasks: Vec<Quote>,
}

impl Message {
    /// A reply in a group has a thread id too, but only a topic can be sent to.
    pub fn place(&self) -> Place {
        Place { chat: self.chat.id, topic: self.message_thread_id.filter(|_| self.is_topic_message == Some(true)) }
    }

    /// Its text, caption or rich text.
    pub fn written(&self) -> String {
        self.text.clone().or_else(|| self.caption.clone()).unwrap_or_else(|| rich::text(&self.rich_message))
    }

    /// What it replies to. Telegram presents every other message in a topic as a reply to the topic's creation.
    pub fn replied(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|original| original.forum_topic_created.is_none())
    }

    /// Whether it has the user's `@name`, also after a command, or replies to them.
    pub fn mentions(&self, user: &User) -> bool {
        let in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let names = |name: &String| {
            let text = self.written().to_ascii_lowercase();
            text.match_indices(&format!("@{}", name.to_ascii_lowercase())).any(|(at, mention)| {
                let (before, after) = (&text[..at], &text[at + mention.len()..]);
                let is_command = before.trim_end_matches(in_name) == "/";
                !after.starts_with(in_name) && (is_command || !before.ends_with(in_name))
            })
        };
        let author = self.replied().and_then(|original| original.from.as_ref());
        author.is_some_and(|author| author.id == user.id) || user.username.as_ref().is_some_and(names)
    }

    /// The label of its button with this data.
    pub fn button_label(&self, data: &str) -> Option<String> {
        rich::label(&self.reply_markup, data).or_else(|| rich::label(&self.rich_message, data))
    }
}
