//! Codex's turns, with the workspace's model and out of its budget.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::micros;
use pier_model::Usage;
use pier_runner::{Ask, Meter, Phase, Provider, Reservation, Turn};
use pier_service::team::Charge;
use pier_service::{ErrorKind, Service, ServiceError, Workspace};
use pier_store::Micros;
use serde::de::DeserializeOwned;

use super::{Driver, Stop, Workflow};
use crate::{CodexSettings, Tasks};

const WIRE: &str = "openai-responses";

/// The model's `provider/id`, and how the proxy reaches it.
pub async fn provider(service: &Service, workspace: &Workspace) -> Result<(String, Provider), Stop> {
    let CodexSettings { model, effort, .. } = workspace.settings::<CodexSettings>()?.value;
    let found = service.team().provider(workspace, model.as_deref()).await?;
    let (name, model) = (found.model.full_name(), &found.model);
    if model.api != WIRE {
        let cause = format!("Codex needs a model with the API {WIRE}, and {name} has {}", model.api);
        return Err(Stop::failed("coding_model_unsupported", cause));
    }
    let provider = Provider {
        base_url: found.base_url,
        key: found.credentials.api_key.unwrap_or_default(),
        headers: found.credentials.headers,
        model: model.id.clone(),
        prices: model.cost.clone(),
        max_output_tokens: model.max_tokens,
        effort,
    };
    Ok((name, provider))
}

impl<W: Workflow> Driver<W> {
    /// One turn. An answer that `accept` refuses is sent back once, with the reason.
    pub async fn ask<T: DeserializeOwned + Send>(
        &self,
        ask: Ask<'_>,
        accept: impl Fn(&T) -> Result<(), String> + Send + Sync,
    ) -> Result<T, Stop> {
        let (model, provider) = provider(&self.service, &*self.workspace().await?).await?;
        let meter = Arc::new(TaskMeter {
            service: self.service.clone(),
            // Not the driver's own, since a request may be settled after the driver has gone.
            tasks: Tasks::<W>::of(&self.service, &self.workspace),
            workspace: self.workspace.clone(),
            task: self.id.clone(),
            model,
            charges: Mutex::default(),
        });
        let turn = Turn { ask, provider: &provider, meter };
        Ok(self.phase(Phase::Implement, self.job.turn(turn, accept)).await?.answer)
    }
}

/// Charges the workspace's month, and holds the whole task to the budget of one run.
struct TaskMeter<W> {
    service: Service,
    tasks: Tasks<W>,
    workspace: String,
    task: String,
    model: String,
    charges: Mutex<HashMap<String, Charge>>,
}

#[async_trait]
impl<W: Workflow> Meter for TaskMeter<W> {
    async fn reserve(&self, least: f64, most: f64) -> Result<Reservation, String> {
        let charge = self.charge(micros(least), micros(most)).await.map_err(|error| error.message)?;
        // Rounding must not make it less than was asked for.
        let dollars = (charge.amount() as f64 / 1e6).max(least);
        let id = uuid::Uuid::now_v7().to_string();
        self.charges.lock().insert(id.clone(), charge);
        Ok(Reservation { id, dollars })
    }

    /// Storage failures are in the log, and leave the reservation counted.
    async fn settle(&self, reservation: Reservation, usage: Option<Usage>) {
        let charge = self.charges.lock().remove(&reservation.id);
        let Some((charge, usage)) = charge.zip(usage) else { return };
        let (reserved, cost) = (charge.amount(), micros(usage.cost.total));
        if charge.settle(cost).await.is_ok() {
            self.spend(cost - reserved).await.ok();
        }
    }
}

impl<W: Workflow> TaskMeter<W> {
    async fn charge(&self, least: Micros, most: Micros) -> Result<Charge, ServiceError> {
        let workspace = self.service.workspaces.snapshot(&self.workspace).await?;
        let budget = workspace.engine.policy.budget.per_run;
        // The task's share is taken first and atomically, since Codex may have several requests in flight.
        let share = self.tasks.revise(&self.task, |record| {
            let share = Some(most.min(budget - record.value.spent)).filter(|share| *share >= least)?;
            record.value.spent += share;
            Some((share, record.value.member.clone()))
        });
        let Some((share, member)) = share.await?.flatten() else {
            let cause = "the task has reached the workspace's budget for one run";
            return Err(ServiceError::new(ErrorKind::Conflict, "run_budget_exceeded", cause));
        };
        let charge = self.service.team().reserve(&workspace, &member, &self.model, share, least).await;
        self.spend(charge.as_ref().map_or(0, Charge::amount) - share).await?;
        charge
    }

    async fn spend(&self, amount: Micros) -> Result<(), ServiceError> {
        if amount != 0 {
            self.tasks.revise(&self.task, |record| record.value.spent += amount).await?;
        }
        Ok(())
    }
}
