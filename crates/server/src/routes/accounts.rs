//! Operators, their logins, and the deployment as a whole.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Response};
use pier_service::{Login, Operator, Service};
use pier_store::DEFAULT_WORKSPACE;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::{AsFirstOperator, COOKIE_NAME, LoggedIn, SameOrigin};
use crate::body::Body;
use crate::error::ApiResult;

/// In bytes, for bodies that strangers may send.
const SMALL: usize = 8 << 10;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(get_setup, set_up))
        .routes(routes!(get_login, log_in, log_out))
        .routes(routes!(change_password))
        .routes(routes!(list_operators, add_operator))
        .routes(routes!(get_deployment, set_deployment))
}

#[derive(Serialize, ToSchema)]
struct SetupState {
    needed: bool,
}

#[derive(Deserialize, ToSchema)]
struct Setup {
    /// What `pier serve` printed.
    token: String,
    name: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
struct Credentials {
    name: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
struct PasswordChange {
    current: String,
    new: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct LoginState {
    operator: Operator,
    /// Send it as `X-CSRF-Token` with every change.
    csrf_token: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Deployment {
    /// Stops every workspace's runs, and refuses new ones.
    paused: bool,
}

/// Whether the deployment still lacks its first operator
#[utoipa::path(get, path = "/api/admin/setup", security(()), responses((status = OK, body = SetupState)))]
async fn get_setup(State(service): State<Service>) -> ApiResult<Json<SetupState>> {
    Ok(Json(SetupState { needed: service.accounts.needs_setup().await? }))
}

/// Make the first operator, and log in
#[utoipa::path(post, path = "/api/admin/setup", security(()), request_body = Setup, responses((status = OK, body = LoginState)))]
async fn set_up(
    State(service): State<Service>,
    origin: SameOrigin,
    Body(setup): Body<Setup, SMALL>,
) -> ApiResult<Response> {
    Ok(with_cookie(service.accounts.set_up(&setup.token, &setup.name, setup.password).await?, &origin))
}

/// Log in
#[utoipa::path(post, path = "/api/admin/login", security(()), request_body = Credentials, responses((status = OK, body = LoginState)))]
async fn log_in(
    State(service): State<Service>,
    origin: SameOrigin,
    Body(given): Body<Credentials, SMALL>,
) -> ApiResult<Response> {
    Ok(with_cookie(service.accounts.log_in(&given.name, given.password).await?, &origin))
}

/// The current login
#[utoipa::path(get, path = "/api/admin/login", responses((status = OK, body = LoginState)))]
async fn get_login(LoggedIn(login): LoggedIn) -> Json<LoginState> {
    Json(LoginState { csrf_token: login.csrf_token(), operator: login.operator })
}

/// Log out
#[utoipa::path(delete, path = "/api/admin/login", responses((status = NO_CONTENT)))]
async fn log_out(State(service): State<Service>, LoggedIn(login): LoggedIn) -> ApiResult<Response> {
    service.accounts.log_out(&login).await?;
    Ok((StatusCode::NO_CONTENT, [(SET_COOKIE, format!("{COOKIE_NAME}=; Path=/; Max-Age=0"))]).into_response())
}

/// Change your password, which ends your other logins
#[utoipa::path(put, path = "/api/admin/password", request_body = PasswordChange, responses((status = OK, body = LoginState)))]
async fn change_password(
    State(service): State<Service>,
    LoggedIn(login): LoggedIn,
    origin: SameOrigin,
    Body(change): Body<PasswordChange, SMALL>,
) -> ApiResult<Response> {
    Ok(with_cookie(service.accounts.change_password(login.operator, change.current, change.new).await?, &origin))
}

/// List the operators
#[utoipa::path(get, path = "/api/admin/operators", responses((status = OK, body = Vec<Operator>)))]
async fn list_operators(State(service): State<Service>, _: AsFirstOperator) -> ApiResult<Json<Vec<Operator>>> {
    Ok(Json(service.accounts.operators().await?))
}

/// Add an operator
#[utoipa::path(post, path = "/api/admin/operators", request_body = Credentials, responses((status = CREATED, body = Operator)))]
async fn add_operator(
    State(service): State<Service>,
    _: AsFirstOperator,
    Body(given): Body<Credentials, SMALL>,
) -> ApiResult<(StatusCode, Json<Operator>)> {
    Ok((StatusCode::CREATED, Json(service.accounts.add_operator(&given.name, given.password).await?)))
}

/// The deployment's state
#[utoipa::path(get, path = "/api/admin/deployment", responses((status = OK, body = Deployment)))]
async fn get_deployment(State(service): State<Service>, _: LoggedIn) -> ApiResult<Json<Deployment>> {
    Ok(Json(Deployment { paused: service.workspaces.snapshot(DEFAULT_WORKSPACE).await?.deployment_paused }))
}

/// Pause or resume the deployment
#[utoipa::path(put, path = "/api/admin/deployment", request_body = Deployment, responses((status = OK, body = Deployment)))]
async fn set_deployment(
    State(service): State<Service>,
    AsFirstOperator(by): AsFirstOperator,
    Body(state): Body<Deployment>,
) -> ApiResult<Json<Deployment>> {
    service.accounts.pause_deployment(&by, state.paused).await?;
    Ok(Json(state))
}

fn with_cookie(login: Login, origin: &SameOrigin) -> Response {
    let (seconds, secure) = (Login::LASTS.as_secs(), if origin.is_https { "; Secure" } else { "" });
    // Lax, so that it comes back with an OAuth redirect. Changes need the CSRF token besides.
    let cookie = format!("{COOKIE_NAME}={}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", login.token);
    ([(SET_COOKIE, cookie)], Json(LoginState { csrf_token: login.csrf_token(), operator: login.operator }))
        .into_response()
}
