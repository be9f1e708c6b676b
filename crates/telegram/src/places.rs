//! A chat, or a topic in one, is a thread named `chat:telegram:CHAT[:TOPIC]`.

use pier_botapi::Place;
use pier_store::ChatName;

use crate::CHANNEL;

pub fn thread_of(Place { chat, topic }: Place) -> String {
    let address = topic.map_or_else(|| chat.to_string(), |topic| format!("{chat}:{topic}"));
    ChatName { channel: CHANNEL, address: &address }.thread()
}

pub fn place_of(thread: &str) -> Option<Place> {
    let ChatName { address, .. } = ChatName::of(thread).filter(|name| name.channel == CHANNEL)?;
    let (chat, topic) = address.split_once(':').map_or((address, None), |(chat, topic)| (chat, Some(topic)));
    Some(Place { chat: chat.parse().ok()?, topic: topic.map(str::parse).transpose().ok()? })
}

/// A private chat has its user's id, and a group a negative one.
pub fn user_of(place: Place) -> Option<u64> {
    place.chat.try_into().ok()
}
