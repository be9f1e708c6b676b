use axum::Json;
use axum::extract::{Path, Query, State};
use pier_runner::Phase;
use pier_server::{ApiResult, AsOperator, Listed, Paging};
use pier_service::{Actor, Service, ServiceError};
use serde::Deserialize;
use serde_json::Value;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::view::{TaskDetails, TaskLog, TaskPatch, TaskSummary};
use crate::{Codex, Task, Tasks};

const MOST_PATCHES: u32 = 10;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_tasks))
        .routes(routes!(get_task))
        .routes(routes!(get_task_diff))
        .routes(routes!(get_task_log))
        .routes(routes!(cancel_task))
}

/// What a path names. Each route has the parts that it needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    plugin: String,
    id: String,
    phase: String,
}

impl Named {
    fn tasks(&self, service: &Service, by: &Actor) -> Result<Tasks<Value>, ServiceError> {
        if !service.team().plugin::<Codex>()?.hosts(&self.plugin) {
            return Err(ServiceError::not_found("built-in with tasks"));
        }
        Ok(Tasks::new(service.team().records(&by.workspace.id), &self.plugin))
    }

    async fn task(&self, service: &Service, by: &Actor) -> Result<(Tasks<Value>, Task<Value>), ServiceError> {
        let tasks = self.tasks(service, by)?;
        let task = tasks.get(&self.id).await?.ok_or_else(|| ServiceError::not_found("task"))?;
        Ok((tasks, task))
    }
}

/// List the tasks of the built-in `codex` or `review`
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks", params(Paging), responses((status = OK, body = Listed<TaskSummary>)))]
async fn list_tasks(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path(named): Path<Named>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Listed<TaskSummary>>> {
    let tasks = named.tasks(&service, &by)?;
    let read = |page: pier_store::Page| async move {
        let records = tasks.page(page.before.as_deref(), page.limit).await?;
        Ok(records.iter().map(|record| TaskSummary::from(&record.value)).collect::<Vec<_>>())
    };
    Ok(Json(paging.list(read, |task| &task.id).await?))
}

/// A task, with its phases
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}", responses((status = OK, body = TaskDetails)))]
async fn get_task(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path(named): Path<Named>,
) -> ApiResult<Json<TaskDetails>> {
    Ok(Json(named.task(&service, &by).await?.1.into()))
}

/// A task's latest ten patches, newest first: one for each commit, and any that has not been pushed
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/diff", responses((status = OK, body = Vec<TaskPatch>)))]
async fn get_task_diff(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path(named): Path<Named>,
) -> ApiResult<Json<Vec<TaskPatch>>> {
    let (tasks, task) = named.task(&service, &by).await?;
    let patches = tasks.patches(&task.id, MOST_PATCHES).await?.into_iter().map(|record| record.value);
    Ok(Json(patches.filter(|kept| !kept.patch.is_empty()).map(Into::into).collect()))
}

/// What one phase of a task has printed
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/logs/{phase}", responses((status = OK, body = TaskLog)))]
async fn get_task_log(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path(named): Path<Named>,
) -> ApiResult<Json<TaskLog>> {
    let (tasks, task) = named.task(&service, &by).await?;
    let phase = Phase::ALL.into_iter().find(|phase| phase.name() == named.phase);
    let log = tasks.log(&task.id, phase.ok_or_else(|| ServiceError::not_found("phase"))?).await?;
    Ok(Json(TaskLog { text: log.value.text }))
}

/// Cancel a task. What it has put on GitHub stays.
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/cancel", responses((status = OK, body = TaskDetails)))]
async fn cancel_task(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path(named): Path<Named>,
) -> ApiResult<Json<TaskDetails>> {
    Ok(Json(named.tasks(&service, &by)?.cancel(&by, &named.id).await?.into()))
}
