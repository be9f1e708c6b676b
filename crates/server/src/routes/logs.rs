//! A workspace's runtime log.

use axum::Json;
use axum::extract::{Query, State};
use pier_service::{LogEntry, LogQuery, Service};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::paging::{Listed, Paging};
use crate::auth::AsOperator;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(list_logs))
}

/// Read the runtime log, newest first
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/logs", params(LogQuery, Paging), responses((status = OK, body = Listed<LogEntry>)))]
async fn list_logs(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Query(query): Query<LogQuery>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Listed<LogEntry>>> {
    Ok(Json(paging.list(|page| service.logs.find(&by.workspace.id, query, page), |entry| &entry.id).await?))
}
