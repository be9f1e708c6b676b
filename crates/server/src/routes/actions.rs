//! Proposed writes to outside services, and the decisions on them.

use axum::Json;
use axum::extract::{Path, Query, State};
use pier_service::Service;
use pier_service::actions::Action;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::paging::{Listed, Paging};
use crate::auth::AsMember;
use crate::body::Body;
use crate::error::ApiResult;

type Reply = ApiResult<Json<Action>>;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_actions))
        .routes(routes!(get_action))
        .routes(routes!(approve_action))
        .routes(routes!(reject_action))
        .routes(routes!(reconcile_action))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ActionFilter {
    /// A thread's name.
    thread: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Approval {
    /// That of the action as it was shown to the person.
    hash: String,
}

/// List actions: all of the workspace's for an admin, and otherwise your own
#[utoipa::path(get, path = "/api/v1/actions", params(ActionFilter, Paging), responses((status = OK, body = Listed<Action>)))]
async fn list_actions(
    State(service): State<Service>,
    AsMember(by): AsMember,
    Query(filter): Query<ActionFilter>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Listed<Action>>> {
    Ok(Json(paging.list(|page| service.actions().list(&by, filter.thread, page), |action| &action.id).await?))
}

/// An action, with exactly what it sends
#[utoipa::path(get, path = "/api/v1/actions/{id}", responses((status = OK, body = Action)))]
async fn get_action(State(service): State<Service>, AsMember(by): AsMember, Path(id): Path<String>) -> Reply {
    Ok(Json(service.actions().get(&by, &id).await?))
}

/// Approve an action that you asked for, and wait for its outcome
#[utoipa::path(post, path = "/api/v1/actions/{id}/approve", request_body = Approval, responses((status = OK, body = Action)))]
async fn approve_action(
    State(service): State<Service>,
    AsMember(by): AsMember,
    Path(id): Path<String>,
    Body(approval): Body<Approval>,
) -> Reply {
    Ok(Json(service.actions().approve(&by, &id, &approval.hash).await?))
}

/// Reject an action that you asked for
#[utoipa::path(post, path = "/api/v1/actions/{id}/reject", responses((status = OK, body = Action)))]
async fn reject_action(State(service): State<Service>, AsMember(by): AsMember, Path(id): Path<String>) -> Reply {
    Ok(Json(service.actions().reject(&by, &id).await?))
}

/// Look again for the effect of an action whose outcome is unknown
#[utoipa::path(post, path = "/api/v1/actions/{id}/reconcile", responses((status = OK, body = Action)))]
async fn reconcile_action(State(service): State<Service>, AsMember(by): AsMember, Path(id): Path<String>) -> Reply {
    Ok(Json(service.actions().reconcile(&by, &id).await?))
}
