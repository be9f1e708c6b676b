//! Choosing a workspace's model, and trying it.

use axum::Json;
use axum::extract::{Path, State};
use pier_service::Service;
use pier_service::models::{ListedModel, ModelOffer, ModelTest};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::auth::AsOperator;
use crate::error::ApiResult;

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(list_providers)).routes(routes!(list_models)).routes(routes!(test_model))
}

/// The providers to choose from, and the model that runs get now
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/model/providers", responses((status = OK, body = ModelOffer)))]
async fn list_providers(State(service): State<Service>, AsOperator(by): AsOperator) -> Json<ModelOffer> {
    Json(service.model_offer(&by.workspace))
}

/// List a provider's models
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/model/providers/{provider}", responses((status = OK, body = Vec<ListedModel>)))]
async fn list_models(
    AsOperator(by): AsOperator,
    Path((_workspace, provider)): Path<(String, String)>,
) -> Json<Vec<ListedModel>> {
    Json(by.workspace.models_of(&provider))
}

/// Send the workspace's model one short request
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/model/test", responses((status = OK, body = ModelTest)))]
async fn test_model(State(service): State<Service>, AsOperator(by): AsOperator) -> ApiResult<Json<ModelTest>> {
    Ok(Json(service.test_model(&by.workspace).await?))
}
