//! How each plugin is doing. Nothing is run to find out.

use std::collections::HashMap;

use parking_lot::Mutex;
use pier_core::{FaultCode, PluginError};
use serde::Serialize;
use utoipa::ToSchema;

use super::code::{ChangedFile, Sources};
use super::guests::CORE_TOOLS_ID;
use super::health::Reporter;
use super::registry::Pinned;
use super::{News, PluginHealth, PluginState, Plugins, blocking};
use crate::{OwnerSetup, ServiceError, Workspace};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginStatus {
    /// For one of `PI_PLUGINS`, its path or its package's name.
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
    /// What a built-in or one of `PI_PLUGINS` has reported, and not withdrawn.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PluginSource {
    Registry,
    Manifest,
    /// `PI_PLUGINS`.
    Environment,
    /// A built-in, or a tenant's core tools.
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
pub(super) struct Loads {
    last: Mutex<HashMap<String, Load>>,
    reporters: Vec<Reporter>,
}

impl PluginSource {
    /// Of the entries of a registry at this revision.
    pub(super) fn of_revision(revision: i64) -> Self {
        if revision == 0 { Self::Manifest } else { Self::Registry }
    }
}

impl Loads {
    pub fn new(reporters: Vec<Reporter>) -> Self {
        Self { last: Mutex::default(), reporters }
    }

    pub fn succeed(&self, id: &str) {
        self.last.lock().insert(id.to_owned(), Load::Loaded);
        self.show(id, News::Loaded);
    }

    /// The detail may quote the plugin or name the host's files, so it is kept for operators and left out of the error.
    pub fn fail(&self, id: &str, code: FaultCode, detail: String) -> PluginError {
        self.show(id, News::Failed(code.name().into()));
        self.last
            .lock()
            .insert(id.to_owned(), Load::Failed { code: code.name().into(), message: format!("{detail:.2000}") });
        PluginError::coded(code, format!("the plugin {id} cannot load; its status tells an operator why"))
    }

    pub fn last(&self, id: &str) -> Option<Load> {
        self.last.lock().get(id).cloned()
    }

    fn show(&self, id: &str, news: News) {
        if let Some(reporter) = self.reporters.iter().find(|reporter| reporter.name == id) {
            reporter.show(news);
        }
    }
}

impl Plugins {
    /// This reads all the registered plugins' code.
    pub async fn status(&self, workspace: &Workspace) -> Result<Vec<PluginStatus>, ServiceError> {
        let (registry, owner) = (self.registry(workspace)?, self.owner.clone());
        let loads = self.catalogs.loads(&workspace.id, &super::catalog::digest(&registry)?);
        let source = PluginSource::of_revision(registry.revision);
        let health = self.health(&workspace.id).borrow().clone();
        let mut unregistered = Vec::new();
        for builtin in self.builtins_of(workspace)? {
            unregistered.push(reported(builtin.declaration().name, PluginSource::Builtin, &health));
        }
        if workspace.is_default() {
            let listed = self.listed.list.extensions.iter();
            unregistered.extend(listed.map(|listed| reported(&listed.name, PluginSource::Environment, &health)));
        } else if registry.value.core_tools == Some(true) {
            unregistered.push(unpinned(CORE_TOOLS_ID, PluginSource::Builtin, loads.last(CORE_TOOLS_ID)));
        }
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
                problems: Vec::new(),
            }
        };
        let mut all: Vec<_> = blocking(move || registry.value.plugins.into_iter().map(examine).collect()).await;
        all.extend(unregistered);
        Ok(all)
    }
}

fn unpinned(id: &str, source: PluginSource, last_load: Option<Load>) -> PluginStatus {
    let (id, code, problems) = (id.to_owned(), CodeStatus::Unpinned, Vec::new());
    PluginStatus {
        id,
        source,
        enabled: true,
        code,
        digest: None,
        changed: Vec::new(),
        problem: None,
        last_load,
        problems,
    }
}

fn reported(id: &str, source: PluginSource, health: &[PluginHealth]) -> PluginStatus {
    let Some(PluginHealth { state, problems, .. }) = health.iter().find(|it| it.name == id && it.source == source)
    else {
        return unpinned(id, source, None);
    };
    let code = FaultCode::ExtensionLoadFailed.name().into();
    let last_load = match state {
        PluginState::Waiting => None,
        PluginState::Loaded => Some(Load::Loaded),
        PluginState::Failed => Some(Load::Failed { code, message: problems.last().cloned().unwrap_or_default() }),
    };
    PluginStatus { problems: problems.clone(), ..unpinned(id, source, last_load) }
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
