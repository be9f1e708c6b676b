//! Choosing among the App's installations and their repositories. GitHub has the last word on each choice.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Revised, Service, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{PERMISSIONS, github};
use crate::client::AppApi;
use crate::connection::{GithubSettings, Installation};
use crate::{GithubError, Repository};

/// The most that GitHub confines one token to.
const MOST_REPOSITORIES: usize = 500;

pub(super) fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_github_installations))
        .routes(routes!(list_github_repositories))
        .routes(routes!(choose_github_repositories))
}

#[derive(Deserialize)]
struct Described {
    id: u64,
    account: Value,
    permissions: BTreeMap<String, String>,
    suspended_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct GithubInstallationView {
    id: u64,
    account: String,
    suspended: bool,
    /// Those that some built-in needs, and the account has not granted.
    missing_permissions: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GithubChoice {
    revision: i64,
    /// `null` disconnects the workspace, and keeps its App.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required = true)]
    installation: Option<u64>,
    repositories: Vec<u64>,
}

impl From<Described> for GithubInstallationView {
    fn from(Described { id, account, permissions, suspended_at }: Described) -> Self {
        let is_missing =
            |(name, level): &(&str, &str)| permissions.get(*name).is_none_or(|it| it == "read" && it != level);
        Self {
            id,
            // An enterprise has a slug in place of a login.
            account: account["login"].as_str().or(account["slug"].as_str()).unwrap_or_default().to_owned(),
            suspended: suspended_at.is_some(),
            missing_permissions: PERMISSIONS.into_iter().filter(is_missing).map(|(name, _)| name.to_owned()).collect(),
        }
    }
}

/// Ask GitHub where the App is installed
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/github/installations", responses((status = OK, body = Vec<GithubInstallationView>)))]
async fn list_github_installations(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
) -> ApiResult<Json<Vec<GithubInstallationView>>> {
    let installations: Vec<Described> = as_app(&service, &by.workspace)?.installations().await?;
    Ok(Json(installations.into_iter().map(Into::into).collect()))
}

/// Ask GitHub which repositories an installation includes
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/github/installations/{id}/repositories", responses((status = OK, body = Vec<Repository>)))]
async fn list_github_repositories(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, id)): Path<(String, String)>,
) -> ApiResult<Json<Vec<Repository>>> {
    let id = id.parse().map_err(|_| ServiceError::not_found("installation"))?;
    Ok(Json(by_name(as_app(&service, &by.workspace)?.repositories(id, &[]).await?)))
}

/// Choose the installation and its repositories, which stops runs under way and voids proposals
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/github", request_body = GithubChoice, responses((status = NO_CONTENT)))]
async fn choose_github_repositories(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(GithubChoice { revision, installation, mut repositories }): Body<GithubChoice, { 32 << 10 }>,
) -> ApiResult<StatusCode> {
    repositories.sort_unstable();
    repositories.dedup();
    if installation.is_some() == repositories.is_empty() || repositories.len() > MOST_REPOSITORIES {
        let rule = format!("choose an installation and 1 to {MOST_REPOSITORIES} of its repositories, or neither");
        return Err(ServiceError::invalid(rule).into());
    }
    let mut value = by.workspace.settings::<GithubSettings>()?.value;
    if let Some(id) = installation {
        // Taking a repository away must work while GitHub does not.
        let is_same = value.installation.as_ref().is_some_and(|it| it.id == id);
        let before = value.repositories.len();
        value.repositories.retain(|it| is_same && repositories.contains(&it.id));
        if value.repositories.len() != repositories.len() || before == repositories.len() {
            let app = as_app(&service, &by.workspace)?;
            let account = GithubInstallationView::from(app.installation::<Described>(id).await?).account;
            value.installation = Some(Installation { id, account });
            value.repositories = by_name(app.repositories(id, &repositories).await?);
            value.repositories.retain(|it| repositories.contains(&it.id));
        }
    } else {
        value = GithubSettings { app: value.app, ..GithubSettings::default() };
    }
    service.team().save(&by, Revised { revision, value }, &[]).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn as_app(service: &Service, workspace: &Workspace) -> Result<AppApi, ServiceError> {
    let app = workspace.settings::<GithubSettings>()?.value.app.ok_or_else(GithubError::not_connected)?;
    let key = app.key(workspace).ok_or_else(GithubError::not_connected)?;
    Ok(github(service)?.as_app(&app.api_url, &key)?)
}

fn by_name(mut repositories: Vec<Repository>) -> Vec<Repository> {
    repositories.sort_by_cached_key(|repository| repository.full_name.to_lowercase());
    repositories
}
