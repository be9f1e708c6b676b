//! Setting a workspace's connection up. All but a member's return from GitHub is for its operator.

mod accounts;
mod app;
mod choice;
mod manifest;
mod site;

use axum::Json;
use pier_server::{ApiResult, AsOperator, PublicOrigin};
use pier_service::{Revised, Service, ServiceError};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::accounts::linked;
use crate::connection::{App, CLIENT_SECRET, GithubSettings, Installation, WEBHOOK_SECRET, secret};
use crate::linking::callback_path;
use crate::{Account, Github, GithubPlugin, Repository, webhook_path};

/// What the App must be granted for all the built-ins that use it.
const PERMISSIONS: [(&str, &str); 4] =
    [("contents", "write"), ("issues", "write"), ("pull_requests", "write"), ("metadata", "read")];

pub(crate) fn all() -> OpenApiRouter<Service> {
    let own = OpenApiRouter::new().routes(routes!(get_github));
    own.merge(app::routes()).merge(manifest::routes()).merge(choice::routes()).merge(accounts::routes())
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct GithubView {
    revision: i64,
    app: Option<App>,
    /// Without it, members cannot link their own accounts.
    has_client_secret: bool,
    /// Without it, every webhook is refused.
    has_webhook_secret: bool,
    installation: Option<Installation>,
    repositories: Vec<Repository>,
    links: Vec<GithubLink>,
    /// For the App's settings on GitHub.
    webhook_url: String,
    callback_url: String,
}

#[derive(Serialize, ToSchema)]
struct GithubLink {
    member: String,
    account: Account,
}

/// The GitHub App, the chosen repositories and the members' accounts, without any secret
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/github", responses((status = OK, body = GithubView)))]
async fn get_github(AsOperator(by): AsOperator, PublicOrigin(origin): PublicOrigin) -> ApiResult<Json<GithubView>> {
    let workspace = &by.workspace;
    let Revised { revision, value } = workspace.settings::<GithubSettings>()?;
    Ok(Json(GithubView {
        revision,
        app: value.app,
        has_client_secret: secret(workspace, CLIENT_SECRET).is_some(),
        has_webhook_secret: secret(workspace, WEBHOOK_SECRET).is_some(),
        installation: value.installation,
        repositories: value.repositories,
        links: linked(workspace).into_iter().map(|(member, account)| GithubLink { member, account }).collect(),
        webhook_url: format!("{origin}{}", webhook_path(&workspace.id)),
        callback_url: format!("{origin}{}", callback_path(&workspace.id)),
    }))
}

fn github(service: &Service) -> Result<Github, ServiceError> {
    Ok(service.team().plugin::<GithubPlugin>()?.github.clone())
}
