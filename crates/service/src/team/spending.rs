//! The workspace's model and its monthly budget, for requests that no run makes.

use std::sync::Arc;

use jiff::Timestamp;
use pier_core::ModelChoice;
use pier_model::{Credentials, Model, RegistryError};
use pier_store::{Micros, Store};

use super::Team;
use crate::{ErrorKind, ServiceError, Workspace};

pub struct Provider {
    pub model: Arc<Model>,
    pub base_url: String,
    pub credentials: Credentials,
}

/// Until it is settled, it counts in full as a request of unknown outcome.
pub struct Charge {
    store: Store,
    charge: pier_store::Charge,
}

impl Team<'_> {
    /// For `provider/id`, or else for the workspace's own model.
    pub async fn provider(self, workspace: &Workspace, model: Option<&str>) -> Result<Provider, ServiceError> {
        let unavailable = |error: RegistryError| ServiceError::new(ErrorKind::Conflict, "model_unavailable", error);
        let (models, asked) = (&workspace.engine.models, model.map(Into::into).or(workspace.model.model.clone()));
        let found = match self.0.choose_model(workspace, asked) {
            ModelChoice::Named(name) | ModelChoice::Recorded(name) => models.find(&name),
            ModelChoice::Default { provider } => models.default_model(provider.as_deref()),
        };
        let model = found.map_err(unavailable)?;
        let credentials = models.credentials(&model, None).await.map_err(unavailable)?;
        credentials.api_key.iter().for_each(|key| workspace.engine.secrets.add(key));
        Ok(Provider { base_url: models.address(&model, &credentials).map_err(unavailable)?, model, credentials })
    }

    /// Charges what the month's budget leaves of `wanted`, unless that is below `least`.
    pub async fn reserve(
        self,
        workspace: &Workspace,
        member: &str,
        model: &str,
        wanted: Micros,
        least: Micros,
    ) -> Result<Charge, ServiceError> {
        workspace.check_pauses()?;
        let (store, limit) = (self.0.store.clone(), workspace.engine.policy.budget.per_month);
        let wanted = pier_store::Charge {
            workspace: workspace.id.clone(),
            member: member.to_owned(),
            model: model.to_owned(),
            amount: wanted.max(least),
            at: Timestamp::now(),
        };
        let spent = || ServiceError::new(ErrorKind::Conflict, "month_budget_exceeded", "this month's budget is spent");
        let charge = store.charge(wanted, least, limit).await?.ok_or_else(spent)?;
        Ok(Charge { store, charge })
    }
}

impl Charge {
    pub fn amount(&self) -> Micros {
        self.charge.amount
    }

    pub async fn settle(self, cost: Micros) -> Result<(), ServiceError> {
        Ok(self.store.settle_charge(self.charge, cost).await?)
    }
}
