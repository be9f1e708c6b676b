//! Each workspace's plugins: the registry that operators edit, the code that it pins, and the guests that run it.

mod builtin;
mod catalog;
mod check;
mod code;
mod guests;
mod health;
mod list;
mod listed;
mod manifest;
mod pins;
mod registry;
mod settings;
mod status;

use std::sync::{Arc, Weak};
use std::time::Duration;

use pier_config::{ConfigError, PiSettings};
use pier_core::Engine;

pub use builtin::{BuiltinChoice, BuiltinSettings, BuiltinView, News, examine_builtin, launch_builtin};
pub use catalog::Catalog;
pub use check::PluginCheck;
pub use health::{PluginHealth, PluginState};
pub use list::{ListedExtension, PluginList};
pub use pins::PinnedPlugin;
pub use settings::{PluginEntry, PluginSettings};
pub use status::{CodeStatus, Load, PluginSource, PluginStatus};

use crate::OwnerSetup;
use crate::telemetry::Logs;
use builtin::Launches;
use catalog::Catalogs;
use guests::Pool;
use health::Boards;
use listed::Listed;
use manifest::Manifest;

/// No registered plugin and no service plugin may take one of these, nor a channel's tool, in any thread.
const CORE_TOOLS: &[&str] = &["read", "write", "edit", "bash"];

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

pub struct Plugins {
    owner: OwnerSetup,
    listed: Listed,
    manifest: Manifest,
    catalogs: Catalogs,
    pool: Arc<Pool>,
    launches: Launches,
    boards: Boards,
}

impl Plugins {
    pub(crate) fn new(
        owner: &OwnerSetup,
        settings: &PiSettings,
        engine: &Engine,
        logs: &Logs,
        channel_tools: &[String],
    ) -> Result<Self, ConfigError> {
        let boards = Boards::new(logs.clone());
        let listed = Listed::new(owner, settings, engine, boards.of(pier_store::DEFAULT_WORKSPACE), channel_tools)?;
        let (manifest, pool) = (Manifest::load(owner, channel_tools)?, Arc::default());
        tokio::spawn(sweep(Arc::downgrade(&pool)));
        let (catalogs, launches) = Default::default();
        Ok(Self { owner: owner.clone(), listed, manifest, catalogs, pool, launches, boards })
    }
}

async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(pool) = pool.upgrade() else { return };
        blocking(move || pool.end_idle_guests()).await;
    }
}

/// Runs work on files where it holds up no other task.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
