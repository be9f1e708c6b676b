//! A deployment with an operator, two members and a Telegram bot.

mod database;
mod person;
mod process;
mod script;

use parking_lot::Mutex;
use pier_store::DEFAULT_WORKSPACE;
use pier_testkit::{BotApi, ChatMessage, ScriptedModel, Wire};
use serde_json::{Value, json};

pub use person::Person;
pub use process::Process;
pub use script::obedient;

use crate::caller::{Caller, PASSWORD};
use crate::home::Home;
use process::Launcher;

/// A Telegram group.
pub const GROUP: i64 = -1_001;

/// It stands for the default workspace.
pub struct Team {
    /// First, so that it ends before its folder goes.
    server: Mutex<Option<Process>>,
    launcher: Launcher,
    pub url: String,
    pub id: String,
    /// The path of the workspace's routes.
    pub base: String,
    pub operator: Caller,
    pub stranger: Caller,
    /// An admin.
    pub ann: Person,
    /// A member.
    pub bob: Person,
    pub telegram: BotApi,
    pub home: Home,
}

/// A further workspace of the same operator's.
pub struct Tenant {
    pub id: String,
    pub base: String,
    /// An admin, who is not on Telegram.
    pub ann: Person,
}

impl Team {
    pub async fn start() -> Self {
        Self::with(ScriptedModel::start(obedient), &[]).await
    }

    pub async fn with(model: ScriptedModel, variables: &[(&str, &str)]) -> Self {
        let (home, telegram) = (Home::with_model(model), BotApi::start());
        let launcher = Launcher::new(&[&[("TELEGRAM_API_ROOT", &*telegram.url())], variables].concat());
        let (server, url, token) = launcher.first(&home).await;
        let stranger = Caller::stranger(&url).await;
        let setup = json!({ "token": token, "name": "first", "password": PASSWORD });
        let operator = stranger.logged_in(stranger.post("/api/admin/setup", setup).await);
        let (id, base) = (DEFAULT_WORKSPACE.to_owned(), format!("/api/admin/workspaces/{DEFAULT_WORKSPACE}"));
        let ann = Person::on_telegram(&operator, &base, "ann", "admin").await;
        let bob = Person::on_telegram(&operator, &base, "bob", "member").await;
        operator.put(&format!("{base}/telegram/token"), json!({ "token": BotApi::TOKEN })).await.ok();
        Self { server: Mutex::new(Some(server)), launcher, url, id, base, operator, stranger, ann, bob, telegram, home }
    }

    pub async fn member(&self, name: &str, role: &str) -> Person {
        Person::on_telegram(&self.operator, &self.base, name, role).await
    }

    pub async fn tenant(&self, name: &str) -> Tenant {
        let (base, provider) = (self.operator.workspace(name).await, Wire::Anthropic.provider());
        let mut providers = self.home.model.models_json()["providers"].take();
        for settings in providers.as_object_mut().unwrap().values_mut() {
            settings.as_object_mut().unwrap().remove("apiKey");
        }
        let value = json!({ "model": format!("{provider}/scripted"), "providers": providers });
        self.operator.put(&format!("{base}/model"), json!({ "revision": 0, "value": value })).await.ok();
        for name in providers.as_object().unwrap().keys() {
            self.operator.put(&format!("{base}/keys/{name}"), json!({ "key": ScriptedModel::API_KEY })).await.ok();
        }
        let ann = Person::join(&self.operator, &base, "ann", "admin").await;
        Tenant { id: base.rsplit('/').next().unwrap().to_owned(), base, ann }
    }

    /// `kill -9`.
    pub fn kill(&self) {
        if let Some(server) = self.server.lock().take() {
            server.kill();
        }
    }

    /// At the same address, so every caller stays good.
    pub async fn restart(&self) {
        self.kill();
        let server = self.launcher.again(&self.home, &self.url).await;
        *self.server.lock() = Some(server);
    }

    pub fn worker(&self) -> Process {
        self.launcher.worker(&self.home)
    }

    /// Of all its processes.
    pub fn log(&self) -> String {
        self.home.read(process::LOG)
    }

    pub fn chat(&self, person: &Person, text: &str) {
        self.telegram.say(person.telegram, text);
    }

    pub fn chat_in_group(&self, person: &Person, text: &str) {
        self.telegram.post(person.telegram, GROUP, json!({ "text": format!("@{} {text}", BotApi::USERNAME) }));
    }

    /// Waits for a message of the bot's that holds `text`.
    #[track_caller]
    pub fn hear(&self, chat: i64, text: &str) -> ChatMessage {
        self.telegram.wait_for_text(chat, text)
    }

    /// The card with the buttons.
    #[track_caller]
    pub fn propose_in_chat(&self, person: &Person, tool: &str, arguments: Value) -> ChatMessage {
        let earlier = self.telegram.messages(person.telegram).len();
        self.chat(person, &format!("call {tool} {arguments}"));
        let is_card = |message: &ChatMessage| message.buttons.iter().any(|(label, _)| label == "Approve");
        self.telegram.wait_until("a card", |api| api.messages(person.telegram).into_iter().skip(earlier).find(is_card))
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return eprintln!("{}", self.log());
        }
        assert_eq!(self.telegram.rejections(), [""; 0]);
    }
}
