//! The webhook, and the operator's settings.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use pier_codex::{Policy, Target, Tasks};
use pier_github::{Connection, account_of, webhook_path};
use pier_server::{ApiResult, AsOperator, Body, PublicOrigin, RawBody};
use pier_service::{ErrorKind, Revised, Service, ServiceError};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::assignment::{self, Assignment, Cause};
use crate::event::Event;
use crate::intake::{Delivery, WebhookOutcome};
use crate::settings::ReviewSettings;

const MOST_PAYLOAD_BYTES: usize = 2 << 20;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(receive_github_webhook))
        .routes(routes!(get_review, save_review))
        .routes(routes!(get_review_setup))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ReviewSetup {
    webhook_url: String,
    /// What maintainers tag. It is absent until an App with a webhook secret is connected.
    app_slug: Option<String>,
    /// Codex's, from which the bot's are chosen.
    repositories: Vec<ReviewCandidate>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ReviewCandidate {
    id: u64,
    full_name: String,
    is_direct: bool,
    maintainers: Vec<ReviewMaintainer>,
}

#[derive(Serialize, ToSchema)]
struct ReviewMaintainer {
    id: String,
    name: String,
    /// Their linked GitHub account, without which their tags are ignored.
    login: Option<String>,
}

/// Take a delivery of the workspace's GitHub App, signed with its webhook secret
#[utoipa::path(post, path = "/github/webhook/{workspace}", request_body = Object, responses((status = OK, body = WebhookOutcome)))]
async fn receive_github_webhook(
    State(service): State<Service>,
    Path(workspace): Path<String>,
    headers: HeaderMap,
    RawBody(body): RawBody<MOST_PAYLOAD_BYTES>,
) -> ApiResult<Json<WebhookOutcome>> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let unsigned = || ServiceError::new(ErrorKind::Unauthenticated, "unauthorized_webhook", "the signature is wrong");
    let workspace = match service.workspaces.snapshot(&workspace).await {
        Err(error) if error.kind == ErrorKind::NotFound => Err(unsigned()),
        snapshot => snapshot,
    }?;
    let connection = Connection::of(&workspace)
        .filter(|connection| connection.signed(&body, header("x-hub-signature-256")))
        .ok_or_else(unsigned)?;

    let id = header("x-github-delivery").to_owned();
    if !(1..=100).contains(&id.len()) {
        return Err(ServiceError::invalid("X-GitHub-Delivery must be 1 to 100 characters").into());
    }
    let event = Event::parse(header("x-github-event"), &body)
        .map_err(|error| ServiceError::invalid(format!("the payload is not this event's JSON: {error}")))?;
    let delivery = Delivery::new(&service, workspace, connection, id)?;
    // GitHub hangs up after ten seconds and does not try again, so the work must not end with the request.
    let outcome = tokio::spawn(async move { delivery.take(event).await }).await.map_err(ServiceError::internal)?;
    Ok(Json(outcome?))
}

/// Review Bot's settings
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/review", responses((status = OK, body = Revised<ReviewSettings>)))]
async fn get_review(AsOperator(by): AsOperator) -> ApiResult<Json<Revised<ReviewSettings>>> {
    Ok(Json(by.workspace.settings()?))
}

/// Replace Review Bot's settings, which cancels its unfinished tasks
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/review", request_body = Revised<ReviewSettings>, responses((status = OK, body = Revised<ReviewSettings>)))]
async fn save_review(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<ReviewSettings>>,
) -> ApiResult<Json<Revised<ReviewSettings>>> {
    document.value.check(&service, &by.workspace).await?;
    let saved = service.team().save(&by, document, &[]).await?;
    let tasks = Tasks::<Assignment>::of(&service, &by.workspace.id);
    assignment::cancel(&tasks, Cause::Settings, |task| task.work.revisions.0 < saved.revision).await?;
    Ok(Json(saved))
}

/// Review Bot's webhook address, and the repositories and maintainers that its settings may name
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/review/setup", responses((status = OK, body = ReviewSetup)))]
async fn get_review_setup(AsOperator(by): AsOperator, PublicOrigin(origin): PublicOrigin) -> Json<ReviewSetup> {
    let workspace = &by.workspace;
    let candidate = |target: Target| ReviewCandidate {
        maintainers: (workspace.members.iter().filter(|member| target.is_maintainer(&member.id)))
            .map(|member| ReviewMaintainer {
                id: member.id.clone(),
                name: member.name.clone(),
                login: account_of(workspace, &member.id).map(|account| account.login),
            })
            .collect(),
        id: target.repository.id,
        is_direct: target.rules.policy == Policy::Direct,
        full_name: target.repository.full_name,
    };
    let connection = Connection::of(workspace).filter(|connection| connection.webhook_secret().is_some());
    Json(ReviewSetup {
        webhook_url: format!("{origin}{}", webhook_path(&workspace.id)),
        app_slug: connection.map(|connection| connection.app_slug),
        repositories: Target::all(workspace).into_iter().map(candidate).collect(),
    })
}
