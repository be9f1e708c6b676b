//! Which bots this process serves. Every worker stands by for every bot, and the one with the seat serves it.

use std::collections::HashMap;
use std::time::Duration;

use pier_botapi::Bot;
use pier_config::ConfigError;
use pier_service::{ErrorKind, ServiceError};
use pier_store::{DEFAULT_WORKSPACE, Subscription, Topic};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::Telegram;
use crate::line::Line;
use crate::settings::{Access, SECTION};

/// How often a worker that stands by asks whether the holder lives. A process that is killed tells nobody.
const STANDBY_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const FAREWELL: Duration = Duration::from_secs(1);

pub async fn supervise(telegram: Telegram) {
    let store = &telegram.service.config.store;
    let mut changes = store.subscribe(Topic::Channels);
    let mut keepers: HashMap<String, JoinHandle<()>> = HashMap::new();
    let follow = async {
        loop {
            let saved = store.workspaces_with(SECTION).await;
            keepers.retain(|_, keeper| !keeper.is_finished());
            let given = telegram.options.token.as_ref().map(|_| DEFAULT_WORKSPACE.to_owned());
            for workspace in saved.iter().flatten().cloned().chain(given) {
                keepers
                    .entry(workspace)
                    .or_insert_with_key(|id| telegram.keepers.spawn(keep(telegram.clone(), id.clone())));
            }
            match saved {
                Ok(_) => changes.changed().await,
                Err(_) => sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    };
    let _: Option<()> = telegram.deaf.run_until_cancelled(follow).await;
}

/// Lasts as long as the workspace.
async fn keep(telegram: Telegram, workspace: String) {
    let mut changes = telegram.service.config.store.subscribe(Topic::Workspace(workspace.clone()));
    while !telegram.deaf.is_cancelled() {
        let pause = match Box::pin(take_turn(&telegram, &workspace, &mut changes)).await {
            Ok(pause) => pause,
            Err(error) if error.kind == ErrorKind::NotFound => return,
            Err(error) => {
                tracing::error!(code = "telegram_failed", workspace, %error, "Cannot start the Telegram bot");
                PAUSE_AFTER_FAILURE
            }
        };
        telegram.deaf.run_until_cancelled(timeout(pause, changes.changed())).await;
    }
}

/// Serves the bot for as long as it may. Returns how long to wait before another try, unless the workspace changes.
async fn take_turn(telegram: &Telegram, workspace: &str, changes: &mut Subscription) -> Result<Duration, ServiceError> {
    let Telegram { service, options, .. } = telegram;
    let access = Access::of(service, options, service.workspaces.snapshot(workspace).await?)?;
    let Some((key, token)) = access.seat_key().zip(access.token.clone()) else { return Ok(Duration::MAX) };
    let Some(seat) = service.config.store.take_seat(key).await? else { return Ok(STANDBY_PAUSE) };

    let outdated = async {
        loop {
            changes.changed().await;
            let now = service.workspaces.snapshot(workspace).await.and_then(|now| Access::of(service, options, now));
            if !now.is_ok_and(|now| now.token.as_ref() == Some(&token)) {
                return;
            }
        }
    };
    let bot = Bot::new(&service.config.env, &options.api_root, &token).await;
    if let Ok(bot) = &bot {
        Line::new(telegram, access, seat.clone(), bot.clone()).serve(outdated).await;
    }
    // If this fails, the seat is another's already, or is this process's to take again.
    timeout(FAREWELL, seat.leave()).await.ok();
    bot.map_err(|error| ConfigError::variable("TELEGRAM_API_ROOT", error))?;
    Ok(STANDBY_PAUSE)
}
