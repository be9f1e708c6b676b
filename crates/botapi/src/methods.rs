//! The methods that Pier calls, other than those for files.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::bot::{CALL_TIMEOUT, read};
use crate::{Bot, Button, Error, Format, Message, Part, Place, Update, User, button, rich};

impl Bot {
    pub async fn me(&self) -> Result<User, Error> {
        read(&self.call("getMe", json!({})).await?)
    }

    /// Confirms the updates before `offset`, and waits up to `wait` for later ones.
    pub async fn updates(&self, offset: Option<i64>, wait: Duration) -> Result<Vec<Update>, Error> {
        let parameters = json!({ "offset": offset, "timeout": wait.as_secs(), "allowed_updates": Update::KINDS });
        let updates: Vec<Box<RawValue>> =
            read(&self.call_within(wait + CALL_TIMEOUT, "getUpdates", parameters).await?)?;
        updates.iter().map(|update| Update::read(update)).collect()
    }

    /// Returns the new message's id.
    pub async fn send(&self, place: Place, part: &Part, reply_to: Option<i32>) -> Result<i32, Error> {
        let mut parameters = message(part);
        address(&mut parameters, place);
        parameters["reply_parameters"] =
            reply_to.map(|id| json!({ "message_id": id, "allow_sending_without_reply": true })).into();
        let method = if part.format == Format::Rich { "sendRichMessage" } else { "sendMessage" };
        message_id(&self.call(method, parameters).await?)
    }

    /// Replaces a message's text and its keyboard.
    pub async fn edit(&self, chat: i64, id: i32, part: &Part) -> Result<(), Error> {
        self.change("editMessageText", chat, id, message(part)).await
    }

    pub async fn set_keyboard(&self, chat: i64, id: i32, keyboard: &[Vec<Button>]) -> Result<(), Error> {
        self.change("editMessageReplyMarkup", chat, id, json!({ "reply_markup": button::markup(keyboard) })).await
    }

    /// Ticks the button of `message` that has this data, and disables the choices in its row.
    pub async fn mark_tapped(&self, message: &Message, data: &str) -> Result<(), Error> {
        let (chat, id) = (message.chat.id, message.message_id);
        let (mut markup, mut body) = (message.reply_markup.clone(), message.rich_message.clone());
        if rich::tick(&mut markup, data) {
            self.change("editMessageReplyMarkup", chat, id, json!({ "reply_markup": markup })).await
        } else if rich::tick(&mut body, data) {
            rich::make_sendable(&mut body);
            self.change("editMessageText", chat, id, json!({ "rich_message": body, "reply_markup": markup })).await
        } else {
            Ok(())
        }
    }

    pub async fn delete(&self, chat: i64, id: i32) -> Result<(), Error> {
        self.perform("deleteMessage", json!({ "chat_id": chat, "message_id": id })).await
    }

    /// Shows a preview with a stop button in a private chat, for 30 seconds. `draft_id` must not be 0.
    pub async fn draft(&self, place: Place, draft_id: i64, part: &Part) -> Result<(), Error> {
        let mut parameters = content(part);
        address(&mut parameters, place);
        parameters["draft_id"] = draft_id.into();
        parameters["can_stop"] = true.into();
        let method = if part.format == Format::Rich { "sendRichMessageDraft" } else { "sendMessageDraft" };
        self.perform(method, parameters).await
    }

    /// Lasts five seconds.
    pub async fn typing(&self, place: Place) -> Result<(), Error> {
        let mut parameters = json!({ "action": "typing" });
        address(&mut parameters, place);
        self.perform("sendChatAction", parameters).await
    }

    /// Ends a button's spinner. A notice has at most 200 characters.
    pub async fn answer_tap(&self, id: &str, notice: Option<&str>) -> Result<(), Error> {
        let notice = notice.map(|notice| cut(notice, 200));
        self.perform("answerCallbackQuery", json!({ "callback_query_id": id, "text": notice })).await
    }

    /// Sets the menu, from names and descriptions.
    pub async fn set_commands(&self, commands: &[(&str, &str)]) -> Result<(), Error> {
        let command = |(name, about): &(&str, &str)| json!({ "command": name, "description": cut(about, 256) });
        self.perform("setMyCommands", json!({ "commands": commands.iter().map(command).collect::<Value>() })).await
    }

    pub async fn rename_topic(&self, chat: i64, topic: i32, name: &str) -> Result<(), Error> {
        self.perform("editForumTopic", json!({ "chat_id": chat, "message_thread_id": topic, "name": name })).await
    }

    async fn perform(&self, method: &str, parameters: Value) -> Result<(), Error> {
        self.call(method, parameters).await.map(drop)
    }

    /// An edit that changes nothing has succeeded, though Telegram refuses it.
    async fn change(&self, method: &str, chat: i64, id: i32, mut parameters: Value) -> Result<(), Error> {
        parameters["chat_id"] = chat.into();
        parameters["message_id"] = id.into();
        match self.perform(method, parameters).await {
            Err(error) if error.says("message is not modified") => Ok(()),
            outcome => outcome,
        }
    }
}

fn address(parameters: &mut Value, place: Place) {
    parameters["chat_id"] = place.chat.into();
    parameters["message_thread_id"] = place.topic.into();
}

fn content(part: &Part) -> Value {
    match part.format {
        Format::Rich => json!({ "rich_message": { "html": part.text } }),
        Format::Html => json!({ "text": part.text, "parse_mode": "HTML" }),
        Format::Plain => json!({ "text": part.text }),
    }
}

fn message(part: &Part) -> Value {
    let mut parameters = content(part);
    if part.format != Format::Rich {
        // For a preview Telegram would fetch a URL that the model chose, with nobody's tap.
        parameters["link_preview_options"] = json!({ "is_disabled": true });
    }
    if !part.keyboard.is_empty() {
        parameters["reply_markup"] = button::markup(&part.keyboard);
    }
    parameters
}

pub(crate) fn message_id(result: &RawValue) -> Result<i32, Error> {
    #[derive(Deserialize)]
    struct Sent {
        message_id: i32,
    }
    read(result).map(|sent: Sent| sent.message_id)
}

/// The start of `text`, within this many UTF-16 units.
pub(crate) fn cut(text: &str, units: usize) -> &str {
    let mut used = 0;
    let beyond = text.find(|character: char| {
        used += character.len_utf16();
        used > units
    });
    &text[..beyond.unwrap_or(text.len())]
}
