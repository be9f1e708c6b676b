//! The plugins that a workspace's runs get, kept for as long as nothing in them changes.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{Fault, FaultCode, Plugin};
use ring::digest::SHA256;

use super::Plugins;
use super::builtin::{self, Launch};
use super::code::hexadecimal;
use super::guests::{Site, granted_secrets};
use super::registry::Registry;
use super::status::{Loads, PluginSource};
use crate::builtins::Builtins;
use crate::{Revised, Service, ServiceError, Workspace};

pub struct Catalog {
    /// Of the registry and the built-ins' saved settings. A run pins it, and stops when it changes.
    pub digest: String,
    pub plugins: Vec<Arc<dyn Plugin>>,
}

/// The newest of each workspace.
#[derive(Default)]
pub(super) struct Catalogs(Mutex<HashMap<String, Known>>);

struct Known {
    revision: i64,
    builtins_key: String,
    launches: Vec<Arc<Launch>>,
    guests: Arc<Guests>,
    catalog: Arc<Catalog>,
}

/// The part of a catalog that follows from the registry. Other changes to the workspace leave its processes alone.
struct Guests {
    digest: String,
    /// A guest knows the secrets of the revision that it began with.
    keys_revision: i64,
    loads: Arc<Loads>,
    core_tools: Option<Arc<dyn Plugin>>,
    registered: Vec<Arc<dyn Plugin>>,
}

impl Catalogs {
    pub fn loads(&self, workspace: &str, digest: &str) -> Arc<Loads> {
        let known = self.0.lock().get(workspace).map(|known| known.guests.clone());
        known.filter(|guests| guests.digest == digest).map(|guests| guests.loads.clone()).unwrap_or_default()
    }
}

impl Plugins {
    /// The same `Arc` for as long as nothing in it changes: a thread stays open only that long.
    /// It starts no registered plugin.
    pub async fn catalog(&self, service: &Service, workspace: &Arc<Workspace>) -> Result<Arc<Catalog>, Fault> {
        if let Some(known) = self.catalogs.0.lock().get(&workspace.id).filter(|it| it.revision >= workspace.revision) {
            return Ok(known.catalog.clone());
        }
        let launches = self.launch_builtins(service, workspace).map_err(unreadable)?;
        let launched = || launches.iter().filter_map(|launch| launch.plugin.clone());
        let listed = if workspace.is_default() { self.listed.extensions(launched().collect()).await? } else { None };
        let Builtins { key: builtins_key, plugins: builtins } = Builtins::of(service, workspace).await?;

        let mut all = self.catalogs.0.lock();
        let known = all.get(&workspace.id);
        if let Some(known) = known.filter(|known| known.revision >= workspace.revision) {
            return Ok(known.catalog.clone());
        }
        let guests = self.guests(workspace, known.map(|known| &known.guests))?;
        let saves = builtin::saved(workspace).map_err(unreadable)?.revision + workspace.team.revision();
        let digest = format!("{}.{saves}", guests.digest);
        let is_same = |known: &&Known| {
            Arc::ptr_eq(&known.guests, &guests)
                && known.catalog.digest == digest
                && known.builtins_key == builtins_key
                && known.launches.iter().map(Arc::as_ptr).eq(launches.iter().map(Arc::as_ptr))
        };
        let catalog = match known.filter(is_same) {
            Some(known) => known.catalog.clone(),
            None => {
                let own = guests.core_tools.iter().cloned().chain(builtins).chain(launched());
                let plugins = own.chain(guests.registered.iter().cloned()).chain(listed).collect();
                Arc::new(Catalog { digest, plugins })
            }
        };
        let known = Known { revision: workspace.revision, builtins_key, launches, guests, catalog: catalog.clone() };
        all.insert(workspace.id.clone(), known);
        Ok(catalog)
    }

    /// Ends a deleted workspace's guests and built-ins, once its threads have closed.
    pub fn forget(&self, workspace: &str) {
        self.catalogs.0.lock().remove(workspace);
        self.launches.forget(workspace);
        self.boards.forget(workspace);
    }

    /// Ends every workspace's.
    pub(crate) async fn close(&self) {
        let known = std::mem::take(&mut *self.catalogs.0.lock());
        let listed = self.listed.loaded();
        let plugins: Vec<_> = known.values().flat_map(|known| known.catalog.plugins.clone()).chain(listed).collect();
        let closing: Vec<_> = plugins.iter().map(|plugin| plugin.close()).collect();
        futures_util::future::join_all(closing).await;
        self.launches.clear();
    }

    fn guests(&self, workspace: &Workspace, before: Option<&Arc<Guests>>) -> Result<Arc<Guests>, Fault> {
        let registry = self.registry(workspace).map_err(unreadable)?;
        let digest = digest(&registry).map_err(unreadable)?;
        // Each revision of a tenant starts without the host's secrets.
        for trust in registry.value.plugins.iter().flat_map(|it| it.entry.trust()) {
            granted_secrets(&self.owner, &trust).for_each(|(_, value)| workspace.engine.secrets.add(value));
        }
        let keys_revision = workspace.section::<serde::de::IgnoredAny>("keys").map_err(unreadable)?.revision;
        if let Some(before) = before.filter(|it| it.digest == digest && it.keys_revision == keys_revision) {
            return Ok(before.clone());
        }
        let (Registry { plugins, core_tools }, board) = (registry.value, self.boards.of(&workspace.id));
        let (source, enabled) =
            (PluginSource::of_revision(registry.revision), plugins.iter().filter(|it| it.entry.enabled));
        let loads =
            Loads::new(enabled.map(|it| board.enter(&it.entry.id, source, &workspace.engine.secrets)).collect());
        let site = Arc::new(Site::new(&self.owner, workspace, loads));
        let core_tools = core_tools
            .unwrap_or(workspace.is_default())
            .then(|| if workspace.is_default() { self.listed.core_tools.clone() } else { self.pool.core_tools(&site) });
        let registered = self.pool.registered(&site, plugins)?;
        Ok(Arc::new(Guests { digest, keys_revision, loads: site.loads.clone(), core_tools, registered }))
    }
}

fn unreadable(error: ServiceError) -> Fault {
    Fault::new(FaultCode::StorageFailed, error)
}

/// The same in every process. Each save changes it, even one that changes nothing else.
pub(super) fn digest(registry: &Revised<Registry>) -> Result<String, ServiceError> {
    let enabled: Vec<_> = registry.value.plugins.iter().filter(|it| it.entry.enabled).collect();
    let text = serde_json::to_vec(&(registry.revision, enabled)).map_err(ServiceError::internal)?;
    Ok(hexadecimal(ring::digest::digest(&SHA256, &text)))
}
