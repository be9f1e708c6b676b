//! Answers to the questions of a run's plugins.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use pier_core::Answer;
use pier_service::Service;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsMember;
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(answer_question))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AnswerRequest {
    /// True or false for `confirm`, an option for `select`, and else a string. Null dismisses the question.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(value_type = Value)]
    answer: Option<Answer>,
}

/// Answer an open question of a run
#[utoipa::path(post, path = "/api/v1/runs/{id}/questions/{question}", request_body = AnswerRequest, responses((status = NO_CONTENT)))]
async fn answer_question(
    State(service): State<Service>,
    AsMember(actor): AsMember,
    Path((id, question)): Path<(String, String)>,
    Body(AnswerRequest { answer }): Body<AnswerRequest>,
) -> ApiResult<StatusCode> {
    service.runs().answer(&actor, &id, &question, answer).await?;
    Ok(StatusCode::NO_CONTENT)
}
