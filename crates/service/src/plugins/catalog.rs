//! The plugins that a workspace's runs get, kept for as long as nothing in them changes.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{Fault, FaultCode, Plugin};
use ring::digest::SHA256;

use super::Plugins;
use super::code::hexadecimal;
use super::guests::{Site, granted_secrets};
use super::registry::Registry;
use super::status::Loads;
use crate::builtins::Builtins;
use crate::{Revised, Service, ServiceError, Workspace};

pub struct Catalog {
    /// Of the registry. A run pins it, and stops when it changes.
    pub digest: String,
    pub plugins: Vec<Arc<dyn Plugin>>,
}

/// The newest of each workspace.
#[derive(Default)]
pub(super) struct Catalogs(Mutex<HashMap<String, Known>>);

struct Known {
    revision: i64,
    builtins_key: String,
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
        let listed = if workspace.is_default() { self.listed.extensions().await? } else { None };
        let Builtins { key: builtins_key, plugins: builtins } = Builtins::of(service, workspace).await?;

        let mut all = self.catalogs.0.lock();
        let known = all.get(&workspace.id);
        if let Some(known) = known.filter(|known| known.revision >= workspace.revision) {
            return Ok(known.catalog.clone());
        }
        let guests = self.guests(workspace, known.map(|known| &known.guests))?;
        let catalog =
            match known.filter(|known| Arc::ptr_eq(&known.guests, &guests) && known.builtins_key == builtins_key) {
                Some(known) => known.catalog.clone(),
                None => {
                    let own = guests.core_tools.iter().cloned().chain(builtins);
                    let plugins = own.chain(guests.registered.iter().cloned()).chain(listed).collect();
                    Arc::new(Catalog { digest: guests.digest.clone(), plugins })
                }
            };
        let known = Known { revision: workspace.revision, builtins_key, guests, catalog: catalog.clone() };
        all.insert(workspace.id.clone(), known);
        Ok(catalog)
    }

    /// Ends a deleted workspace's guests, once its threads have closed.
    pub fn forget(&self, workspace: &str) {
        self.catalogs.0.lock().remove(workspace);
    }

    fn guests(&self, workspace: &Workspace, before: Option<&Arc<Guests>>) -> Result<Arc<Guests>, Fault> {
        let unreadable = |error| Fault::new(FaultCode::StorageFailed, error);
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
        let (Registry { plugins, core_tools }, site) = (registry.value, Arc::new(Site::new(&self.owner, workspace)));
        let core_tools = core_tools
            .unwrap_or(workspace.is_default())
            .then(|| if workspace.is_default() { self.listed.core_tools.clone() } else { self.pool.core_tools(&site) });
        let registered = self.pool.registered(&site, plugins)?;
        Ok(Arc::new(Guests { digest, keys_revision, loads: site.loads.clone(), core_tools, registered }))
    }
}

/// The same in every process. Each save changes it, even one that changes nothing else.
pub(super) fn digest(registry: &Revised<Registry>) -> Result<String, ServiceError> {
    let enabled: Vec<_> = registry.value.plugins.iter().filter(|it| it.entry.enabled).collect();
    let text = serde_json::to_vec(&(registry.revision, enabled)).map_err(ServiceError::internal)?;
    Ok(hexadecimal(ring::digest::digest(&SHA256, &text)))
}
