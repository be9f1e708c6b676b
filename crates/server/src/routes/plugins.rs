//! A workspace's plugin registry. Plugins run code on the host, so only operators come here.

use axum::Json;
use axum::extract::State;
use pier_service::{PluginSettings, PluginStatus, Revised, Service};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsOperator;
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_plugins, save_plugins)).routes(routes!(get_plugin_status))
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
