//! What must stay true of a workspace for one of its runs to go on.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use pier_core::{Fault, FaultCode, Guard};

use crate::plugins::Catalog;
use crate::{Service, Workspace};

pub(crate) struct RunGuard {
    pub service: Service,
    pub workspace: String,
    pub member: String,
    /// The digest of the catalog that the run first had.
    pub pinned: OnceLock<String>,
}

#[async_trait]
impl Guard for RunGuard {
    async fn check(&self, revision: i64) -> Result<(), Fault> {
        let workspace = snapshot(&self.service, &self.workspace, revision).await?;
        check_pauses(&workspace)?;
        if workspace.member(&self.member).is_none() {
            return Err(Fault::new(FaultCode::RunRevoked, "the run's member no longer belongs to the workspace"));
        }
        self.check_catalog(&*self.service.plugins.catalog(&self.service, &workspace).await?)
    }
}

impl RunGuard {
    pub fn check_catalog(&self, Catalog { digest, .. }: &Catalog) -> Result<(), Fault> {
        if self.pinned.get_or_init(|| digest.clone()) != digest {
            let cause = "the workspace's plugins were changed after the run began";
            return Err(Fault::new(FaultCode::ExtensionConfigurationChanged, cause));
        }
        Ok(())
    }
}

pub(crate) fn check_pauses(workspace: &Workspace) -> Result<(), Fault> {
    if workspace.deployment_paused {
        return Err(Fault::new(FaultCode::DeploymentPaused, "the deployment is paused"));
    }
    if workspace.general.paused {
        return Err(Fault::new(FaultCode::WorkspacePaused, "the workspace is paused"));
    }
    Ok(())
}

/// The workspace at `revision` or later.
pub(super) async fn snapshot(service: &Service, id: &str, revision: i64) -> Result<Arc<Workspace>, Fault> {
    service.workspaces.snapshot_at(id, revision).await.map_err(|error| Fault::new(FaultCode::StorageFailed, error))
}
