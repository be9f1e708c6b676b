//! A built-in's settings and its sealed secrets, which share one section of the workspace and so change together.

use std::collections::BTreeMap;
use std::sync::Arc;

use pier_config::Secrets;
use pier_store::{Audit, Inspection, Versioned};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Team;
use crate::runs::to_json;
use crate::{Actor, ErrorKind, Revised, ServiceError, Workspace, Workspaces};

const PREFIX: &str = "team.";

pub trait Settings: Serialize + DeserializeOwned + Default {
    /// The name in the built-in's declaration.
    const PLUGIN: &'static str;

    /// What the workspaces of a database have saved, read without a service.
    fn saved_in(database: &Inspection) -> Vec<Self> {
        let start = format!("{PREFIX}{} ", Self::PLUGIN);
        let own = database.team_sections.iter().filter(|(name, _)| name.starts_with(&start));
        let read = |body: &str| serde_json::from_value(serde_json::from_str::<Section>(body).ok()?.value).ok();
        own.filter_map(|(_, body)| read(body)).collect()
    }
}

/// By name, a new value, or `None` to erase it. Other secrets are kept.
pub type SecretChanges<'a> = &'a [(&'a str, Option<&'a str>)];

/// By built-in.
pub(crate) struct Sections(BTreeMap<String, Section>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Section {
    /// Counts the operator's saves. The row's own revision counts renewals too.
    revision: i64,
    value: Value,
    sealed: BTreeMap<String, String>,
    #[serde(skip)]
    row_revision: i64,
    #[serde(skip)]
    secrets: BTreeMap<String, String>,
}

impl Sections {
    /// Unseals their secrets, and adds those to `known`.
    pub fn read(
        all: &Workspaces,
        workspace: &str,
        rows: &BTreeMap<String, Versioned>,
        known: &Secrets,
    ) -> Result<Self, ServiceError> {
        let mut sections = BTreeMap::new();
        for (name, Versioned { revision, body }) in rows {
            let Some(plugin) = name.strip_prefix(PREFIX) else { continue };
            let section: Section = serde_json::from_str(body).map_err(ServiceError::internal)?;
            let unseal = |(name, sealed): (&String, &String)| {
                Some((name.clone(), all.unseal(workspace, &seal_name(plugin, name), sealed)?))
            };
            let secrets: BTreeMap<_, _> = section.sealed.iter().filter_map(unseal).collect();
            secrets.iter().for_each(|(name, secret)| known.add_edition(&seal_name(plugin, name), secret));
            sections.insert(plugin.to_owned(), Section { row_revision: *revision, secrets, ..section });
        }
        Ok(Self(sections))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, plugin: &str) -> bool {
        self.0.contains_key(plugin)
    }

    /// Every save raises it.
    pub fn revision(&self) -> i64 {
        self.0.values().map(|section| section.revision).sum()
    }
}

impl Workspace {
    /// Those that were never saved have their default value, at revision 0.
    pub fn settings<S: Settings>(&self) -> Result<Revised<S>, ServiceError> {
        let Some(Section { revision, value, .. }) = self.team.0.get(S::PLUGIN) else {
            return Ok(Revised { revision: 0, value: S::default() });
        };
        Ok(Revised { revision: *revision, value: S::deserialize(value).map_err(ServiceError::internal)? })
    }

    /// One of the built-in's secrets, in the clear.
    pub fn sealed<S: Settings>(&self, name: &str) -> Option<&str> {
        self.team.0.get(S::PLUGIN)?.secrets.get(name).map(String::as_str)
    }
}

impl Team<'_> {
    /// Saves an operator's change with its audit entry, which stops the workspace's runs under way.
    pub async fn save<S: Settings>(
        self,
        by: &Actor,
        Revised { revision, value }: Revised<S>,
        secrets: SecretChanges<'_>,
    ) -> Result<Revised<S>, ServiceError> {
        if by.operator.is_none() {
            return Err(ServiceError::forbidden("only the workspace's operator may do that"));
        }
        let (json, next) = (serde_json::to_value(&value).map_err(ServiceError::internal)?, revision.saturating_add(1));
        let replace = |section: &mut Section| {
            section.value = json.clone();
            std::mem::replace(&mut section.revision, next) == revision
        };
        let entry = Audit { version: Some(next), ..by.audit("plugins.save", S::PLUGIN) };
        let is_saved = self.write(&by.workspace.id, S::PLUGIN, replace, secrets, Some(entry)).await?;
        is_saved.then_some(Revised { revision: next, value }).ok_or_else(ServiceError::version_conflict)
    }

    /// Replaces secrets and disturbs no run. False unless the secret that `expected` names still has that value.
    pub async fn renew<S: Settings>(
        self,
        workspace: &str,
        (name, expected): (&str, &str),
        secrets: SecretChanges<'_>,
    ) -> Result<bool, ServiceError> {
        let is_current = |section: &mut Section| section.secrets.get(name).is_some_and(|secret| secret == expected);
        self.write(workspace, S::PLUGIN, is_current, secrets, None).await
    }

    /// All that have saved these settings.
    pub async fn workspaces<S: Settings>(self) -> Result<Vec<Arc<Workspace>>, ServiceError> {
        let mut found = Vec::new();
        for id in self.0.store.workspaces_with(&format!("{PREFIX}{}", S::PLUGIN)).await? {
            match self.0.workspaces.snapshot(&id).await {
                Err(error) if error.kind == ErrorKind::NotFound => {}
                snapshot => found.push(snapshot?),
            }
        }
        Ok(found)
    }

    /// False if `change` refuses the section as it is now.
    async fn write(
        self,
        id: &str,
        plugin: &str,
        change: impl Fn(&mut Section) -> bool,
        secrets: SecretChanges<'_>,
        entry: Option<Audit>,
    ) -> Result<bool, ServiceError> {
        loop {
            let workspace = self.0.workspaces.snapshot(id).await?;
            let mut section = workspace.team.0.get(plugin).cloned().unwrap_or_default();
            if !change(&mut section) {
                return Ok(false);
            }
            for &(name, secret) in secrets {
                let Some(secret) = secret else {
                    section.sealed.remove(name);
                    continue;
                };
                // Work under way goes on with the snapshot that it has.
                workspace.engine.secrets.add_edition(&seal_name(plugin, name), secret);
                section.sealed.insert(name.to_owned(), self.0.workspaces.seal(id, &seal_name(plugin, name), secret)?);
            }
            let (name, body) = (format!("{PREFIX}{plugin}"), to_json(&section)?);
            if self.0.store.save_settings(id, &name, section.row_revision, body, entry.clone()).await?.is_some() {
                return Ok(true);
            }
        }
    }
}

fn seal_name(plugin: &str, secret: &str) -> String {
    format!("{PREFIX}{plugin} {secret}")
}
