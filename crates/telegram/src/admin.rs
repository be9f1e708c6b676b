//! A workspace's bot, as its operator sees and changes it. Any process can answer, whichever one serves the bot.

use std::collections::HashSet;

use pier_botapi::check_token;
use pier_service::{Actor, ErrorKind, Revised, Service, ServiceError};
use pier_store::{Audit, Occupancy, Topic};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::settings::{Access, Options, SECTION, Saved, TOKEN_NAME};

const MOST_USERS: usize = 10_000;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TelegramBot {
    pub revision: i64,
    pub value: BotSettings,
    pub token_source: TokenSource,
    pub status: BotStatus,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BotSettings {
    pub enabled: bool,
    /// Whether members are answered in groups, when they mention the bot or reply to it.
    pub groups: bool,
    /// Who may use the bot. Those in `TELEGRAM_ALLOWED_USER_IDS` need no entry.
    pub users: Vec<UserLink>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UserLink {
    pub telegram_id: u64,
    /// The id of the member whom they act as.
    pub member: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenSource {
    None,
    Saved,
    Environment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BotStatus {
    pub state: BotState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The bot's, without the `@`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The last person who wrote to the bot in private and may not use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_stranger: Option<Stranger>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum BotState {
    /// It is disabled, or has no token.
    Off,
    /// No worker serves it yet.
    #[default]
    Waiting,
    Polling,
    /// Another program or workspace receives its updates.
    Conflict,
    Unauthorized,
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stranger {
    pub id: u64,
    /// Of their own choosing.
    pub name: String,
}

pub async fn view(service: &Service, workspace: &str) -> Result<TelegramBot, ServiceError> {
    let (options, workspace) = (Options::from_env(&service.config.env)?, service.workspaces.snapshot(workspace).await?);
    let Revised { revision, value: saved } = workspace.section::<Saved>(SECTION)?;
    let token_source = match (options.token_for(&workspace), &saved.sealed_token) {
        (Some(_), _) => TokenSource::Environment,
        (None, Some(_)) => TokenSource::Saved,
        (None, None) => TokenSource::None,
    };
    let access = Access::of(service, &options, workspace)?;
    let users = saved.users.into_iter().filter(|link| access.workspace.member(&link.member).is_some()).collect();
    let value = BotSettings { enabled: !saved.disabled, groups: access.groups, users };
    Ok(TelegramBot { revision, value, token_source, status: status(service, &access).await? })
}

pub async fn save(service: &Service, by: &Actor, document: Revised<BotSettings>) -> Result<TelegramBot, ServiceError> {
    let Revised { revision, value: BotSettings { enabled, groups, users } } = document;
    check_links(by, &users)?;
    let Revised { revision: known, value: Saved { sealed_token, .. } } = by.workspace.section(SECTION)?;
    if known != revision {
        return Err(ServiceError::version_conflict());
    }
    let value = Saved { disabled: !enabled, groups: Some(groups), users, sealed_token };
    store(service, by, Revised { revision, value }, by.audit("settings.save", SECTION)).await?;
    view(service, &by.workspace.id).await
}

/// Without a token, removes the saved one.
pub async fn set_token(service: &Service, by: &Actor, token: Option<&str>) -> Result<(), ServiceError> {
    if Options::from_env(&service.config.env)?.token_for(&by.workspace).is_some() {
        let cause = "this workspace's bot is set by TELEGRAM_BOT_TOKEN: change it there";
        return Err(ServiceError::new(ErrorKind::Conflict, "token_in_environment", cause));
    }
    let mut saved = by.workspace.section::<Saved>(SECTION)?;
    let action = match token.map(str::trim) {
        Some(token) => {
            check_token(token).map_err(ServiceError::invalid)?;
            saved.value.sealed_token = Some(service.workspaces.seal(&by.workspace.id, TOKEN_NAME, token)?);
            "key.set"
        }
        None => {
            saved.value.sealed_token.take().ok_or_else(|| ServiceError::not_found("bot token"))?;
            "key.remove"
        }
    };
    store(service, by, saved, by.audit(action, SECTION)).await
}

async fn store(service: &Service, by: &Actor, saved: Revised<Saved>, entry: Audit) -> Result<(), ServiceError> {
    service.workspaces.save_as(by, SECTION, saved, entry).await?;
    service.config.store.announce(Topic::Channels);
    Ok(())
}

fn check_links(by: &Actor, users: &[UserLink]) -> Result<(), ServiceError> {
    if users.len() > MOST_USERS {
        return Err(ServiceError::invalid("a bot can have 10,000 users at most"));
    }
    let members: HashSet<_> = by.workspace.members.iter().map(|member| &member.id).collect();
    let mut seen = HashSet::new();
    for UserLink { telegram_id, member } in users {
        if !seen.insert(telegram_id) {
            return Err(ServiceError::invalid(format!("the Telegram id {telegram_id} is listed twice")));
        }
        if !members.contains(member) {
            return Err(ServiceError::invalid(format!("the Telegram id {telegram_id} is linked to no member")));
        }
    }
    Ok(())
}

async fn status(service: &Service, access: &Access) -> Result<BotStatus, ServiceError> {
    let bare =
        |state, detail: Option<&str>| BotStatus { state, detail: detail.map(Into::into), ..BotStatus::default() };
    let Some(key) = access.seat_key() else { return Ok(bare(BotState::Off, None)) };
    Ok(match service.config.store.occupancy(key).await? {
        Occupancy::Vacant => bare(BotState::Waiting, Some("no worker has taken the bot up")),
        Occupancy::Elsewhere => bare(BotState::Conflict, Some("another workspace uses this token")),
        Occupancy::Held(status) => status.and_then(|status| serde_json::from_str(&status).ok()).unwrap_or_default(),
    })
}
