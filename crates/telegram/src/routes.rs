//! The API's routes for a workspace's bot.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use pier_server::{ApiResult, AsOperator, Body};
use pier_service::{Revised, Service};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::admin::{self, BotSettings, TelegramBot};

pub fn routes() -> OpenApiRouter<Service> {
    OpenApiRouter::new().routes(routes!(get_bot, save_bot)).routes(routes!(set_bot_token, remove_bot_token))
}

#[derive(Deserialize, ToSchema)]
struct BotToken {
    token: String,
}

/// The Telegram bot's settings and status
#[utoipa::path(get, path = "/api/admin/workspaces/{workspace}/telegram", responses((status = OK, body = TelegramBot)))]
async fn get_bot(State(service): State<Service>, AsOperator(by): AsOperator) -> ApiResult<Json<TelegramBot>> {
    Ok(Json(admin::view(&service, &by.workspace.id).await?))
}

/// Turn the bot on or off, and say who may use it and where
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/telegram", request_body = Revised<BotSettings>, responses((status = OK, body = TelegramBot)))]
async fn save_bot(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(document): Body<Revised<BotSettings>>,
) -> ApiResult<Json<TelegramBot>> {
    Ok(Json(admin::save(&service, &by, document).await?))
}

/// Set the bot's token, which is stored encrypted and never shown
#[utoipa::path(put, path = "/api/admin/workspaces/{workspace}/telegram/token", request_body = BotToken, responses((status = NO_CONTENT)))]
async fn set_bot_token(
    State(service): State<Service>,
    AsOperator(by): AsOperator,
    Body(BotToken { token }): Body<BotToken>,
) -> ApiResult<StatusCode> {
    admin::set_token(&service, &by, Some(&token)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove the bot's token
#[utoipa::path(delete, path = "/api/admin/workspaces/{workspace}/telegram/token", responses((status = NO_CONTENT)))]
async fn remove_bot_token(State(service): State<Service>, AsOperator(by): AsOperator) -> ApiResult<StatusCode> {
    admin::set_token(&service, &by, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
