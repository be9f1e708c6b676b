use axum::Json;
use axum::extract::State;
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Revised, Service};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::driver::provider;
use crate::{Codex, CodexSettings, Stop};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_codex, save_codex)).routes(routes!(get_codex_status))
}

#[derive(Serialize, ToSchema)]
struct CodexStatus {
    /// Of the process that answers. When it is ready, `detail` is Codex's version.
    runner: CodexReadiness,
    /// When it is ready, `detail` is its `provider/id`.
    model: CodexReadiness,
}

#[derive(Serialize, ToSchema)]
struct CodexReadiness {
    ready: bool,
    detail: String,
}

impl From<Result<String, Stop>> for CodexReadiness {
    fn from(result: Result<String, Stop>) -> Self {
        Self { ready: result.is_ok(), detail: result.unwrap_or_else(|stop| stop.message) }
    }
}

/// Codex's settings
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/codex", responses((status = OK, body = Revised<CodexSettings>)))]
async fn get_codex(AsOperator(by): AsOperator) -> ApiResult<Json<Revised<CodexSettings>>> {
    Ok(Json(by.workspace.settings()?))
}

/// Replace Codex's settings, which stops the workspace's runs under way, and the tasks that they no longer allow
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/codex", request_body = Revised<CodexSettings>, responses((status = OK, body = Revised<CodexSettings>)))]
async fn save_codex(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<CodexSettings>, { 1 << 20 }>,
) -> ApiResult<Json<Revised<CodexSettings>>> {
    document.value.validate(&by.workspace)?;
    Ok(Json(service.team().save(&by, document, &[]).await?))
}

/// Whether Codex can run, and has a model
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/codex/status", responses((status = OK, body = CodexStatus)))]
async fn get_codex_status(State(service): State<Service>, AsOperator(by): AsOperator) -> ApiResult<Json<CodexStatus>> {
    let codex = service.team().plugin::<Codex>()?;
    let runner = match codex.workshop(&service) {
        Ok(workshop) => workshop.runner.probe().await.map_err(Stop::from),
        Err(stop) => Err(stop),
    };
    let model = provider(&service, &by.workspace).await.map(|(name, _)| name);
    Ok(Json(CodexStatus { runner: runner.into(), model: model.into() }))
}
