//! A workspace's members and API tokens.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use pier_service::{ApiToken, Member, NewApiToken, Role, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{AsAdmin, AsWorkspaceMember};
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_members, add_member))
        .routes(routes!(change_member, remove_member))
        .routes(routes!(list_tokens, add_token))
        .routes(routes!(revoke_token))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MemberFields {
    name: String,
    role: Role,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct TokenFields {
    name: String,
    /// Without it, the token is the caller's own.
    member_id: Option<String>,
}

/// List the members
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/members", responses((status = OK, body = Vec<Member>)))]
async fn list_members(AsAdmin(by): AsAdmin) -> Json<Vec<Member>> {
    Json(by.workspace.members.clone())
}

/// Add a member
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/members", request_body = MemberFields, responses((status = CREATED, body = Member)))]
async fn add_member(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Body(fields): Body<MemberFields>,
) -> ApiResult<(StatusCode, Json<Member>)> {
    Ok((StatusCode::CREATED, Json(service.workspaces.put_member(&by, None, &fields.name, fields.role).await?)))
}

/// Change a member's name or role
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/members/{member}", request_body = MemberFields, responses((status = OK, body = Member)))]
async fn change_member(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, id)): Path<(String, String)>,
    Body(fields): Body<MemberFields>,
) -> ApiResult<Json<Member>> {
    Ok(Json(service.workspaces.put_member(&by, Some(&id), &fields.name, fields.role).await?))
}

/// Remove a member, with their tokens, and stop their runs
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/members/{member}", responses((status = NO_CONTENT)))]
async fn remove_member(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, id)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    service.workspaces.remove_member(&by, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List API tokens: all of them for an admin, and otherwise your own
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/tokens", responses((status = OK, body = Vec<ApiToken>)))]
async fn list_tokens(
    State(service): State<Service>,
    AsWorkspaceMember(by): AsWorkspaceMember,
) -> ApiResult<Json<Vec<ApiToken>>> {
    Ok(Json(service.workspaces.tokens(&by).await?))
}

/// Make an API token
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/tokens", request_body = TokenFields, responses((status = CREATED, body = NewApiToken)))]
async fn add_token(
    State(service): State<Service>,
    AsWorkspaceMember(by): AsWorkspaceMember,
    Body(fields): Body<TokenFields>,
) -> ApiResult<(StatusCode, Json<NewApiToken>)> {
    let member_id = fields.member_id.as_ref().unwrap_or(&by.member);
    Ok((StatusCode::CREATED, Json(service.workspaces.add_token(&by, member_id, &fields.name).await?)))
}

/// Revoke an API token
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/tokens/{token}", responses((status = NO_CONTENT)))]
async fn revoke_token(
    State(service): State<Service>,
    AsWorkspaceMember(by): AsWorkspaceMember,
    Path((_workspace, id)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    service.workspaces.revoke_token(&by, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
