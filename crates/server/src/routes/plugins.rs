//! A workspace's plugin registry. Plugins run code on the host, so only operators come here.

use std::path::PathBuf;

use axum::Json;
use axum::extract::State;
use pier_service::{PluginCheck, PluginSettings, PluginStatus, Revised, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsOperator;
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(get_plugins, save_plugins))
        .routes(routes!(get_plugin_status))
        .routes(routes!(check_plugin))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CheckRequest {
    /// An absolute one. The plugin need not be registered.
    #[schema(value_type = String)]
    path: PathBuf,
}

/// Run a plugin's factory, confined, and report what it registers and seems to need
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/check", request_body = CheckRequest, responses((status = OK, body = PluginCheck)))]
async fn check_plugin(
    State(service): State<Service>,
    _: AsOperator,
    Body(CheckRequest { path }): Body<CheckRequest>,
) -> ApiResult<Json<PluginCheck>> {
    Ok(Json(service.plugins.check(&path).await?))
}

/// The registered plugins, and the switch for the core tools
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins", responses((status = OK, body = Revised<PluginSettings>)))]
async fn get_plugins(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
) -> ApiResult<Json<Revised<PluginSettings>>> {
    Ok(Json(service.plugins.settings(&by.workspace)?))
}

/// Replace the registered plugins, which stops the workspace's runs under way
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins", request_body = Revised<PluginSettings>, responses((status = OK, body = Revised<PluginSettings>)))]
async fn save_plugins(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<PluginSettings>>,
) -> ApiResult<Json<Revised<PluginSettings>>> {
    Ok(Json(service.save_plugins(&by, document).await?))
}

/// Whether each plugin's code is still what was pinned, and how it last loaded
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/status", responses((status = OK, body = Vec<PluginStatus>)))]
async fn get_plugin_status(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
) -> ApiResult<Json<Vec<PluginStatus>>> {
    Ok(Json(service.plugins.status(&by.workspace).await?))
}
