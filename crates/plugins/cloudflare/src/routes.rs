//! The operator's routes. None of them returns a credential.

use axum::Json;
use axum::extract::{Query, State};
use axum::response::Redirect;
use pier_server::{ApiResult, AsOperator, Body, LoggedIn, PublicOrigin};
use pier_service::{Actor, Revised, Service, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::admin::{self, CloudflareConnection, CloudflareUpdate, CloudflareZone};
use crate::session::Session;
use crate::settings::{CLIENT_SECRET, CloudflareSettings, sealed};
use crate::{Cloudflare, oauth};

pub fn all() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(get_cloudflare, save_cloudflare))
        .routes(routes!(list_cloudflare_zones))
        .routes(routes!(connect_cloudflare))
        .routes(routes!(disconnect_cloudflare))
        .routes(routes!(return_from_cloudflare))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CloudflareView {
    revision: i64,
    value: CloudflareSettings,
    connection: CloudflareConnection,
    has_client_secret: bool,
    /// To register with the OAuth client.
    callback_url: String,
}

#[derive(Serialize, ToSchema)]
struct CloudflareZones {
    zones: Vec<CloudflareZone>,
}

#[derive(Serialize, ToSchema)]
struct CloudflareConsent {
    url: String,
}

#[derive(Deserialize, ToSchema)]
struct CloudflareDisconnect {
    revision: i64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CloudflareDisconnected {
    /// Never true of an API token, which only Cloudflare's dashboard can revoke.
    revocation_confirmed: bool,
}

#[derive(Deserialize, IntoParams)]
struct Callback {
    state: Option<String>,
    code: Option<String>,
}

fn session(service: &Service, by: &Actor) -> Result<Session, ServiceError> {
    Ok(Session::of(&service.team().plugin::<Cloudflare>()?.http, service, &by.workspace)?)
}

fn view(workspace: &Workspace, origin: &str) -> ApiResult<Json<CloudflareView>> {
    let Revised { revision, value } = workspace.settings()?;
    Ok(Json(CloudflareView {
        revision,
        value,
        connection: CloudflareConnection::of(workspace),
        has_client_secret: sealed(workspace, CLIENT_SECRET).is_some(),
        callback_url: format!("{origin}{}", oauth::CALLBACK),
    }))
}

/// Cloudflare's settings, and the state of its connection
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/cloudflare", responses((status = OK, body = CloudflareView)))]
async fn get_cloudflare(
    AsOperator(by): AsOperator,
    PublicOrigin(origin): PublicOrigin,
) -> ApiResult<Json<CloudflareView>> {
    view(&by.workspace, &origin)
}

/// Save Cloudflare's settings, and an API token or a client secret
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/cloudflare", request_body = CloudflareUpdate, responses((status = OK, body = CloudflareView)))]
async fn save_cloudflare(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    PublicOrigin(origin): PublicOrigin,
    Body(update): Body<CloudflareUpdate>,
) -> ApiResult<Json<CloudflareView>> {
    admin::save(&session(&service, &by)?, &by, update).await?;
    let workspace = service.workspaces.snapshot(&by.workspace.id).await?;
    view(&workspace, &origin)
}

/// Ask Cloudflare for the zones that can be granted
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/cloudflare/zones", responses((status = OK, body = CloudflareZones)))]
async fn list_cloudflare_zones(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
) -> ApiResult<Json<CloudflareZones>> {
    Ok(Json(CloudflareZones { zones: admin::zones(&session(&service, &by)?).await? }))
}

/// Begin to connect or reconnect with OAuth, and get the page to visit
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/cloudflare/connect", responses((status = OK, body = CloudflareConsent)))]
async fn connect_cloudflare(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    LoggedIn(login): LoggedIn,
    PublicOrigin(origin): PublicOrigin,
) -> ApiResult<Json<CloudflareConsent>> {
    Ok(Json(CloudflareConsent { url: oauth::begin(&session(&service, &by)?, &by, &login, &origin).await? }))
}

/// Turn Cloudflare off, erase its tokens, and revoke those of OAuth
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/cloudflare/disconnect", request_body = CloudflareDisconnect, responses((status = OK, body = CloudflareDisconnected)))]
async fn disconnect_cloudflare(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(CloudflareDisconnect { revision }): Body<CloudflareDisconnect>,
) -> ApiResult<Json<CloudflareDisconnected>> {
    let revocation_confirmed = to_the_end(admin::disconnect(session(&service, &by)?, by, revision)).await?;
    Ok(Json(CloudflareDisconnected { revocation_confirmed }))
}

/// Where Cloudflare sends the operator back
#[utoipa::path(get, path = "/api/admin/cloudflare/callback", params(Callback), responses((status = SEE_OTHER, description = "To the panel, with `outcome`: `connected`, or an error's code")))]
async fn return_from_cloudflare(
    State(service): State<Service>,
    LoggedIn(login): LoggedIn,
    Query(Callback { state, code }): Query<Callback>,
) -> ApiResult<Redirect> {
    let http = service.team().plugin::<Cloudflare>()?.http.clone();
    let finished = to_the_end(oauth::finish(http, service, login, state.unwrap_or_default(), code)).await;
    let outcome = finished.map_or_else(|error| error.code, |()| "connected".into());
    Ok(Redirect::to(&format!("/admin/plugins/cloudflare?outcome={outcome}")))
}

/// A browser that leaves must not strand tokens that are neither stored nor revoked.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, ServiceError>> + Send + 'static,
) -> Result<T, ServiceError> {
    tokio::spawn(work).await.map_err(ServiceError::internal)?
}
