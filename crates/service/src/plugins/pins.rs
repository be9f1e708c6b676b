//! Every workspace's registered plugins, for commands that run beside the service. Their code is read, and never run.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use pier_store::Inspection;

use super::PluginEntry;
use super::code::{CodeError, Sources};
use super::manifest::Manifest;
use super::registry::{self, Pinned, Registry};
use crate::{OwnerSetup, ServiceError};

pub struct PinnedPlugin {
    pub workspace: String,
    pub entry: PluginEntry,
    digest: Option<String>,
}

impl PinnedPlugin {
    /// The section of the settings that [`Self::all`] reads.
    pub const SECTION: &str = registry::SECTION;

    /// Those that workspaces have saved, and the manifest's for the workspaces that have saved none.
    pub fn all(owner: &OwnerSetup, channel_tools: &[String], database: &Inspection) -> Result<Vec<Self>, ServiceError> {
        let manifest = Manifest::load(owner, channel_tools)?;
        let mut all: BTreeMap<_, _> = manifest.workspaces().map(|id| (id, manifest.of(id))).collect();
        for (id, saved) in &database.sections {
            let unreadable = |error| ServiceError::invalid(format!("workspace {id}'s plugins are unreadable: {error}"));
            all.insert(id, serde_json::from_str::<Registry>(saved).map_err(unreadable)?.plugins);
        }
        let mut plugins = Vec::new();
        for (id, pinned) in all {
            let of_workspace = |Pinned { entry, digest, .. }| Self { workspace: id.clone(), entry, digest };
            plugins.extend(pinned.into_iter().map(of_workspace));
        }
        Ok(plugins)
    }

    /// Why the files are not those that were pinned, if they are not.
    pub fn defect(&self, owner: &OwnerSetup) -> Option<String> {
        self.compare(Sources::find(owner, &self.entry.path).and_then(|sources| Ok(sources.pin()?.0)))
    }

    /// Copies the files as they are now, each below `root` under its whole path, and returns their [`Self::defect`].
    pub fn export(&self, owner: &OwnerSetup, root: &Path) -> io::Result<Option<String>> {
        Ok(self.compare(match Sources::find(owner, &self.entry.path) {
            Ok(sources) => sources.export(&self.entry.path, root)?,
            Err(error) => Err(error),
        }))
    }

    fn compare(&self, found: Result<String, CodeError>) -> Option<String> {
        match found {
            Ok(digest) if Some(&digest) == self.digest.as_ref() => None,
            Ok(_) => Some(CodeError::Changed.to_string()),
            Err(error) => Some(error.to_string()),
        }
    }
}
