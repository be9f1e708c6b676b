//! Which plugins a workspace's runs get.

mod listed;

use std::sync::Arc;

use pier_config::{ConfigError, PiSettings};
use pier_core::{Engine, Fault, Plugin};
use tokio::sync::OnceCell;

use crate::telemetry::Logs;
use crate::{OwnerSetup, Service, Workspace};
use listed::Listed;

#[derive(Default)]
pub struct Catalog {
    /// A run pins it, and stops when it changes.
    pub digest: String,
    pub plugins: Vec<Arc<dyn Plugin>>,
}

pub struct Plugins {
    listed: Listed,
    of_default: OnceCell<Arc<Catalog>>,
    of_tenants: Arc<Catalog>,
}

impl Plugins {
    pub(crate) fn new(
        owner: &OwnerSetup,
        settings: &PiSettings,
        engine: &Engine,
        logs: &Logs,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            listed: Listed::new(owner, settings, engine, logs)?,
            of_default: OnceCell::new(),
            of_tenants: Arc::default(),
        })
    }

    /// The same `Arc` for as long as nothing in it changes: a thread stays open only that long.
    pub async fn catalog(&self, _: &Service, workspace: &Arc<Workspace>) -> Result<Arc<Catalog>, Fault> {
        if !workspace.is_default() {
            return Ok(self.of_tenants.clone());
        }
        let assemble = || async {
            let plugins = std::iter::once(self.listed.core_tools.clone()).chain(self.listed.extensions().await?);
            Ok(Arc::new(Catalog { plugins: plugins.collect(), ..Catalog::default() }))
        };
        self.of_default.get_or_try_init(assemble).await.cloned()
    }
}
