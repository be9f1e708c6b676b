//! Workspaces: the tenants. Each has its own members, settings, keys, budgets and folder.

mod actor;
mod logins;
mod members;
mod secrets;
mod settings;
mod vault;
mod workspace;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{Env, Paths};
use pier_core::Engine;
use pier_store::{AuditRecord, DEFAULT_WORKSPACE, Store};
use serde::Serialize;
use utoipa::ToSchema;

pub use actor::{Actor, Role};
pub use members::{ApiToken, Member, NewApiToken};
pub(crate) use secrets::WorkspaceSecrets;
pub use settings::{GeneralSettings, ModelSettings, Revised};
pub use vault::VaultKey;
pub use workspace::Workspace;

use crate::accounts::token;
use crate::error::checked_name;
use crate::{Operator, ServiceError};
use logins::Logins;
use vault::Vault;

/// The member of the default workspace whom `PIER_API_TOKEN` stands for.
pub(crate) const DEFAULT_OWNER: &str = "owner";

pub struct Workspaces {
    /// The host's own, which the default workspace builds on.
    engine: Engine,
    logins: Logins,
    env: Arc<Env>,
    paths: Paths,
    vault: Vault,
    owner_token_hash: Option<String>,
    snapshots: Mutex<HashMap<String, Arc<Workspace>>>,
}

#[derive(Serialize, ToSchema)]
pub struct WorkspaceName {
    pub id: String,
    pub name: String,
}

#[derive(Serialize, ToSchema)]
pub struct AuditEntry {
    pub id: String,
    /// `operator:ID` or `member:ID`.
    pub actor: String,
    pub action: String,
    pub target: String,
    pub version: Option<i64>,
    /// Milliseconds since the Unix epoch.
    pub at: i64,
}

impl Workspaces {
    pub(crate) async fn open(engine: Engine, env: Arc<Env>, paths: Paths) -> Result<Self, ServiceError> {
        let logins = Logins::new(engine.models.clone(), env.clone(), paths.clone(), engine.secrets.clone());
        let vault = Vault::open(&env, &paths.data, &engine.store).await?;
        let owner_token_hash = env.get("PIER_API_TOKEN").map(|given| token::hash(given.trim()));
        Ok(Self { engine, logins, env, paths, vault, owner_token_hash, snapshots: Mutex::default() })
    }

    fn store(&self) -> &Store {
        &self.engine.store
    }

    /// Encrypts a secret for a section of the workspace's settings. It opens only there, and under the same `name`.
    pub fn seal(&self, workspace: &str, name: &str, secret: &str) -> Result<String, ServiceError> {
        self.vault.seal(&format!("{workspace} {name}"), secret)
    }

    pub fn unseal(&self, workspace: &str, name: &str, sealed: &str) -> Option<String> {
        self.vault.unseal(&format!("{workspace} {name}"), sealed)
    }

    /// Lets the default workspace's next snapshot have the logins that were made since the last look.
    pub(crate) fn look_for_logins(&self, id: &str) {
        if id == DEFAULT_WORKSPACE {
            self.logins.refresh();
        }
    }

    /// The workspace as it is now. This asks the database for its revision.
    pub async fn snapshot(&self, id: &str) -> Result<Arc<Workspace>, ServiceError> {
        self.look_for_logins(id);
        self.snapshot_at(id, self.store().workspace_revision(id).await?.unwrap_or(i64::MAX)).await
    }

    /// The workspace at `revision` or later, from memory if it is known.
    pub async fn snapshot_at(&self, id: &str, revision: i64) -> Result<Arc<Workspace>, ServiceError> {
        let logins = if id == DEFAULT_WORKSPACE { self.logins.edition() } else { 0 };
        let is_fresh = |known: &&Arc<Workspace>| known.revision >= revision && known.logins >= logins;
        if let Some(known) = self.snapshots.lock().get(id).filter(is_fresh) {
            return Ok(known.clone());
        }
        let Some(record) = self.store().workspace(id).await? else {
            self.snapshots.lock().remove(id);
            return Err(ServiceError::not_found("workspace"));
        };
        let loaded = Arc::new(Workspace::new(self, id, record)?);
        let mut snapshots = self.snapshots.lock();
        let known = snapshots.entry(id.to_owned()).or_insert_with(|| loaded.clone());
        if (known.revision, known.logins) < (loaded.revision, loaded.logins) {
            *known = loaded;
        }
        Ok(known.clone())
    }

    /// The member whose API token this is.
    pub async fn authenticate(&self, api_token: &str) -> Result<Actor, ServiceError> {
        let unknown = || ServiceError::unauthenticated("the token is not known, or has been revoked");
        let token_hash = token::hash(api_token);
        let (workspace, member) = if self.owner_token_hash.as_ref() == Some(&token_hash) {
            (self.snapshot(DEFAULT_WORKSPACE).await?, DEFAULT_OWNER.to_owned())
        } else {
            let holder = self.store().token_holder(token_hash).await?.ok_or_else(unknown)?;
            (self.snapshot_at(&holder.workspace, holder.revision).await?, holder.member_id)
        };
        Actor::of_member(workspace, &member).ok_or_else(unknown)
    }

    /// An operator in a workspace of their own. Any other does not exist for them.
    pub async fn enter(&self, operator: &Operator, id: &str) -> Result<Actor, ServiceError> {
        Actor::of_operator(self.snapshot(id).await?, operator).ok_or_else(|| ServiceError::not_found("workspace"))
    }

    pub async fn list(&self, operator: &Operator) -> Result<Vec<WorkspaceName>, ServiceError> {
        let owned = self.store().workspaces_of(operator.id.clone()).await?;
        Ok(owned.into_iter().map(|(id, name)| WorkspaceName { id, name }).collect())
    }

    pub async fn create(&self, operator: &Operator, name: &str) -> Result<WorkspaceName, ServiceError> {
        let name = checked_name(name)?;
        let id = self
            .store()
            .add_workspace(name.clone(), operator.record(), operator.audit("workspace.create", &name))
            .await?;
        Ok(WorkspaceName { id: id.ok_or_else(ServiceError::name_taken)?, name })
    }

    /// Stops its runs, and purges its rows and its files.
    pub async fn delete(&self, workspace: &Workspace) -> Result<(), ServiceError> {
        if workspace.is_default() {
            return Err(ServiceError::invalid("the default workspace cannot be deleted"));
        }
        self.store().purge(&workspace.id).await?;
        self.snapshots.lock().remove(&workspace.id);
        match tokio::fs::remove_dir_all(&workspace.data).await {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(ServiceError::internal(error)),
            _ => Ok(()),
        }
    }

    /// Newest first.
    pub async fn audit(
        &self,
        workspace: &Workspace,
        before: Option<String>,
        limit: u32,
    ) -> Result<Vec<AuditEntry>, ServiceError> {
        let shown = |AuditRecord { id, entry, at }| AuditEntry {
            id,
            actor: entry.actor,
            action: entry.action,
            target: entry.target,
            version: entry.version,
            at,
        };
        Ok(self.store().audit_entries(&workspace.id, before, limit).await?.into_iter().map(shown).collect())
    }
}
