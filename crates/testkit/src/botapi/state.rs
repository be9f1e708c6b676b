//! What Telegram keeps for a bot.

use std::collections::{HashMap, VecDeque};
use std::time::{Instant, SystemTime};

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use super::{BotApi, BotCall, ChatMessage, Fault};

type Rule = Box<dyn FnMut(&str, &Value) -> Option<Fault> + Send>;

#[derive(Default)]
pub(super) struct Bot {
    pub id: i64,
    pub state: Mutex<State>,
    pub changed: Condvar,
    pub rules: Mutex<Vec<Rule>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Rises with every change that someone may wait for.
    pub version: u64,
    pub updates: VecDeque<Value>,
    /// How many polls have begun. Only the latest may go on waiting.
    pub polls: u64,
    pub is_polling: bool,
    pub messages: HashMap<i64, Vec<ChatMessage>>,
    /// A file's id is its index.
    pub files: Vec<Vec<u8>>,
    pub unanswered_taps: Vec<String>,
    pub limited_until: HashMap<i64, Instant>,
    pub calls: Vec<BotCall>,
    pub rejections: Vec<String>,
    last_update: i64,
    last_id: i64,
}

impl Bot {
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.version += 1;
        self.changed.notify_all();
        change(&mut state)
    }

    pub fn user(&self) -> Value {
        json!({ "id": self.id, "is_bot": true, "first_name": "Pier", "username": BotApi::USERNAME })
    }
}

impl State {
    pub fn push_update(&mut self, mut update: Value) {
        self.last_update += 1;
        update["update_id"] = self.last_update.into();
        self.updates.push_back(update);
    }

    pub fn new_message(&mut self, from: Value, chat_id: i64, topic: Option<i64>) -> Value {
        self.last_id += 1;
        let date = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let mut message = json!({ "message_id": self.last_id, "from": from, "chat": chat(chat_id), "date": date });
        merge(&mut message, json!({ "message_thread_id": topic, "is_topic_message": topic.map(|_| true) }));
        message
    }

    pub fn new_tap(&mut self) -> String {
        self.last_id += 1;
        self.unanswered_taps.push(self.last_id.to_string());
        self.last_id.to_string()
    }

    pub fn add_file(&mut self, bytes: Vec<u8>) -> Value {
        self.files.push(bytes);
        self.file(self.files.len() - 1)
    }

    pub fn file(&self, id: usize) -> Value {
        json!({ "file_id": id.to_string(), "file_unique_id": format!("AgAD{id}"), "file_size": self.files[id].len() })
    }
}

pub(super) fn user(id: i64) -> Value {
    json!({ "id": id, "is_bot": false, "first_name": format!("User {id}") })
}

pub(super) fn chat(id: i64) -> Value {
    match id {
        ..0 => json!({ "id": id, "type": "supergroup", "title": "Group" }),
        _ => json!({ "id": id, "type": "private", "first_name": format!("User {id}") }),
    }
}

/// Sets each field, and removes those that are null.
pub(super) fn merge(object: &mut Value, fields: Value) {
    if let (Value::Object(object), Value::Object(fields)) = (object, fields) {
        object.extend(fields);
        object.retain(|_, value| !value.is_null());
    }
}
