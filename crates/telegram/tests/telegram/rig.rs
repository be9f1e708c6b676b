use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use pier_config::{Env, Paths, Secrets};
use pier_service::chats::Channel;
use pier_service::{Actor, Config, GeneralSettings, Revised, Service, ServiceError};
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_telegram::Telegram;
use pier_telegram::admin::{self, BotSettings, BotState, BotStatus};
use pier_testkit::{Answer, BotApi, ChatMessage, ScriptedModel, Seen, Turn, Wire, eventually, until};
use tempfile::TempDir;

/// Allowed users, and so also their private chats.
pub const ANN: i64 = 11;
pub const BOB: i64 = 22;
pub const STRANGER: i64 = 99;
pub const GROUP: i64 = -1005;

pub struct Rig {
    pub api: BotApi,
    pub model: ScriptedModel,
    pub service: Service,
    pub home: TempDir,
    gate: Arc<Gate>,
}

#[derive(Default)]
struct Gate(Mutex<bool>, Condvar);

/// Does what the last message says: `say TEXT`, `call TOOL JSON`, `fail STATUS`, `hang`, or `wait` for the gate.
fn obey(request: &Seen, gate: &Gate) -> Answer {
    if let [result, ..] = request.latest_results()[..] {
        return Answer::text(format!("result: {result}"));
    }
    let said = user_texts(request).pop().unwrap();
    let order = said.split_once(&format!("@{} ", BotApi::USERNAME)).map_or(&*said, |(_, order)| order);
    match order.split_once(' ').unwrap_or((order, "")) {
        ("say", text) => Answer::text(text),
        ("call", rest) => {
            let (tool, arguments) = rest.split_once(' ').unwrap();
            Answer::default().and_raw_call(tool, arguments.lines().next().unwrap())
        }
        ("fail", status) => Answer::error(status.parse().unwrap(), "scripted failure"),
        ("hang", _) => Answer::text("so far").hang(),
        ("wait", _) => {
            gate.1.wait_while(&mut gate.0.lock(), |is_open| !*is_open);
            Answer::text("waited")
        }
        _ => Answer::text(format!("re: {}", order.lines().next().unwrap())),
    }
}

pub fn user_texts(request: &Seen) -> Vec<String> {
    request
        .turns
        .iter()
        .filter_map(|turn| if let Turn::User(text) = turn { Some(text.clone()) } else { None })
        .collect()
}

impl Rig {
    pub async fn start() -> Self {
        Self::with(BotApi::start(), &[]).await
    }

    pub async fn with(api: BotApi, variables: &[(&str, &str)]) -> Self {
        let rig = Self::unstarted(api, variables).await;
        rig.telegram().await.unwrap().start();
        let service = rig.service.clone();
        tokio::spawn(async move { service.work(std::future::pending(), Duration::ZERO).await });
        rig
    }

    pub async fn unstarted(api: BotApi, variables: &[(&str, &str)]) -> Self {
        let (home, gate) = (tempfile::tempdir().unwrap(), Arc::<Gate>::default());
        let model = ScriptedModel::start({
            let gate = gate.clone();
            move |request| obey(request, &gate)
        });
        std::fs::write(home.path().join("models.json"), model.models_json().to_string()).unwrap();
        let (folder, name, root) = (home.path().to_str().unwrap(), Wire::Anthropic.model(), api.url());
        let folders = ["HOME", "PI_WORKDIR", "PI_CODING_AGENT_DIR"].map(|variable| (variable, folder));
        let others = [
            ("PI_MODEL", name.as_str()),
            ("PATH", "/usr/bin:/bin"),
            ("TELEGRAM_API_ROOT", &root),
            ("TELEGRAM_BOT_TOKEN", BotApi::TOKEN),
            ("TELEGRAM_ALLOWED_USER_IDS", "11, 22,"),
        ];
        let env: Arc<Env> = Arc::new(folders.iter().chain(&others).chain(variables).copied().collect());
        let paths = Paths::from_env(&env).unwrap();
        let (secrets, store) = (Secrets::from_env(&env), Store::open(&paths.data).unwrap());
        // These tests run no JavaScript.
        let guest_command = ("/bin/false".into(), Vec::new());
        let config = Config { secrets, store, env, paths, guest_command, channel_tools: Vec::new() };
        let service = Service::open(config).await.unwrap();
        Self { api, model, service, home, gate }
    }

    pub async fn telegram(&self) -> Result<Telegram, ServiceError> {
        Telegram::open(&self.service).await
    }

    pub fn open_gate(&self) {
        *self.gate.0.lock() = true;
        self.gate.1.notify_all();
    }

    /// Says something in private, and returns the next message there.
    #[track_caller]
    pub fn ask(&self, user: i64, text: &str) -> ChatMessage {
        let before = self.api.messages(user).len();
        self.api.say(user, text);
        self.api.wait_for_messages(user, before + 1).remove(before)
    }

    pub fn until_requests(&self, count: usize) {
        self.api.wait_until("a model request", |_| (self.model.requests().len() >= count).then_some(()));
    }

    pub fn last_request(&self) -> Seen {
        self.model.requests().pop().unwrap()
    }

    pub async fn owner(&self) -> Actor {
        Actor::of_member(self.service.workspaces.snapshot(DEFAULT_WORKSPACE).await.unwrap(), "owner").unwrap()
    }

    pub async fn pause(&self, paused: bool) {
        let owner = self.owner().await;
        let Revised { revision, value } = owner.workspace.general_settings().unwrap();
        let document = Revised { revision, value: GeneralSettings { paused, ..value } };
        self.service.workspaces.save_general(&owner, document).await.unwrap();
    }

    pub async fn allow_groups(&self) {
        let value = BotSettings { enabled: true, groups: true, users: Vec::new() };
        admin::save(&self.service, &self.owner().await, Revised { revision: 0, value }).await.unwrap();
    }

    pub async fn until_state(&self, workspace: &str, state: BotState) -> BotStatus {
        let look =
            async || Some(admin::view(&self.service, workspace).await.unwrap().status).filter(|it| it.state == state);
        eventually("the bot's state", look).await
    }

    /// Returns once all that has been sent to the bot has been dealt with.
    pub async fn until_settled(&self) {
        self.api.wait_until("the confirmation", |api| (api.unconfirmed() == 0).then_some(()));
        until(async || self.count("inbox WHERE body IS NOT NULL") == 0).await;
    }

    pub async fn until_outbox_is_empty(&self) {
        until(async || self.count("outbox WHERE state <> 'sent'") == 0).await;
    }

    pub fn count(&self, rows: &str) -> i64 {
        let database = rusqlite::Connection::open(self.service.config.paths.data.join("pier.sqlite")).unwrap();
        database.query_row(&format!("SELECT COUNT(*) FROM {rows}"), [], |row| row.get(0)).unwrap()
    }

    /// The bytes of the database and its log.
    pub fn stored_text(&self) -> String {
        let read = |name| std::fs::read(self.service.config.paths.data.join(name)).unwrap();
        String::from_utf8_lossy(&["pier.sqlite", "pier.sqlite-wal"].map(read).concat()).into_owned()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.open_gate();
        if !std::thread::panicking() {
            assert_eq!([self.api.rejections(), self.model.rejections()].concat(), [""; 0]);
        }
    }
}

pub fn texts(api: &BotApi, chat: i64) -> Vec<String> {
    api.messages(chat).into_iter().map(|message| message.text.trim().to_owned()).collect()
}

/// Waits until the chat holds exactly these messages.
#[track_caller]
pub fn expect(api: &BotApi, chat: i64, wanted: &[&str]) {
    api.wait_until(&format!("{wanted:?}"), |api| (texts(api, chat) == wanted).then_some(()));
}

pub fn mention(text: &str) -> serde_json::Value {
    serde_json::json!({ "text": format!("@{} {text}", BotApi::USERNAME) })
}
