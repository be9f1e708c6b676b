//! The guests of registered plugins. A workspace's plugins share one if they have the same trust and engine, and
//! workspaces share none. A guest starts with its first thread, and ends some time after its last.

mod launch;
mod pool;
mod terms;

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use pier_core::{FaultCode, Host, Instance, Plugin, PluginError};
use pier_extensions::Extensions;
use pier_sandbox::{JsEngine, Trust};
use tokio::sync::Mutex;

pub(super) use launch::{Site, granted_secrets};
pub(super) use pool::Pool;

use super::blocking;
use super::registry::Pinned;

/// No entry can have it.
pub(super) const CORE_TOOLS_ID: &str = "core tools";

pub(super) struct Guest {
    site: Arc<Site>,
    lodgers: Lodgers,
    /// With the time at which it was last seen in use.
    running: Mutex<Option<(Arc<Extensions>, Instant)>>,
}

#[derive(Clone)]
enum Lodgers {
    CoreTools,
    Registered { trust: Trust, engine: JsEngine, plugins: Vec<Pinned> },
}

impl Pool {
    /// A tenant's.
    pub fn core_tools(&self, site: &Arc<Site>) -> Arc<dyn Plugin> {
        self.guest(site, Lodgers::CoreTools)
    }

    /// In the order of their first plugins.
    pub fn registered(&self, site: &Arc<Site>, plugins: Vec<Pinned>) -> Result<Vec<Arc<dyn Plugin>>, PluginError> {
        let mut groups: Vec<((Trust, JsEngine), Vec<Pinned>)> = Vec::new();
        for plugin in plugins.into_iter().filter(|it| it.entry.enabled) {
            let invalid = |cause| PluginError::coded(FaultCode::ExtensionConfigurationInvalid, cause);
            let key = (plugin.entry.trust().map_err(invalid)?, plugin.entry.engine);
            match groups.iter_mut().find(|(other, _)| *other == key) {
                Some((_, group)) => group.push(plugin),
                None => groups.push((key, vec![plugin])),
            }
        }
        let guest = |((trust, engine), plugins)| self.guest(site, Lodgers::Registered { trust, engine, plugins });
        Ok(groups.into_iter().map(guest).collect())
    }

    fn guest(&self, site: &Arc<Site>, lodgers: Lodgers) -> Arc<dyn Plugin> {
        let guest = Arc::new(Guest { site: site.clone(), lodgers, running: Mutex::default() });
        self.add(&guest);
        guest
    }
}

impl Guest {
    async fn extensions(&self) -> Result<Arc<Extensions>, PluginError> {
        let mut running = self.running.lock().await;
        let extensions = match running.take() {
            Some((extensions, _)) => extensions,
            None => {
                let (site, lodgers) = (self.site.clone(), self.lodgers.clone());
                Arc::new(blocking(move || site.launch(lodgers)).await?)
            }
        };
        *running = Some((extensions.clone(), Instant::now()));
        Ok(extensions)
    }

    /// For a process that could not start.
    fn fail_all(&self, cause: PluginError) -> PluginError {
        let ids = match &self.lodgers {
            Lodgers::CoreTools => vec![CORE_TOOLS_ID],
            Lodgers::Registered { plugins, .. } => plugins.iter().map(|it| it.entry.id.as_str()).collect(),
        };
        let fail = |id| self.site.loads.fail(id, FaultCode::ExtensionLoadFailed, cause.message.clone());
        let errors: Vec<_> = ids.into_iter().map(fail).collect();
        errors.into_iter().next().unwrap_or(cause)
    }

    /// Saving refuses a name that is taken, but the manifest and a later Pier may still bring one.
    fn check_names(&self, host: &dyn Host) -> Result<(), PluginError> {
        let Lodgers::Registered { plugins, .. } = &self.lodgers else { return Ok(()) };
        let present = host.tools();
        for Pinned { entry, .. } in plugins {
            if let Some(tool) = entry.tools.iter().find(|tool| present.iter().any(|spec| spec.tool.name == **tool)) {
                let detail = format!("the tool name {tool} is taken");
                return Err(self.site.loads.fail(&entry.id, FaultCode::ExtensionToolCollision, detail));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Plugin for Guest {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        self.check_names(&*host)?;
        let attached = self.extensions().await?.attach(host).await;
        attached.map_err(|error| if error.code == FaultCode::PluginFailed { self.fail_all(error) } else { error })
    }

    async fn close(&self) {
        let running = self.running.lock().await.take();
        if let Some((extensions, _)) = running {
            extensions.close().await;
        }
    }
}
