//! What a deployment does, whichever way it is reached: accounts, workspaces and the worker.

mod accounts;
pub mod actions;
mod builtins;
pub mod chats;
mod error;
pub mod models;
mod plugins;
mod runs;
pub mod skills;
pub mod team;
mod telemetry;
mod told;
pub mod usage;
mod worker;
mod workspaces;

use std::ffi::OsString;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::Engine;
use pier_store::Store;
use tokio_util::sync::CancellationToken;

pub use accounts::{Accounts, Login, Operator, token};
pub use builtins::WeakService;
pub use error::{ErrorKind, ServiceError};
pub use pier_owner::OwnerSetup;
pub use plugins::*;
pub use runs::*;
pub use telemetry::*;
pub use workspaces::*;

use worker::{Worker, WorkerOptions};

pub struct Config {
    pub env: Arc<Env>,
    pub paths: Paths,
    pub secrets: Secrets,
    pub store: Store,
    /// The program and the arguments that start a guest.
    pub guest_command: (PathBuf, Vec<OsString>),
    /// The names of the channels' tools, which no plugin may take.
    pub channel_tools: Vec<String>,
}

/// Cheap to clone. It admits runs from the start, and executes them while [`Service::work`] lasts.
#[derive(Clone)]
pub struct Service(Arc<Parts>);

pub struct Parts {
    pub config: Config,
    pub accounts: Accounts,
    pub workspaces: Workspaces,
    pub plugins: Plugins,
    pub logs: Logs,
    store: Store,
    owner: OwnerSetup,
    settings: PiSettings,
    /// The host's own. A workspace's runs have their workspace's.
    engine: Engine,
    worker: Worker,
    feeds: Feeds,
    action_kinds: actions::Kinds,
    team_plugins: team::TeamPlugins,
    channels: chats::Channels,
    metrics: Metrics,
    closed: CancellationToken,
}

impl Service {
    pub async fn open(config: Config) -> Result<Self, ServiceError> {
        let Config { env, paths, secrets, store, guest_command, channel_tools } = &config;
        let (secrets, store) = (secrets.clone(), store.clone());
        let owner =
            OwnerSetup { env: env.clone(), paths: paths.clone(), secrets, guest_command: guest_command.clone() };
        let settings = PiSettings::load(paths)?;
        // So that a bad variable is refused at the start, and not by every run.
        owner.choose_thinking(None, None, &settings)?;
        owner.instructions(&paths.workdir)?;

        let (engine, logs) = (owner.engine(store.clone(), &settings)?, Logs::new(store.clone()));
        Ok(Self(Arc::new(Parts {
            accounts: Accounts::new(store.clone()),
            workspaces: Workspaces::open(engine.clone(), env.clone(), paths.clone()).await?,
            plugins: Plugins::new(&owner, &settings, &engine, &logs, channel_tools)?,
            worker: Worker::new(WorkerOptions::from_env(env)?),
            feeds: Feeds::default(),
            action_kinds: actions::Kinds::default(),
            team_plugins: team::TeamPlugins::default(),
            channels: chats::Channels::default(),
            metrics: Metrics::default(),
            closed: CancellationToken::new(),
            config,
            logs,
            store,
            owner,
            settings,
            engine,
        })))
    }

    /// Releases those who wait for a run or read its events, and stores the last of the runtime logs.
    pub async fn close(&self) {
        self.closed.cancel();
        self.plugins.close().await;
        self.logs.flush().await;
    }
}

impl Deref for Service {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// From milliseconds since the Unix epoch, as the store has them.
fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
