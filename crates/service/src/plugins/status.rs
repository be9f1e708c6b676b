//! How each plugin is doing. Nothing is run to find out.

use std::collections::HashMap;

use parking_lot::Mutex;
use pier_core::{FaultCode, PluginError};
use serde::Serialize;
use utoipa::ToSchema;

use super::code::{ChangedFile, Sources};
use super::guests::CORE_TOOLS_ID;
use super::registry::Pinned;
use super::{Plugins, blocking};
use crate::{OwnerSetup, ServiceError, Workspace};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginStatus {
    /// For one of `PI_PLUGINS`, its path.
    pub id: String,
    pub source: PluginSource,
    pub enabled: bool,
    pub code: CodeStatus,
    /// The SHA-256 of what was pinned.
    pub digest: Option<String>,
    /// What differs from the pin.
    pub changed: Vec<ChangedFile>,
    /// Why the code is unavailable.
    pub problem: Option<String>,
    /// In the process that answers, under the present settings.
    pub last_load: Option<Load>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PluginSource {
    Registry,
    Manifest,
    /// `PI_PLUGINS`.
    Environment,
    /// A tenant's core tools.
    Builtin,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CodeStatus {
    /// The files are those that were pinned. That does not say that they work.
    Verified,
    Changed,
    Unavailable,
    Unpinned,
}

#[derive(Clone, Serialize, ToSchema)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Load {
    Loaded,
    Failed { code: String, message: String },
}

/// How each plugin's last load ended, by its id.
#[derive(Default)]
pub(super) struct Loads(Mutex<HashMap<String, Load>>);

impl Loads {
    pub fn succeed(&self, id: &str) {
        self.0.lock().insert(id.to_owned(), Load::Loaded);
    }

    /// The detail may quote the plugin or name the host's files, so it is kept for operators and left out of the error.
    pub fn fail(&self, id: &str, code: FaultCode, detail: String) -> PluginError {
        self.0
            .lock()
            .insert(id.to_owned(), Load::Failed { code: code.name().into(), message: format!("{detail:.2000}") });
        PluginError::coded(code, format!("the plugin {id} cannot load; its status tells an operator why"))
    }

    pub fn last(&self, id: &str) -> Option<Load> {
        self.0.lock().get(id).cloned()
    }
}

impl Plugins {
    /// This reads all the registered plugins' code.
    pub async fn status(&self, workspace: &Workspace) -> Result<Vec<PluginStatus>, ServiceError> {
        let (registry, owner) = (self.registry(workspace)?, self.owner.clone());
        let loads = self.catalogs.loads(&workspace.id, &super::catalog::digest(&registry)?);
        let source = if registry.revision == 0 { PluginSource::Manifest } else { PluginSource::Registry };
        let unregistered = match registry.value.core_tools {
            _ if workspace.is_default() => {
                self.listed.loads().map(|(id, load)| unpinned(id, PluginSource::Environment, load)).collect()
            }
            Some(true) => vec![unpinned(CORE_TOOLS_ID.into(), PluginSource::Builtin, loads.last(CORE_TOOLS_ID))],
            _ => Vec::new(),
        };
        let examine = move |plugin: Pinned| {
            let (code, changed, problem) = verify(&owner, &plugin);
            let Pinned { entry, digest, .. } = plugin;
            PluginStatus {
                last_load: loads.last(&entry.id),
                id: entry.id,
                source,
                enabled: entry.enabled,
                code,
                digest,
                changed,
                problem,
            }
        };
        let mut all: Vec<_> = blocking(move || registry.value.plugins.into_iter().map(examine).collect()).await;
        all.extend(unregistered);
        Ok(all)
    }
}

fn unpinned(id: String, source: PluginSource, last_load: Option<Load>) -> PluginStatus {
    PluginStatus {
        id,
        source,
        enabled: true,
        code: CodeStatus::Unpinned,
        digest: None,
        changed: Vec::new(),
        problem: None,
        last_load,
    }
}

fn verify(
    owner: &OwnerSetup,
    Pinned { entry, digest, parts }: &Pinned,
) -> (CodeStatus, Vec<ChangedFile>, Option<String>) {
    match Sources::find(owner, &entry.path).and_then(|sources| sources.pin()) {
        Ok((now, _)) if Some(&now) == digest.as_ref() => (CodeStatus::Verified, Vec::new(), None),
        Ok((_, now)) => (CodeStatus::Changed, now.changes_since(parts), None),
        Err(error) => (CodeStatus::Unavailable, Vec::new(), Some(error.to_string())),
    }
}
