//! The Telegram channel: a bot for each workspace that has a token.
//!
//! `supervisor.rs` decides which bots this process serves. For each it has a `Line`, over which `receiving` turns
//! updates into runs and `sending` turns the outbox into messages.

pub mod admin;
mod backoff;
mod controls;
pub mod incoming;
mod lanes;
mod line;
mod places;
mod plugin;
mod problems;
mod receiving;
mod routes;
pub mod send_file;
mod sending;
mod settings;
mod silences;
mod supervisor;

use std::sync::Arc;

use async_trait::async_trait;
use pier_botapi::Bot;
use pier_config::ConfigError;
use pier_server::ChannelKind;
use pier_service::chats::Channel;
use pier_service::{Service, ServiceError, WeakService};
use pier_store::DEFAULT_WORKSPACE;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use silences::Silences;

use settings::{MEMBER_PREFIX, Options};

const CHANNEL: &str = "telegram";

pub const KIND: ChannelKind = ChannelKind {
    tools: &[send_file::NAME, plugin::RENAME_TOPIC],
    variable: "TELEGRAM_BOT_TOKEN",
    check_variables: |env| Options::from_env(env).map(drop),
    routes: routes::routes,
    open: |service| Box::pin(async move { Ok(Box::new(Telegram::open(service).await?) as Box<dyn Channel>) }),
};

/// This process's part in the channel. Cheap to clone.
#[derive(Clone)]
pub struct Telegram {
    service: Service,
    options: Arc<Options>,
    silences: Silences,
    /// Tells this start of the process from any other.
    start_id: Arc<str>,
    /// Fires first: nothing more is received.
    deaf: CancellationToken,
    /// Fires last: what is owed is sent, and the bots are left to other processes.
    closing: CancellationToken,
    keepers: TaskTracker,
}

impl Telegram {
    /// Checks the variables and makes no request. A process that executes runs must do this before it takes any, so
    /// that chats have their tools, and nothing runs for a user who is no longer allowed.
    pub async fn open(service: &Service) -> Result<Self, ServiceError> {
        let options = Arc::new(Options::from_env(&service.config.env)?);
        if let Some(token) = &options.token {
            let bot = Bot::new(&service.config.env, &options.api_root, token).await;
            bot.map_err(|error| ConfigError::variable("TELEGRAM_API_ROOT", error))?;
            let members: Vec<_> = options.allowed_users.iter().map(|id| format!("{MEMBER_PREFIX}{id}")).collect();
            service.chats().mirror_members(DEFAULT_WORKSPACE, MEMBER_PREFIX, &members).await?;
        }
        let silences = Silences::default();
        let plugin = plugin::ChatPlugin {
            service: WeakService::of(service),
            options: options.clone(),
            silences: silences.clone(),
        };
        service.chats().register(CHANNEL, Arc::new(plugin));
        let (closing, start_id) = (CancellationToken::new(), uuid::Uuid::now_v7().to_string().into());
        let (service, deaf) = (service.clone(), closing.child_token());
        Ok(Self { service, options, silences, start_id, deaf, closing, keepers: TaskTracker::new() })
    }
}

#[async_trait]
impl Channel for Telegram {
    fn start(&self) {
        self.keepers.spawn(supervisor::supervise(self.clone()));
    }

    fn stop_receiving(&self) {
        self.deaf.cancel();
    }

    async fn close(&self) {
        self.closing.cancel();
        self.keepers.close();
        self.keepers.wait().await;
    }
}
