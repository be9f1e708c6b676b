//! A stand-in for Telegram's Bot API, which refuses what the API's documentation rules out.

mod markup;
mod methods;
mod rich;
mod serve;
mod state;
mod types;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::serve::Server;
use self::state::{Bot, merge, user};

const PATIENCE: Duration = Duration::from_secs(60);

/// One bot, and the people who talk to it. The server stops when its last bot is dropped.
pub struct BotApi {
    server: Arc<Server>,
    bot: Arc<Bot>,
}

/// A message of the bot's, as it stands after any edits.
#[derive(Clone, Debug)]
pub struct ChatMessage {
    pub id: i64,
    pub topic: Option<i64>,
    /// `rich`, `html`, `plain`, `photo` or `document`.
    pub format: &'static str,
    /// What a person sees, without buttons' labels.
    pub text: String,
    /// The text with its markup.
    pub source: String,
    pub links: Vec<String>,
    /// Labels, with the data of those that a tap reports.
    pub buttons: Vec<(String, Option<String>)>,
    /// A name and contents.
    pub file: Option<(String, Vec<u8>)>,
    /// When it was first sent.
    pub at: Instant,
    /// As the Bot API presents it.
    pub json: Value,
}

/// A request that has ended.
#[derive(Clone, Debug)]
pub struct BotCall {
    pub method: String,
    pub params: Value,
    /// 0 if the connection was dropped.
    pub status: u16,
    /// When it arrived.
    pub at: Instant,
    pub result: Option<Value>,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Conflict,
    /// For this many seconds. Whatever is sent to the same chat meanwhile is refused too, as a rejection.
    RateLimit(u64),
    /// A gateway's page with this status.
    Server(u16),
    Refuse(u16, String),
    /// The connection closes, and the request has no effect.
    DropBefore,
    /// The request takes effect, and the connection closes halfway through the response.
    DropAfter,
}

impl BotApi {
    pub const TOKEN: &str = "7000001:stand-in-token_0123456789abcdefghij";
    pub const USERNAME: &str = "pier_test_bot";

    pub fn start() -> Self {
        let server = Arc::new(Server::start());
        Self { bot: server.add_bot(Self::TOKEN), server }
    }

    /// A bot with chats and updates of its own, at the same URL.
    pub fn another_bot(&self, token: &str) -> Self {
        Self { bot: self.server.add_bot(token), server: self.server.clone() }
    }

    /// The value for `TELEGRAM_API_ROOT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Writes in the user's private chat, whose id is the user's. Returns the message.
    pub fn say(&self, user: i64, text: &str) -> Value {
        self.post(user, user, json!({ "text": text }))
    }

    /// Sends a message with these fields. A negative chat is a supergroup.
    pub fn post(&self, from: i64, chat: i64, fields: Value) -> Value {
        let topic = fields["message_thread_id"].as_i64();
        let mut message = self.bot.state.lock().new_message(user(from), chat, topic);
        merge(&mut message, fields);
        self.push_update(json!({ "message": message }));
        message
    }

    /// Presses the button with this label, as `message` shows it.
    pub fn tap(&self, from: i64, message: &ChatMessage, label: &str) {
        let data = message.buttons.iter().find_map(|(shown, data)| data.as_ref().filter(|_| shown == label));
        let data = data.unwrap_or_else(|| panic!("no button {label:?} to press among {:?}", message.buttons));
        let id = self.bot.state.lock().new_tap();
        let tap = json!({ "id": id, "from": user(from), "message": message.json, "chat_instance": "1", "data": data });
        self.push_update(json!({ "callback_query": tap }));
    }

    pub fn stop_draft(&self, chat: i64, topic: Option<i64>, draft_id: i64) {
        let mut stop = json!({ "chat": state::chat(chat), "draft_id": draft_id });
        merge(&mut stop, json!({ "message_thread_id": topic }));
        self.push_update(json!({ "stopped_message_generation": stop }));
    }

    /// Queues an update as it is, with the next `update_id`.
    pub fn push_update(&self, update: Value) {
        self.bot.change(|state| state.push_update(update));
    }

    /// Returns the fields that every kind of file has.
    pub fn add_file(&self, bytes: impl Into<Vec<u8>>) -> Value {
        self.bot.state.lock().add_file(bytes.into())
    }

    /// How many updates no `offset` has passed yet.
    pub fn unconfirmed(&self) -> usize {
        self.bot.state.lock().updates.len()
    }

    /// Whether a `getUpdates` is waiting.
    pub fn is_polling(&self) -> bool {
        self.bot.state.lock().is_polling
    }

    pub fn messages(&self, chat: i64) -> Vec<ChatMessage> {
        self.bot.state.lock().messages.get(&chat).cloned().unwrap_or_default()
    }

    /// A download counts as the method `file`.
    pub fn calls(&self, method: &str) -> Vec<BotCall> {
        self.bot.state.lock().calls.iter().filter(|call| call.method == method).cloned().collect()
    }

    /// Why each request that broke a rule was refused. Injected faults are not among them.
    pub fn rejections(&self) -> Vec<String> {
        self.bot.state.lock().rejections.clone()
    }

    /// Fails the method's next calls.
    pub fn fail(&self, method: &str, times: usize, fault: Fault) {
        let (method, mut faults) = (method.to_owned(), std::iter::repeat_n(fault, times));
        self.fail_when(move |called, _| (called == method).then(|| faults.next()).flatten());
    }

    /// Asks `rule` about each request's method and parameters. While it blocks, so do all requests of this bot.
    pub fn fail_when(&self, rule: impl FnMut(&str, &Value) -> Option<Fault> + Send + 'static) {
        self.bot.rules.lock().push(Box::new(rule));
    }

    /// Asks `look` again after every request, and now and then for what it may see elsewhere.
    #[track_caller]
    pub fn wait_until<T>(&self, what: &str, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let version = self.bot.state.lock().version;
            if let Some(found) = look(self) {
                return found;
            }
            let mut state = self.bot.state.lock();
            let seen = || state.messages.values().flatten().map(|message| &message.text).collect::<Vec<_>>();
            assert!(Instant::now() < deadline, "waited in vain for {what}: {:?} {:?}", seen(), state.rejections);
            self.bot.changed.wait_while_for(&mut state, |state| state.version == version, Duration::from_millis(50));
        }
    }

    /// All the chat's messages, once there are this many.
    #[track_caller]
    pub fn wait_for_messages(&self, chat: i64, count: usize) -> Vec<ChatMessage> {
        self.wait_until(&format!("{count} messages"), |api| Some(api.messages(chat)).filter(|all| all.len() >= count))
    }

    #[track_caller]
    pub fn wait_for_text(&self, chat: i64, text: &str) -> ChatMessage {
        self.wait_until(text, |api| api.messages(chat).into_iter().find(|message| message.text.contains(text)))
    }

    /// Panics unless every request so far, and every result, is of its type in `@grammyjs/types`.
    #[track_caller]
    pub fn check_types(&self) {
        assert_eq!(self.type_errors(), "");
    }

    /// What the TypeScript compiler has against the traffic so far.
    pub fn type_errors(&self) -> String {
        let calls = self.bot.state.lock().calls.clone();
        types::errors(&calls).unwrap_or_else(|error| format!("cannot run tsc: {error}"))
    }
}
