//! Starting, watching and stopping runs.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, stream};
use pier_service::{
    Bookmark, FileInput, ImageInput, ModelRequest, NewRun, Prompt, Run, RunEvent, RunStatus, RunStream, Service,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::paging::{Listed, Paging};
use crate::auth::AsMember;
use crate::body::Body;
use crate::error::ApiResult;

/// With its images and files.
type PromptBody<T> = Body<T, { pier_core::LARGEST_INPUT }>;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(start_run, list_runs))
        .routes(routes!(get_run))
        .routes(routes!(stream_run))
        .routes(routes!(list_model_requests))
        .routes(routes!(cancel_run))
        .routes(routes!(steer_run))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RunRequest {
    prompt: String,
    /// A name that the caller picks. Without it the run gets a new thread.
    thread: Option<String>,
    /// The same id again returns the first run, and starts nothing.
    request_id: Option<String>,
    /// Reply when the run ends.
    wait: Option<bool>,
    /// Whether the caller will answer extensions' questions.
    questions: Option<bool>,
    #[serde(default)]
    images: Vec<ImageInput>,
    #[serde(default)]
    files: Vec<FileInput>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SteerRequest {
    prompt: String,
    #[serde(default)]
    images: Vec<ImageInput>,
    #[serde(default)]
    files: Vec<FileInput>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RunFilter {
    /// A member's id.
    member: Option<String>,
    /// A thread's name.
    thread: Option<String>,
    state: Option<RunStatus>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Waiting {
    /// Reply when the run has ended.
    wait: Option<bool>,
}

/// Start a run
#[utoipa::path(post, path = "/api/v1/runs", request_body = RunRequest, responses((status = OK, body = Run)))]
async fn start_run(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Body(request): PromptBody<RunRequest>,
) -> ApiResult<Json<Run>> {
    let RunRequest { prompt: text, thread, request_id, wait, questions, images, files } = request;
    let (wait, takes_questions) = (wait.unwrap_or(false), questions.unwrap_or(false));
    let run = NewRun { prompt: Prompt { text, images, files, words: None }, thread, request_id, takes_questions, wait };
    Ok(Json(service.runs().submit(&actor, run).await?))
}

/// List runs, newest first
#[utoipa::path(get, path = "/api/v1/runs", params(RunFilter, Paging), responses((status = OK, body = Listed<Run>)))]
async fn list_runs(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Query(RunFilter { member, thread, state }): Query<RunFilter>,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Listed<Run>>> {
    Ok(Json(paging.list(|page| service.runs().list(&actor, member, thread, state, page), |run| &run.id).await?))
}

/// Get a run
#[utoipa::path(get, path = "/api/v1/runs/{id}", params(Waiting), responses((status = OK, body = Run)))]
async fn get_run(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(id): Path<String>,
    Query(Waiting { wait }): Query<Waiting>,
) -> ApiResult<Json<Run>> {
    let runs = service.runs();
    Ok(Json(if wait == Some(true) { runs.wait(&actor, &id).await? } else { runs.get(&actor, &id).await? }))
}

/// Stream a run's events
#[utoipa::path(
    get,
    path = "/api/v1/runs/{id}/events",
    params(("Last-Event-ID" = Option<String>, Header, description = "Resume after this event")),
    responses((status = OK, content_type = "text/event-stream", body = RunEvent))
)]
async fn stream_run(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> ApiResult<Sse<impl Stream<Item = Result<Event, axum::BoxError>>>> {
    let last_event = headers.get("last-event-id").filter(|id| !id.is_empty());
    let bookmark = last_event.map(|id| String::from_utf8_lossy(id.as_bytes()).parse::<Bookmark>()).transpose()?;
    let events = service.runs().stream(actor, id, bookmark.unwrap_or_default()).await?;
    Ok(Sse::new(stream::try_unfold(events, next_event)).keep_alive(KeepAlive::default()))
}

/// An error breaks the connection, and the client learns the cause when it reconnects.
async fn next_event(mut events: RunStream) -> Result<Option<(Event, RunStream)>, axum::BoxError> {
    let Some((bookmark, event)) = events.next().await? else { return Ok(None) };
    Ok(Some((Event::default().event(event.name()).id(bookmark.to_string()).json_data(event)?, events)))
}

/// List a run's model requests, with their costs
#[utoipa::path(get, path = "/api/v1/runs/{id}/requests", responses((status = OK, body = Vec<ModelRequest>)))]
async fn list_model_requests(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(id): Path<String>,
) -> ApiResult<Json<Vec<ModelRequest>>> {
    Ok(Json(service.runs().requests(&actor, &id).await?))
}

/// Cancel a run
#[utoipa::path(post, path = "/api/v1/runs/{id}/cancel", responses((status = OK, body = Run)))]
async fn cancel_run(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(id): Path<String>,
) -> ApiResult<Json<Run>> {
    Ok(Json(service.runs().cancel(&actor, &id).await?))
}

/// Give a run one more message
#[utoipa::path(
    post,
    path = "/api/v1/runs/{id}/steer",
    request_body = SteerRequest,
    responses((status = OK, body = Run))
)]
async fn steer_run(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path(id): Path<String>,
    Body(SteerRequest { prompt: text, images, files }): PromptBody<SteerRequest>,
) -> ApiResult<Json<Run>> {
    Ok(Json(service.runs().steer(&actor, &id, Prompt { text, images, files, words: None }).await?))
}
