//! Workspaces, their settings, their keys and their audit.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use pier_service::{AuditEntry, GeneralSettings, ModelSettings, Revised, Role, Service, WorkspaceName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{AsAdmin, AsMember, AsOperator, LoggedIn};
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(get_me))
        .routes(routes!(list_workspaces, create_workspace))
        .routes(routes!(delete_workspace))
        .routes(routes!(get_settings, save_settings))
        .routes(routes!(get_model, save_model))
        .routes(routes!(list_keys))
        .routes(routes!(set_key, remove_key))
        .routes(routes!(list_audit))
}

#[derive(Serialize, ToSchema)]
struct Me {
    workspace: WorkspaceName,
    member: String,
    name: String,
    role: Role,
    /// Whether the workspace or the deployment is paused.
    paused: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WorkspaceFields {
    name: String,
}

#[derive(Deserialize, ToSchema)]
struct Key {
    key: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditPage {
    /// The id of the last entry of the page before.
    before: Option<String>,
    /// At most 500.
    limit: Option<u32>,
}

/// Who the caller is
#[utoipa::path(get, path = "/api/v1/me", responses((status = OK, body = Me)))]
async fn get_me(AsMember(me): AsMember) -> Json<Me> {
    let workspace = WorkspaceName { id: me.workspace.id.clone(), name: me.workspace.name.clone() };
    let name = me.workspace.member(&me.member).map(|member| member.name.clone()).unwrap_or_default();
    let paused = me.workspace.general.paused || me.workspace.deployment_paused;
    Json(Me { workspace, member: me.member, name, role: me.role, paused })
}

/// List your workspaces
#[utoipa::path(get, path = "/api/admin/workspaces", responses((status = OK, body = Vec<WorkspaceName>)))]
async fn list_workspaces(
    State(service): State<Service>,
    LoggedIn(login): LoggedIn,
) -> ApiResult<Json<Vec<WorkspaceName>>> {
    Ok(Json(service.workspaces.list(&login.operator).await?))
}

/// Make a workspace
#[utoipa::path(post, path = "/api/admin/workspaces", request_body = WorkspaceFields, responses((status = CREATED, body = WorkspaceName)))]
async fn create_workspace(
    State(service): State<Service>,
    LoggedIn(login): LoggedIn,
    Body(fields): Body<WorkspaceFields>,
) -> ApiResult<(StatusCode, Json<WorkspaceName>)> {
    Ok((StatusCode::CREATED, Json(service.workspaces.create(&login.operator, &fields.name).await?)))
}

/// Delete a workspace, with all its rows and files
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}", responses((status = NO_CONTENT)))]
async fn delete_workspace(State(service): State<Service>, AsOperator(by): AsOperator) -> ApiResult<StatusCode> {
    service.workspaces.delete(&by.workspace).await?;
    service.plugins.forget(&by.workspace.id);
    service.team().tidy().await;
    Ok(StatusCode::NO_CONTENT)
}

/// Budgets, limits and the pause
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/settings", responses((status = OK, body = Revised<GeneralSettings>)))]
async fn get_settings(AsAdmin(by): AsAdmin) -> ApiResult<Json<Revised<GeneralSettings>>> {
    Ok(Json(by.workspace.general_settings()?))
}

/// Replace the budgets, limits and the pause
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/settings", request_body = Revised<GeneralSettings>, responses((status = OK, body = Revised<GeneralSettings>)))]
async fn save_settings(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Body(document): Body<Revised<GeneralSettings>>,
) -> ApiResult<Json<Revised<GeneralSettings>>> {
    Ok(Json(service.workspaces.save_general(&by, document).await?))
}

/// The model and the providers
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/model", responses((status = OK, body = Revised<ModelSettings>)))]
async fn get_model(AsOperator(by): AsOperator) -> ApiResult<Json<Revised<ModelSettings>>> {
    Ok(Json(by.workspace.model_settings()?))
}

/// Replace the model and the providers
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/model", request_body = Revised<ModelSettings>, responses((status = OK, body = Revised<ModelSettings>)))]
async fn save_model(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<ModelSettings>>,
) -> ApiResult<Json<Revised<ModelSettings>>> {
    Ok(Json(service.workspaces.save_model(&by, document).await?))
}

/// List the providers that have a key
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/keys", responses((status = OK, body = Vec<String>)))]
async fn list_keys(AsOperator(by): AsOperator) -> ApiResult<Json<Vec<String>>> {
    Ok(Json(by.workspace.keyed_providers()?))
}

/// Set a provider's key, which cannot be read back
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/keys/{provider}", request_body = Key, responses((status = NO_CONTENT)))]
async fn set_key(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, provider)): Path<(String, String)>,
    Body(given): Body<Key, { 16 << 10 }>,
) -> ApiResult<StatusCode> {
    service.workspaces.set_key(&by, &provider, Some(&given.key)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a provider's key
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/keys/{provider}", responses((status = NO_CONTENT)))]
async fn remove_key(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, provider)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    service.workspaces.set_key(&by, &provider, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List audit entries, newest first
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/audit", params(AuditPage), responses((status = OK, body = Vec<AuditEntry>)))]
async fn list_audit(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Query(page): Query<AuditPage>,
) -> ApiResult<Json<Vec<AuditEntry>>> {
    Ok(Json(service.workspaces.audit(&by.workspace, page.before, page.limit.unwrap_or(100).min(500)).await?))
}
