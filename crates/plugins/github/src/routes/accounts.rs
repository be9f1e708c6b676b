//! Members' GitHub accounts: those that the operator vouches for, and a member's return from signing in.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Service, ServiceError};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::github;
use crate::accounts::link;
use crate::{Account, Connection, Operation, linking};

pub(super) fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(link_github_account, unlink_github_account)).routes(routes!(return_from_github))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GithubLogin {
    login: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Return {
    state: String,
    code: Option<String>,
}

/// Link a member to a GitHub user, on the operator's word
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/github/links/{member}", request_body = GithubLogin, responses((status = NO_CONTENT)))]
async fn link_github_account(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, member)): Path<(String, String)>,
    Body(GithubLogin { login }): Body<GithubLogin, 1024>,
) -> ApiResult<StatusCode> {
    let login = login.trim().trim_start_matches('@');
    if login.is_empty() || !login.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(ServiceError::invalid("a GitHub login has only letters, digits, - and _").into());
    }
    let connection = Connection::required(&by.workspace)?;
    let app = github(&service)?.as_app(&connection.api_url, &connection.key)?;
    let (api, _) = app.mint(connection.installation, &[], Operation::Metadata).await?;
    let account = match api.get::<Account>(&format!("/users/{login}"), &[]).await {
        Err(error) if error.status == Some(404) => return Err(ServiceError::not_found("GitHub user").into()),
        account => account?,
    };
    link(&service, &by, &member, Some(account)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Unlink a member from their GitHub account
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/plugins/github/links/{member}", responses((status = NO_CONTENT)))]
async fn unlink_github_account(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, member)): Path<(String, String)>,
) -> ApiResult<StatusCode> {
    link(&service, &by, &member, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Where GitHub sends a member who has signed in. It shows the code that they confirm in their chat
#[utoipa::path(get, path = "/github/link/{workspace}", params(Return), responses((status = OK, body = String)))]
async fn return_from_github(
    State(service): State<Service>,
    Path(workspace): Path<String>,
    Query(Return { state, code }): Query<Return>,
) -> ApiResult<Response> {
    let (account, code) = linking::returned(&service, &github(&service)?, &workspace, &state, code.as_deref()).await?;
    let page = format!(
        "You are signed in to GitHub as {}.\n\nTo link that account, send this code in the chat where you asked:\n\n\
        {code}\n\nIt lasts 10 minutes. If someone else gave you the link, close this page and tell them nothing.\n",
        account.login
    );
    Ok(([(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], page).into_response())
}
