//! What has been spent on models.

use axum::Json;
use axum::extract::{Query, State};
use pier_service::Service;
use pier_service::usage::{UsageQuery, UsageReport};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsMember;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_usage))
}

/// Your costs or the workspace's, by model, day and member
#[utoipa::path(get, path = "/api/v1/usage", params(UsageQuery), responses((status = OK, body = UsageReport)))]
async fn get_usage(
    State(service): State<Service>,
    AsMember(by): AsMember,
    Query(query): Query<UsageQuery>,
) -> ApiResult<Json<UsageReport>> {
    Ok(Json(service.usage(&by, query).await?))
}
