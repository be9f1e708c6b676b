//! A workspace's skills: drafting, publishing and enabling them.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use pier_service::Service;
use pier_service::skills::{Skill, SkillChange, SkillContent, SkillState, SkillVersion};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::paging::checked_limit;
use crate::auth::AsAdmin;
use crate::body::Body;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .routes(routes!(list_skills, add_skill))
        .routes(routes!(get_skill, save_skill))
        .routes(routes!(list_skill_versions, publish_skill))
        .routes(routes!(set_skill_state))
        .routes(routes!(list_grantable_tools))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSkill {
    slug: String,
    draft: SkillContent,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SkillDraftRequest {
    revision: i64,
    draft: SkillContent,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PublishRequest {
    revision: i64,
    /// An earlier version to publish again, instead of the draft.
    from: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SkillStateRequest {
    revision: i64,
    state: SkillState,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VersionPage {
    /// The last version of the page before.
    before: Option<u32>,
    limit: Option<u32>,
}

/// List the skills
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/skills", responses((status = OK, body = Vec<Skill>)))]
async fn list_skills(State(service): State<Service>, AsAdmin(by): AsAdmin) -> ApiResult<Json<Vec<Skill>>> {
    Ok(Json(service.skills().list(&by).await?))
}

/// Add a skill, unpublished and disabled
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/skills", request_body = NewSkill, responses((status = CREATED, body = Skill)))]
async fn add_skill(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Body(NewSkill { slug, draft }): Body<NewSkill>,
) -> ApiResult<(StatusCode, Json<Skill>)> {
    Ok((StatusCode::CREATED, Json(service.skills().create(&by, slug, draft).await?)))
}

/// A skill, with its draft
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/skills/{slug}", responses((status = OK, body = Skill)))]
async fn get_skill(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, slug)): Path<(String, String)>,
) -> ApiResult<Json<Skill>> {
    Ok(Json(service.skills().get(&by, &slug).await?))
}

/// Replace a skill's draft
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/skills/{slug}", request_body = SkillDraftRequest, responses((status = OK, body = Skill)))]
async fn save_skill(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, slug)): Path<(String, String)>,
    Body(SkillDraftRequest { revision, draft }): Body<SkillDraftRequest>,
) -> ApiResult<Json<Skill>> {
    Ok(Json(service.skills().change(&by, &slug, revision, SkillChange::Draft(draft)).await?))
}

/// List a skill's published versions, newest first
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/skills/{slug}/versions", params(VersionPage), responses((status = OK, body = Vec<SkillVersion>)))]
async fn list_skill_versions(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, slug)): Path<(String, String)>,
    Query(page): Query<VersionPage>,
) -> ApiResult<Json<Vec<SkillVersion>>> {
    Ok(Json(service.skills().versions(&by, &slug, page.before, checked_limit(page.limit)?).await?))
}

/// Publish a skill's draft, or roll back to an earlier version
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/skills/{slug}/versions", request_body = PublishRequest, responses((status = OK, body = Skill)))]
async fn publish_skill(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, slug)): Path<(String, String)>,
    Body(PublishRequest { revision, from }): Body<PublishRequest>,
) -> ApiResult<Json<Skill>> {
    let change = from.map_or(SkillChange::Publish, SkillChange::RollBack);
    Ok(Json(service.skills().change(&by, &slug, revision, change).await?))
}

/// Enable, disable or archive a skill
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/skills/{slug}/state", request_body = SkillStateRequest, responses((status = OK, body = Skill)))]
async fn set_skill_state(
    State(service): State<Service>,
    AsAdmin(by): AsAdmin,
    Path((_workspace, slug)): Path<(String, String)>,
    Body(SkillStateRequest { revision, state }): Body<SkillStateRequest>,
) -> ApiResult<Json<Skill>> {
    Ok(Json(service.skills().change(&by, &slug, revision, SkillChange::State(state)).await?))
}

/// List the tools that a skill can grant
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/skill-tools", responses((status = OK, body = Vec<String>)))]
async fn list_grantable_tools(State(service): State<Service>, _: AsAdmin) -> Json<Vec<String>> {
    Json(service.skills().grantable_tools())
}
