//! A workspace's registered plugins, each with the digest of the code that its operator accepted.

use serde::{Deserialize, Serialize};

use super::code::{Parts, Sources, temporary_folder};
use super::settings::{self, PluginEntry, PluginSettings};
use super::{Plugins, blocking};
use crate::builtins::tool_names;
use crate::{Actor, Revised, Service, ServiceError, Workspace};

pub(super) const SECTION: &str = "plugins";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Registry {
    pub plugins: Vec<Pinned>,
    pub core_tools: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pinned {
    pub entry: PluginEntry,
    /// Only an entry of the manifest can lack it, if its code could not be read at the start.
    pub digest: Option<String>,
    #[serde(default)]
    pub parts: Parts,
}

impl Registry {
    fn shown(self) -> PluginSettings {
        PluginSettings { plugins: self.plugins.into_iter().map(|it| it.entry).collect(), core_tools: self.core_tools }
    }

    /// The entry that declares one of `tools`, and that tool.
    pub fn holder_of(&self, tools: &[&str]) -> Option<(&PluginEntry, &str)> {
        let mut declared =
            self.plugins.iter().flat_map(|it| it.entry.tools.iter().map(|tool| (&it.entry, tool.as_str())));
        declared.find(|(_, tool)| tools.contains(tool))
    }

    /// An edit keeps the pin unless it enables the plugin, or names another version or file.
    fn kept_pin(&self, edited: &PluginEntry) -> Option<(String, Parts)> {
        let Pinned { entry, digest, parts } = self.plugins.iter().find(|it| it.entry.id == edited.id)?;
        let is_same = entry.version == edited.version && entry.path == edited.path;
        digest.clone().filter(|_| is_same && (entry.enabled || !edited.enabled)).map(|digest| (digest, parts.clone()))
    }
}

impl Plugins {
    /// At revision 0 nothing has been saved, and the plugins are the manifest's.
    pub(super) fn registry(&self, workspace: &Workspace) -> Result<Revised<Registry>, ServiceError> {
        let mut registry: Revised<Registry> = workspace.section(SECTION)?;
        if registry.revision == 0 {
            registry.value.plugins = self.manifest.of(&workspace.id);
        }
        Ok(registry)
    }

    pub fn settings(&self, workspace: &Workspace) -> Result<Revised<PluginSettings>, ServiceError> {
        self.registry(workspace).map(|Revised { revision, value }| Revised { revision, value: value.shown() })
    }
}

impl Service {
    /// Reads the code that needs a pin, and runs none of it.
    pub async fn save_plugins(
        &self,
        by: &Actor,
        Revised { revision, value }: Revised<PluginSettings>,
    ) -> Result<Revised<PluginSettings>, ServiceError> {
        let before = self.plugins.registry(&by.workspace)?;
        if before.revision != revision {
            return Err(ServiceError::version_conflict());
        }
        let PluginSettings { plugins, core_tools } = value;
        let (owner, workspace, mut builtin_tools) = (self.owner.clone(), by.workspace.id.clone(), tool_names(self));
        let builtins = self.plugins.builtins_of(&by.workspace)?;
        builtin_tools.extend(builtins.iter().flat_map(|builtin| builtin.declaration().tools).map(|&tool| tool.into()));
        builtin_tools.extend_from_slice(&self.config.channel_tools);
        let pin_all = move || {
            settings::check(&plugins, &workspace, &builtin_tools, &temporary_folder(&owner.env))?;
            let pin = |entry: PluginEntry| {
                let read = || Sources::find(&owner, &entry.path)?.pin();
                let (digest, parts) =
                    before.value.kept_pin(&entry).map_or_else(read, Ok).map_err(|error| entry.invalid(error))?;
                Ok(Pinned { entry, digest: Some(digest), parts })
            };
            plugins.into_iter().map(pin).collect::<Result<_, ServiceError>>()
        };
        let value = Registry { plugins: blocking(pin_all).await?, core_tools };

        // A workspace's admins read the audit, so the entry names no plugin.
        let entry = by.audit("plugins.save", SECTION);
        let saved = self.workspaces.save_as(by, SECTION, Revised { revision, value }, entry).await?;
        Ok(Revised { revision: saved.revision, value: saved.value.shown() })
    }
}
