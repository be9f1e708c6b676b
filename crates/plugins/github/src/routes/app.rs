//! Entering an App by hand, and forgetting one.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Revised, Service, ServiceError};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::github;
use super::site::{Site, given};
use crate::client::AppKey;
use crate::connection::{CLIENT_SECRET, GithubSettings, PRIVATE_KEY, WEBHOOK_SECRET, secret};

pub(super) fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(save_github_app, remove_github_app))
}

/// A secret that is left out is kept, as long as the URLs and the client id are the same.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct GithubAppEntry {
    revision: i64,
    web_url: Option<String>,
    api_url: Option<String>,
    client_id: String,
    /// The text of the `.pem` file.
    private_key: Option<String>,
    client_secret: Option<String>,
    webhook_secret: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Removal {
    revision: i64,
}

/// Enter a GitHub App's credentials, which GitHub must accept
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/github/app", request_body = GithubAppEntry, responses((status = NO_CONTENT)))]
async fn save_github_app(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(entry): Body<GithubAppEntry, { 32 << 10 }>,
) -> ApiResult<StatusCode> {
    let site = Site::new(entry.web_url, entry.api_url)?;
    let client_id = given(Some(entry.client_id)).ok_or_else(|| ServiceError::invalid("clientId is blank"))?;
    let saved = by.workspace.settings::<GithubSettings>()?.value;
    let is_same = saved
        .app
        .as_ref()
        .is_some_and(|app| app.web_url == site.web_url && app.api_url == site.api_url && app.client_id == client_id);
    let or_kept = |text: Option<String>, name: &str| given(text).or(secret(&by.workspace, name).filter(|_| is_same));
    let pem = or_kept(entry.private_key, PRIVATE_KEY).ok_or_else(|| ServiceError::invalid("privateKey is missing"))?;
    let client_secret = or_kept(entry.client_secret, CLIENT_SECRET);
    let webhook_secret = or_kept(entry.webhook_secret, WEBHOOK_SECRET);

    let key = AppKey { client_id, pem };
    let described = github(&service)?.as_app(&site.api_url, &key)?.itself().await?;
    let app = Some(site.app(key.client_id, described));
    let value = GithubSettings { app, ..if is_same { saved } else { GithubSettings::default() } };
    let secrets = [
        (PRIVATE_KEY, Some(key.pem.as_str())),
        (CLIENT_SECRET, client_secret.as_deref()),
        (WEBHOOK_SECRET, webhook_secret.as_deref()),
    ];
    service.team().save(&by, Revised { revision: entry.revision, value }, &secrets).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Forget the GitHub App, its secrets and the chosen repositories. The App stays on GitHub
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/plugins/github/app", params(Removal), responses((status = NO_CONTENT)))]
async fn remove_github_app(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Query(Removal { revision }): Query<Removal>,
) -> ApiResult<StatusCode> {
    let erased = [(PRIVATE_KEY, None), (CLIENT_SECRET, None), (WEBHOOK_SECRET, None)];
    service.team().save(&by, Revised { revision, value: GithubSettings::default() }, &erased).await?;
    Ok(StatusCode::NO_CONTENT)
}
