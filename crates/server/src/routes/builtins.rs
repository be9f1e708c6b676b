//! A workspace's built-in plugins, and the secrets that they read. Only operators come here.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use pier_service::team::TeamPluginView;
use pier_service::{BuiltinSettings, BuiltinView, Revised, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsOperator;
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_builtin_declarations))
        .routes(routes!(get_builtins, save_builtins))
        .routes(routes!(list_team_plugins))
        .routes(routes!(list_secrets))
        .routes(routes!(set_secret, remove_secret))
}

#[derive(Deserialize, ToSchema)]
struct SecretValue {
    value: String,
}

/// List the built-ins, with the settings that each has
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/builtins/declarations", responses((status = OK, body = Vec<BuiltinView>)))]
async fn list_builtin_declarations(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
) -> Json<Vec<BuiltinView>> {
    Json(service.plugins.builtin_declarations(&by.workspace))
}

/// Which built-ins are on, and their settings
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/builtins", responses((status = OK, body = Revised<BuiltinSettings>)))]
async fn get_builtins(AsOperator(by): AsOperator) -> ApiResult<Json<Revised<BuiltinSettings>>> {
    Ok(Json(by.workspace.builtin_settings()?))
}

/// Replace the built-ins' settings, which stops the workspace's runs under way
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/builtins", request_body = Revised<BuiltinSettings>, responses((status = OK, body = Revised<BuiltinSettings>)))]
async fn save_builtins(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<BuiltinSettings>>,
) -> ApiResult<Json<Revised<BuiltinSettings>>> {
    Ok(Json(service.save_builtins(&by, document).await?))
}

/// List the built-ins for teams, which each have routes of their own
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/builtins/teams", responses((status = OK, body = Vec<TeamPluginView>)))]
async fn list_team_plugins(State(service): State<Service>, AsOperator(by): AsOperator) -> Json<Vec<TeamPluginView>> {
    Json(service.team().views(&by.workspace))
}

/// List the names of the secrets
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/secrets", responses((status = OK, body = Vec<String>)))]
async fn list_secrets(AsOperator(by): AsOperator) -> Json<Vec<String>> {
    Json(by.workspace.secret_names())
}

/// Set a secret, which cannot be read back
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/secrets/{name}", request_body = SecretValue, responses((status = NO_CONTENT)))]
async fn set_secret(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, name)): Path<(String, String)>,
    Body(given): Body<SecretValue, { 16 << 10 }>,
) -> ApiResult<StatusCode> {
    service.workspaces.set_secret(&by, &name, Some(&given.value)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a secret
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/secrets/{name}", responses((status = NO_CONTENT)))]
async fn remove_secret(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, name)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    service.workspaces.set_secret(&by, &name, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
