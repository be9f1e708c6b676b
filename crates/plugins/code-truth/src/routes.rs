//! A workspace's repositories, and how their indexes stand. Only operators come here.

use axum::Json;
use axum::extract::State;
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Revised, Service};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::CodeTruth;
use crate::settings::CodeTruthSettings;
use crate::source::Source;
use crate::status::{CodeTruthTarget, SyncRequest};

pub fn all() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_code_truth, save_code_truth)).routes(routes!(get_code_truth_status))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CodeTruthQuery {
    /// Also has a worker sync every repository, however lately that was done.
    #[serde(default)]
    sync: bool,
}

#[derive(Serialize, ToSchema)]
struct CodeTruthStatus {
    targets: Vec<CodeTruthTarget>,
}

/// Code Truth's settings
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/plugins/code-truth", responses((status = OK, body = Revised<CodeTruthSettings>)))]
async fn get_code_truth(AsOperator(by): AsOperator) -> ApiResult<Json<Revised<CodeTruthSettings>>> {
    Ok(Json(by.workspace.settings()?))
}

/// Replace Code Truth's settings, which stops the workspace's runs under way
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/plugins/code-truth", request_body = Revised<CodeTruthSettings>, responses((status = OK, body = Revised<CodeTruthSettings>)))]
async fn save_code_truth(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(mut document): Body<Revised<CodeTruthSettings>>,
) -> ApiResult<Json<Revised<CodeTruthSettings>>> {
    document.value.check(&by.workspace)?;
    let saved = service.team().save(&by, document, &[]).await?;
    service.team().plugin::<CodeTruth>()?.mirrors.prune(&service, &by.workspace.id).await?;
    Ok(Json(saved))
}

/// How each repository's index stands
#[utoipa::path(post, path = "/api/admin/workspaces/{workspace}/plugins/code-truth/status", request_body = CodeTruthQuery, responses((status = OK, body = CodeTruthStatus)))]
async fn get_code_truth_status(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(CodeTruthQuery { sync }): Body<CodeTruthQuery>,
) -> ApiResult<Json<CodeTruthStatus>> {
    let (records, mut targets) = (service.team().records(&by.workspace.id), Vec::new());
    for source in Source::all(&by.workspace)? {
        if sync {
            SyncRequest::raise(&records, &source.key).await?;
        }
        targets.push(CodeTruthTarget::of(&records, &source).await?);
    }
    Ok(Json(CodeTruthStatus { targets }))
}
