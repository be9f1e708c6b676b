//! Threads and their history.

use axum::Json;
use axum::extract::{Path, Query, State};
use pier_service::team::Notice;
use pier_service::{History, Service, Thread};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::paging::{Listed, Paging, checked_limit};
use crate::auth::AsMember;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_threads))
        .routes(routes!(get_thread))
        .routes(routes!(get_history))
        .routes(routes!(list_notices))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryPage {
    /// The `seq` of the first entry.
    from: Option<u32>,
    /// From 1 to 500, and 50 by default. A page of large entries has fewer.
    limit: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ThreadFilter {
    /// The id of the member who started them.
    member: Option<String>,
    /// How their names start.
    prefix: Option<String>,
}

/// List threads, newest first
#[utoipa::path(get, path = "/api/v1/threads", params(ThreadFilter, Paging), responses((status = OK, body = Listed<Thread>)))]
async fn list_threads(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Query(ThreadFilter { member, prefix }): Query<ThreadFilter>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Listed<Thread>>> {
    let prefix = prefix.unwrap_or_default();
    Ok(Json(paging.list(|page| service.runs().threads(&actor, member, prefix, page), |thread| &thread.id).await?))
}

/// Get a thread
#[utoipa::path(get, path = "/api/v1/threads/{name}", responses((status = OK, body = Thread)))]
async fn get_thread(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(name): Path<String>,
) -> ApiResult<Json<Thread>> {
    Ok(Json(service.runs().thread(&actor, &name).await?))
}

/// Read a thread's entries, oldest first
#[utoipa::path(get, path = "/api/v1/threads/{name}/history", params(HistoryPage), responses((status = OK, body = History)))]
async fn get_history(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(name): Path<String>,
    Query(HistoryPage { from, limit }): Query<HistoryPage>,
) -> ApiResult<Json<History>> {
    Ok(Json(service.runs().history(&actor, &name, from.unwrap_or(0), checked_limit(limit)?).await?))
}

/// List what background work has told a thread in the last 30 days, oldest first
#[utoipa::path(get, path = "/api/v1/threads/{name}/notices", responses((status = OK, body = Vec<Notice>)))]
async fn list_notices(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(name): Path<String>,
) -> ApiResult<Json<Vec<Notice>>> {
    let thread = service.runs().thread(&actor, &name).await?;
    Ok(Json(service.team().notices(&actor.workspace.id, &thread.name).await?))
}
