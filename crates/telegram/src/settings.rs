//! What the variables and a workspace's settings say: which bot it has, and who may use it.

use std::collections::HashMap;
use std::sync::Arc;

use pier_botapi::{DEFAULT_API_ROOT, Format, Place, check_token};
use pier_config::{ConfigError, Env};
use pier_service::{Actor, Revised, Service, ServiceError, Workspace};
use pier_store::SeatKey;
use serde::{Deserialize, Serialize};

use crate::CHANNEL;
use crate::admin::UserLink;
use crate::places::user_of;

pub const SECTION: &str = "telegram";
/// With a user's id, the member who stands for an entry of `TELEGRAM_ALLOWED_USER_IDS`.
pub const MEMBER_PREFIX: &str = "telegram:";
pub const TOKEN_NAME: &str = "telegram token";
const TOKEN: &str = "TELEGRAM_BOT_TOKEN";
const ALLOWED: &str = "TELEGRAM_ALLOWED_USER_IDS";

pub struct Options {
    /// Of the default workspace's bot.
    pub token: Option<String>,
    pub allowed_users: Vec<u64>,
    pub api_root: String,
    /// The first that an answer is tried in.
    pub format: Format,
    pub names_topics: bool,
}

/// A workspace's section.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub disabled: bool,
    pub groups: Option<bool>,
    pub users: Vec<UserLink>,
    pub sealed_token: Option<String>,
}

/// A workspace's bot at one revision.
pub struct Access {
    pub workspace: Arc<Workspace>,
    /// `None` while it is off.
    pub token: Option<String>,
    pub groups: bool,
    members: HashMap<u64, String>,
}

impl Options {
    pub fn from_env(env: &Env) -> Result<Self, ConfigError> {
        let token = env.get(TOKEN).map(|token| token.trim().to_owned());
        token.as_deref().map(check_token).transpose().map_err(|error| ConfigError::variable(TOKEN, error))?;
        Ok(Self {
            allowed_users: if token.is_some() { allowed_users(env)? } else { Vec::new() },
            token,
            api_root: env.get("TELEGRAM_API_ROOT").map_or(DEFAULT_API_ROOT, str::trim).to_owned(),
            format: if is_auto(env, "TELEGRAM_RICH", "never")? { Format::Rich } else { Format::Html },
            names_topics: is_auto(env, "TELEGRAM_TOPIC_NAMES", "manual")?,
        })
    }

    pub fn token_for(&self, workspace: &Workspace) -> Option<&String> {
        self.token.as_ref().filter(|_| workspace.is_default())
    }
}

fn allowed_users(env: &Env) -> Result<Vec<u64>, ConfigError> {
    let entries = env.get(ALLOWED).unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let wrong = |entry| ConfigError::variable(ALLOWED, format!("{entry:?} is not a user's numeric id"));
    let parse = |entry: &str| entry.parse().map_err(|_| wrong(entry.to_owned()));
    let users = entries.map(parse).collect::<Result<Vec<u64>, _>>()?;
    if users.is_empty() {
        return Err(ConfigError::variable(
            ALLOWED,
            format!("must list the ids of who may use the bot, as {TOKEN} is set"),
        ));
    }
    Ok(users)
}

fn is_auto(env: &Env, name: &str, other: &str) -> Result<bool, ConfigError> {
    match env.get(name).map(|value| value.trim().to_lowercase()).as_deref() {
        None | Some("auto") => Ok(true),
        Some(value) if value == other => Ok(false),
        Some(value) => Err(ConfigError::variable(name, format!("cannot use {value:?}: it must be auto or {other}"))),
    }
}

impl Access {
    pub fn of(service: &Service, options: &Options, workspace: Arc<Workspace>) -> Result<Self, ServiceError> {
        let Revised { value: saved, .. } = workspace.section::<Saved>(SECTION)?;
        let given = options.token_for(&workspace);
        let unseal = || service.workspaces.unseal(&workspace.id, TOKEN_NAME, saved.sealed_token.as_ref()?);
        let token = given.cloned().or_else(unseal).filter(|_| !saved.disabled);
        token.iter().for_each(|token| workspace.engine.secrets.add(token));

        let mirrored = workspace.members.iter().filter(|_| given.is_some());
        let mirrored =
            mirrored.filter_map(|it| Some((it.id.strip_prefix(MEMBER_PREFIX)?.parse().ok()?, it.id.clone())));
        let members = saved.users.into_iter().map(|link| (link.telegram_id, link.member)).chain(mirrored).collect();
        // The owner's own bot has the owner's shell, so it keeps to private chats until it is told otherwise.
        let groups = saved.groups.unwrap_or(given.is_none());
        Ok(Self { workspace, token, groups, members })
    }

    pub fn actor(&self, user: u64) -> Option<Actor> {
        Actor::of_member(self.workspace.clone(), self.members.get(&user)?)
    }

    pub fn users(&self) -> impl Iterator<Item = (u64, Actor)> {
        self.members.keys().filter_map(|user| Some((*user, self.actor(*user)?)))
    }

    /// Whether anything may be taken from the place or sent to it.
    pub fn allows(&self, place: Place) -> bool {
        user_of(place).map_or(self.groups, |user| self.actor(user).is_some())
    }

    /// By the whole token: with the bot's id alone, one workspace could keep another from its bot.
    pub fn seat_key(&self) -> Option<SeatKey> {
        let account = pier_service::token::hash(self.token.as_ref()?);
        Some(SeatKey { workspace: self.workspace.id.clone(), channel: CHANNEL, account })
    }
}
