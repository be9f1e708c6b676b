//! An update that Pier acts on, as it is stored.

use pier_botapi::{Event, Message, Place, Tap, User};
use pier_config::Secrets;
use pier_service::Actor;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::places::user_of;
use crate::settings::Access;

#[derive(Serialize, Deserialize)]
pub struct Arrival {
    /// Not the update's number, which starts again with a new bot. So does a message's, hence the date.
    pub id: String,
    pub place: Place,
    pub kind: Kind,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Message(Box<Message>),
    Tap(Box<Tap>),
    /// The stop button of the draft with this id.
    Stop(i64),
}

impl Arrival {
    pub fn of(event: Event) -> Option<Self> {
        let (place, name, kind) = match event {
            Event::Message(message) => {
                (message.place(), format!("{}:{}", message.message_id, message.date), Kind::Message(message))
            }
            Event::Tap(tap) => (tap.message.as_ref()?.place(), format!("cq:{}", tap.id), Kind::Tap(tap)),
            Event::Stop(stop) => {
                let place = Place { chat: stop.chat.id, topic: stop.message_thread_id };
                (place, format!("stop:{}", stop.draft_id), Kind::Stop(stop.draft_id))
            }
            Event::Other | Event::Unreadable(_) => return None,
        };
        Some(Self { id: format!("tg:{}:{name}", place.chat), place, kind })
    }

    pub fn to_stored(&self, secrets: &Secrets) -> pier_store::Arrival {
        let mut body = json!(self);
        secrets.redact_json(&mut body);
        pier_store::Arrival { id: self.id.clone(), body: body.to_string() }
    }

    pub fn message(&self) -> Option<&Message> {
        if let Kind::Message(message) = &self.kind { Some(message) } else { None }
    }

    pub fn album(&self) -> Option<&String> {
        self.message()?.media_group_id.as_ref()
    }

    pub fn sender(&self) -> Option<&User> {
        match &self.kind {
            Kind::Message(message) => message.from.as_ref(),
            Kind::Tap(tap) => Some(&tap.from),
            Kind::Stop(_) => None,
        }
    }

    /// `None` unless a member sent it, from a place that is allowed. A stop names nobody, but drafts are private.
    pub fn actor(&self, access: &Access) -> Option<Actor> {
        let user = self.sender().map(|user| user.id).or_else(|| user_of(self.place))?;
        access.actor(user).filter(|_| access.allows(self.place))
    }

    pub fn is_for(&self, me: &User) -> bool {
        user_of(self.place).is_some() || self.message().is_none_or(|message| message.mentions(me))
    }

    /// Only one of an album's messages has its caption.
    pub fn may_be_for(&self, me: &User) -> bool {
        self.is_for(me) || self.album().is_some()
    }
}
