//! GitHub's manifest flow, in which GitHub makes the App and hands over its secrets.
//!
//! The browser posts a description to GitHub, and comes back to the panel with a code that is worth the App.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use axum::response::{Html, IntoResponse, Response};
use pier_model::is_loopback;
use pier_server::{ApiResult, AsOperator, Body, LoggedIn, PublicOrigin};
use pier_service::team::{Record, Returned, Stored};
use pier_service::{Revised, Service, ServiceError, Workspace, token};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::site::{Described, Site, given};
use super::{PERMISSIONS, github};
use crate::connection::{CLIENT_SECRET, GithubSettings, PRIVATE_KEY, WEBHOOK_SECRET};
use crate::linking::callback_path;
use crate::{segment, webhook_path};

/// The panel's own policy lets it post no form, so the form has a page of its own.
const PAGE: &str = include_str!("manifest.html");
const FORM_LASTS: Duration = Duration::from_secs(10 * 60);
const LONGEST_APP_NAME: usize = 34;

pub(super) fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(begin_github_manifest))
        .routes(routes!(show_github_manifest))
        .routes(routes!(finish_github_manifest))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct GithubManifestRequest {
    web_url: Option<String>,
    api_url: Option<String>,
    /// The one that is to own the App. Without it, whoever is signed in to GitHub does.
    organization: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct GithubManifestPage {
    /// For the browser to open.
    url: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GithubManifestCode {
    code: String,
    state: String,
}

#[derive(Serialize, Deserialize)]
struct Form {
    action: String,
    manifest: String,
}

#[derive(Deserialize)]
struct Converted {
    #[serde(flatten)]
    described: Described,
    client_id: String,
    client_secret: String,
    webhook_secret: Option<String>,
    pem: String,
}

impl Stored for Form {
    const KIND: &'static str = "github.form";
}

impl Stored for Site {
    const KIND: &'static str = "github.manifest";
}

/// Begin to have GitHub create an App
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/github/manifest", request_body = GithubManifestRequest, responses((status = OK, body = GithubManifestPage)))]
async fn begin_github_manifest(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    LoggedIn(login): LoggedIn,
    PublicOrigin(origin): PublicOrigin,
    Body(request): Body<GithubManifestRequest, 4096>,
) -> ApiResult<Json<GithubManifestPage>> {
    let site = Site::new(request.web_url, request.api_url)?;
    let owner = given(request.organization).map(|name| format!("/organizations/{}", segment(&name)));
    let action = format!("{}{}/settings/apps/new", site.web_url, owner.unwrap_or_default());
    let state = service.team().begin_handshake(&by, &login, site).await?.state;

    let (id, workspace) = (token::generate("form")?, &by.workspace.id);
    let form =
        Form { action: format!("{action}?state={state}"), manifest: manifest(&by.workspace, &origin).to_string() };
    service.team().records(workspace).save(&mut Record::new(id.clone(), form).lasting(FORM_LASTS)).await?;
    Ok(Json(GithubManifestPage { url: format!("/api/admin/workspaces/{workspace}/plugins/github/manifest/{id}") }))
}

/// A page that posts the App's manifest to GitHub. It opens once
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/github/manifest/{id}", responses((status = OK, body = String, content_type = "text/html")))]
async fn show_github_manifest(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Path((_workspace, id)): Path<(String, String)>,
) -> ApiResult<Response> {
    let form = service.team().records(&by.workspace.id).take::<Form>(&id).await?;
    let (form, nonce) = (form.ok_or_else(|| ServiceError::not_found("form"))?, token::generate("n")?);
    let page = PAGE.replace("{nonce}", &nonce).replace("{action}", &escape(&form.action));
    let policy = format!("default-src 'none'; script-src 'nonce-{nonce}'; base-uri 'none'; frame-ancestors 'none'");
    let headers = [(CONTENT_SECURITY_POLICY, policy.as_str()), (CACHE_CONTROL, "no-store")];
    Ok((headers, Html(page.replace("{manifest}", &escape(&form.manifest)))).into_response())
}

/// Exchange GitHub's code for the App, which replaces any that the workspace has
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/github/app", request_body = GithubManifestCode, responses((status = NO_CONTENT)))]
async fn finish_github_manifest(
    State(service): State<Service>,
    _operator: AsOperator,
    LoggedIn(login): LoggedIn,
    Body(GithubManifestCode { code, state }): Body<GithubManifestCode, 4096>,
) -> ApiResult<StatusCode> {
    // The App is for the workspace where the flow began, even if another tab has had the panel switch since.
    let Returned { by, value: site, .. } = service.team().finish_handshake::<Site>(&login, &state).await?;
    let path = format!("/app-manifests/{}/conversions", segment(&code));
    let new: Converted = github(&service)?.api(&site.api_url, None).send(Method::POST, &path, None).await?;
    let value = GithubSettings { app: Some(site.app(new.client_id, new.described)), ..GithubSettings::default() };
    let secrets = [
        (PRIVATE_KEY, Some(new.pem.as_str())),
        (CLIENT_SECRET, Some(new.client_secret.as_str())),
        (WEBHOOK_SECRET, new.webhook_secret.as_deref()),
    ];
    let revision = by.workspace.settings::<GithubSettings>()?.revision;
    service.team().save(&by, Revised { revision, value }, &secrets).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn manifest(workspace: &Workspace, origin: &str) -> Value {
    let name: String = format!("Pier {}", workspace.name).chars().take(LONGEST_APP_NAME).collect();
    let panel = format!("{origin}/admin/plugins/github");
    let mut manifest = json!({
        "name": name.trim(),
        "url": origin,
        "public": false,
        "redirect_url": panel,
        "setup_url": panel,
        "setup_on_update": true,
        "callback_urls": [format!("{origin}{}", callback_path(&workspace.id))],
        "default_permissions": PERMISSIONS.into_iter().collect::<Value>(),
    });
    // GitHub refuses the whole manifest for a webhook that it could never reach.
    if Url::parse(origin).is_ok_and(|url| !is_loopback(&url)) {
        manifest["hook_attributes"] = json!({ "url": format!("{origin}{}", webhook_path(&workspace.id)) });
        manifest["default_events"] = json!(["pull_request", "issue_comment", "pull_request_review_comment"]);
    }
    manifest
}

/// For an attribute in double quotes. Braces are escaped too, so that no text passes for a hole in the page.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;").replace('{', "&#123;")
}
