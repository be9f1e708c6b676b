use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::bot::read;
use crate::{Error, Message, MessageGenerationStopped, User};

#[derive(Clone, Debug)]
pub struct Update {
    pub id: i64,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    Message(Box<Message>),
    Tap(Box<Tap>),
    /// A draft's stop button was pressed.
    Stop(MessageGenerationStopped),
    /// A kind that Pier does not ask for.
    Other,
    /// Why it did not parse. It must be confirmed like any other, or it would come again forever.
    Unreadable(String),
}

/// A button was pressed: Telegram's `CallbackQuery`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tap {
    pub id: String,
    pub from: User,
    /// One that is no longer accessible has only its chat and id.
    pub message: Option<Message>,
    pub data: Option<String>,
}

#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

#[derive(Deserialize)]
struct Kinds {
    message: Option<Box<Message>>,
    callback_query: Option<Box<Tap>>,
    stopped_message_generation: Option<MessageGenerationStopped>,
}

impl Update {
    pub(crate) const KINDS: [&str; 3] = ["message", "callback_query", "stopped_message_generation"];

    pub(crate) fn read(json: &RawValue) -> Result<Self, Error> {
        let Numbered { update_id: id } = read(json)?;
        let event = match serde_json::from_str(json.get()) {
            Ok(Kinds { message: Some(message), .. }) => Event::Message(message),
            Ok(Kinds { callback_query: Some(tap), .. }) => Event::Tap(tap),
            Ok(Kinds { stopped_message_generation: Some(stop), .. }) => Event::Stop(stop),
            Ok(_) => Event::Other,
            Err(error) => Event::Unreadable(error.to_string()),
        };
        Ok(Self { id, event })
    }
}
