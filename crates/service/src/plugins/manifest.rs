//! `PI_EXTENSIONS_FILE`: the plugins of each workspace that has never saved its own. It is read once, at the start.

use std::collections::HashMap;
use std::path::Path;

use pier_config::{ConfigError, parse_json, read_text};
use serde_json::{Map, Value};

use super::code::{Sources, temporary_folder};
use super::registry::Pinned;
use super::settings::{self, PluginEntry};
use crate::OwnerSetup;

/// By workspace.
#[derive(Default)]
pub(super) struct Manifest(HashMap<String, Vec<Pinned>>);

impl Manifest {
    pub fn load(owner: &OwnerSetup, channel_tools: &[String]) -> Result<Self, ConfigError> {
        let Some(typed) = owner.env.get("PI_EXTENSIONS_FILE") else { return Ok(Self::default()) };
        let path = owner.paths.resolve(typed);
        let invalid = |cause: String| ConfigError::file(&path, format!("extension_configuration_invalid: {cause}"));
        let text = read_text(&path)?.ok_or_else(|| invalid("no such file (PI_EXTENSIONS_FILE)".into()))?;
        let entries = parse(&text, path.parent().unwrap_or(&path)).map_err(invalid)?;

        let mut manifest = Self::default();
        for mut entry in entries {
            let workspaces =
                entry.workspaces.take().ok_or_else(|| invalid(entry.invalid("it lists no workspaces").message))?;
            let pinned = pin(owner, entry);
            for workspace in workspaces {
                manifest.0.entry(workspace).or_default().push(pinned.clone());
            }
        }
        for (workspace, plugins) in &manifest.0 {
            let entries: Vec<_> = plugins.iter().map(|it| it.entry.clone()).collect();
            settings::check(&entries, workspace, channel_tools, &temporary_folder(&owner.env))
                .map_err(|error| invalid(error.message))?;
        }
        Ok(manifest)
    }

    pub fn workspaces(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn of(&self, workspace: &str) -> Vec<Pinned> {
        self.0.get(workspace).cloned().unwrap_or_default()
    }
}

fn parse(text: &str, folder: &Path) -> Result<Vec<PluginEntry>, String> {
    let parse_entry = |mut fields: Map<String, Value>| {
        fields.entry("enabled").or_insert(true.into());
        let mut entry: PluginEntry = serde_json::from_value(fields.into())?;
        if entry.path.starts_with(".") || entry.path.starts_with("..") {
            entry.path = folder.join(&entry.path).components().collect();
        }
        Ok(entry)
    };
    let document = parse_json(text)?.ok_or("it is empty: expected a list of entries")?;
    let entries = serde_json::from_value::<Vec<_>>(document).and_then(|all| all.into_iter().map(parse_entry).collect());
    entries.map_err(|error| error.to_string())
}

/// Code that cannot be read fails its workspaces' runs, and not the start: they may all have settings of their own.
fn pin(owner: &OwnerSetup, entry: PluginEntry) -> Pinned {
    let pin = Sources::find(owner, &entry.path).and_then(|sources| sources.pin());
    let pin = pin.inspect_err(|error| tracing::warn!(plugin = entry.id, %error, "Cannot pin a plugin of the manifest"));
    let (digest, parts) = pin.ok().unzip();
    Pinned { entry, digest, parts: parts.unwrap_or_default() }
}
