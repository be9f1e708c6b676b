use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pier_config::{Paths, Secrets};
use pier_core::Engine;
use pier_model::Registry;
use pier_store::{DEFAULT_WORKSPACE, Versioned, WorkspaceRecord};
use serde::de::DeserializeOwned;

use super::secrets::SECRETS;
use super::settings::{GENERAL, KEYS, MODEL};
use super::{GeneralSettings, Member, ModelSettings, Revised, WorkspaceSecrets, Workspaces};
use crate::ServiceError;
use crate::team::Sections;

/// A workspace at one revision.
pub struct Workspace {
    pub id: String,
    pub name: String,
    pub revision: i64,
    pub deployment_paused: bool,
    pub general: GeneralSettings,
    pub model: ModelSettings,
    pub members: Vec<Member>,
    /// With its own budgets, providers, keys and secrets. Only the default workspace's has the host's too.
    pub engine: Engine,
    /// Where its tools work: the owner's folder for the default workspace, and a folder in `data` for a tenant.
    pub folder: PathBuf,
    /// All its files, which go when it is deleted. Neither folder need exist yet.
    pub data: PathBuf,
    /// The edition of the host's logins that `engine` has. A tenant has none of them, and so 0.
    pub(crate) logins: u64,
    pub(crate) secrets: WorkspaceSecrets,
    pub(crate) team: Sections,
    pub(super) operator_id: Option<String>,
    sections: BTreeMap<String, Versioned>,
}

impl Workspace {
    pub(super) fn new(all: &Workspaces, id: &str, record: WorkspaceRecord) -> Result<Self, ServiceError> {
        let WorkspaceRecord { name, operator_id, revision, deployment_paused, members, sections } = record;
        let (general, model): (GeneralSettings, ModelSettings) =
            (read(&sections, GENERAL)?.value, read(&sections, MODEL)?.value);
        let data = all.paths.data.join("workspaces").join(id);
        let (mut engine, logins, folder) = match id {
            DEFAULT_WORKSPACE => {
                let (edition, models) = all.logins.models();
                (Engine { models, ..all.engine.clone() }, edition, all.paths.workdir.clone())
            }
            _ => (all.tenant_engine()?, 0, data.join("work")),
        };

        let sealed: BTreeMap<String, String> = read(&sections, KEYS)?.value;
        let keys = sealed
            .into_iter()
            .filter_map(|(provider, sealed)| Some((all.vault.unseal(&key_owner(id, &provider), &sealed)?, provider)));
        let registrations = model.registrations(keys.map(|(key, provider)| (provider, key)));
        // The catalog may have changed under settings that were valid. Runs then fail, and the settings can be mended.
        match engine.models.with_providers(registrations) {
            Ok(models) => engine.models = models,
            Err(error) => tracing::error!(code = "configuration_invalid", workspace = id, %error),
        }
        general.apply(&mut engine.policy.budget);
        let secrets = WorkspaceSecrets::unseal(&all.vault, id, read(&sections, SECRETS)?);
        secrets.values.values().for_each(|value| engine.secrets.add(value));
        let team = Sections::read(all, id, &sections, &engine.secrets)?;

        let members = members.into_iter().map(Member::from).collect();
        Ok(Self {
            id: id.to_owned(),
            name,
            revision,
            deployment_paused,
            general,
            model,
            members,
            engine,
            folder,
            data,
            logins,
            secrets,
            team,
            operator_id,
            sections,
        })
    }

    pub fn is_default(&self) -> bool {
        self.id == DEFAULT_WORKSPACE
    }

    pub fn operator_id(&self) -> Option<&str> {
        self.operator_id.as_deref()
    }

    /// Fails while it or the deployment is paused.
    pub fn check_pauses(&self) -> Result<(), ServiceError> {
        Ok(crate::worker::check_pauses(self)?)
    }

    pub fn member(&self, id: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.id == id)
    }

    /// One that was never saved has its default value, at revision 0.
    pub fn section<T: DeserializeOwned + Default>(&self, name: &str) -> Result<Revised<T>, ServiceError> {
        read(&self.sections, name)
    }
}

impl Workspaces {
    /// It has none of the host's keys, files or secrets: only its way to the network.
    pub(super) fn tenant_engine(&self) -> Result<Engine, ServiceError> {
        let is_for_network =
            |(name, _): &(&str, &str)| name.to_uppercase().ends_with("_PROXY") || name.starts_with("SSL_CERT_");
        let (env, secrets) = (Arc::new(self.env.iter().filter(is_for_network).collect()), Secrets::default());
        let nowhere = self.paths.data.join("workspaces/none");
        let paths = Paths { auth_file: nowhere.join("auth.json"), agent: nowhere, ..self.paths.clone() };
        let models = Registry::load(&paths, env, secrets.clone())?;
        Ok(Engine { models, secrets, settings: Arc::default(), ..self.engine.clone() })
    }
}

pub(super) fn key_owner(workspace: &str, provider: &str) -> String {
    format!("{workspace} key {provider}")
}

fn read<T: DeserializeOwned + Default>(
    sections: &BTreeMap<String, Versioned>,
    name: &str,
) -> Result<Revised<T>, ServiceError> {
    let Some(Versioned { revision, body }) = sections.get(name) else {
        return Ok(Revised { revision: 0, value: T::default() });
    };
    Ok(Revised { revision: *revision, value: serde_json::from_str(body).map_err(ServiceError::internal)? })
}
