//! What load balancers and monitors ask. A process serves these in any role.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use pier_service::{Role, Service, ServiceError};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsMember;
use crate::error::ApiResult;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// The store would wait much longer for a database to come back.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_health)).routes(routes!(get_readiness)).routes(routes!(get_metrics))
}

/// For a process that serves no API.
pub fn health_app(service: Service) -> axum::Router {
    routes().split_for_parts().0.with_state(service)
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// `ok`.
    status: &'static str,
}

/// Whether the process serves
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = Health)))]
async fn get_health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// Whether its database answers too
#[utoipa::path(get, path = "/readyz", security(()), responses((status = OK, body = Health)))]
async fn get_readiness(State(service): State<Service>) -> ApiResult<Json<Health>> {
    tokio::time::timeout(PATIENCE, service.config.store.ping()).await.map_err(ServiceError::internal)??;
    Ok(get_health().await)
}

/// The process's Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = OK, content_type = "application/openmetrics-text", body = String)))]
async fn get_metrics(State(service): State<Service>, AsMember(actor): AsMember) -> ApiResult<impl IntoResponse> {
    if !actor.workspace.is_default() || actor.role != Role::Owner {
        return Err(ServiceError::forbidden("only an owner of the default workspace may read the metrics").into());
    }
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], service.metrics_text().await?))
}
