//! From updates to runs. An update is stored before it is confirmed, and then dealt with in its thread's order.

mod arrival;
mod intake;
mod taps;

use std::sync::Arc;
use std::time::Duration;

use pier_botapi::{Error, Event, Update, User};
use pier_service::ServiceError;
use pier_service::chats::{ChatCommand, clip};

use crate::admin::{BotState, Stranger};
use crate::backoff::Backoff;
use crate::line::Line;
use crate::places::user_of;
use arrival::Arrival;
use intake::Intake;

/// Below the minute after which many proxies drop a quiet connection.
const LONG_POLL: Duration = Duration::from_secs(50);

pub async fn receive(line: Arc<Line>) {
    let work = async {
        let intake = Intake::new(&line, introduce(&line).await);
        while resume(&intake).await.is_err() {
            line.recover().await;
        }
        poll(&intake).await;
    };
    line.deaf.run_until_cancelled(work).await;
}

async fn introduce(line: &Arc<Line>) -> User {
    let mut backoff = Backoff::new();
    let me = loop {
        match line.bot.me().await {
            Ok(me) => break me,
            Err(error) => complain(line, &error, &mut backoff).await,
        }
    };
    line.report(|status| status.username.clone_from(&me.username)).await;
    let bot = line.bot.clone();
    line.spawn(async move {
        let menu = ChatCommand::ALL.map(|command| (command.name(), command.description()));
        if let Err(error) = bot.set_commands(&menu).await {
            tracing::warn!(%error, "Cannot set the Telegram bot's menu");
        }
    });
    me
}

/// Takes up what an earlier holder of the seat stored and left.
async fn resume(intake: &Arc<Intake>) -> Result<(), ServiceError> {
    for stored in intake.line.seat.unsettled().await? {
        match serde_json::from_str(&stored.body) {
            Ok(arrival) => intake.take(arrival),
            Err(error) => tracing::error!(%error, id = stored.id, "Cannot read a stored Telegram update"),
        }
    }
    Ok(())
}

async fn poll(intake: &Arc<Intake>) {
    let line = &intake.line;
    // A poll that does not wait tells at once whether the bot works, or works again.
    let (mut offset, mut wait, mut backoff) = (None, Duration::ZERO, Backoff::new());
    loop {
        let updates = match line.bot.updates(offset, wait).await {
            Ok(updates) => updates,
            Err(error) => {
                complain(line, &error, &mut backoff).await;
                wait = Duration::ZERO;
                continue;
            }
        };
        if line.report(|status| (status.state, status.detail) = (BotState::Polling, None)).await {
            tracing::info!(workspace = line.workspace, bot = intake.me.username, "The Telegram bot is receiving");
        }
        if std::mem::replace(&mut wait, LONG_POLL) == LONG_POLL {
            backoff = Backoff::new();
        }
        // An offset is not kept once it has been heard: after a quiet week, Telegram numbers updates anew.
        let next = updates.last().map(|last| last.id + 1);
        match store(intake, updates).await {
            Ok(()) => offset = next,
            Err(_) => line.recover().await,
        }
    }
}

async fn store(intake: &Arc<Intake>, updates: Vec<Update>) -> Result<(), ServiceError> {
    if updates.is_empty() {
        return Ok(());
    }
    let (line, mut stranger) = (&intake.line, None);
    let access = line.access().await?;
    let mut arrivals = Vec::new();
    for Update { event, .. } in updates {
        if let Event::Unreadable(error) = &event {
            tracing::warn!(workspace = line.workspace, error, "Skipped a Telegram update that cannot be read");
        }
        let Some(arrival) = Arrival::of(event) else { continue };
        if arrival.actor(&access).is_some() {
            arrivals.extend(arrival.may_be_for(&intake.me).then_some(arrival));
        } else if let Some(user) = arrival.sender().filter(|_| user_of(arrival.place).is_some()) {
            stranger = Some(Stranger { id: user.id, name: clip(&user.first_name, 64) });
        }
    }
    if !arrivals.is_empty() {
        let stored = arrivals.iter().map(|arrival| arrival.to_stored(&access.workspace.engine.secrets));
        let are_new = line.seat.receive(stored.collect()).await;
        if are_new.is_err() {
            line.check_seat().await;
            // They may be stored all the same, and would then pass for repeats. Taking them up anew finds them.
            line.restart();
        }
        arrivals.into_iter().zip(are_new?).filter(|(_, is_new)| *is_new).for_each(|(arrival, _)| intake.take(arrival));
    }
    if let Some(Stranger { id: user, .. }) = stranger
        && line.report(|status| status.last_stranger = stranger).await
    {
        tracing::info!(code = "telegram_user_unknown", workspace = line.workspace, user, "Ignored a Telegram user");
    }
    Ok(())
}

async fn complain(line: &Line, error: &Error, backoff: &mut Backoff) {
    let (state, code) = match error {
        Error::Conflict(_) => (BotState::Conflict, "telegram_conflict"),
        Error::Unauthorized => (BotState::Unauthorized, "telegram_unauthorized"),
        _ => (BotState::Unreachable, "telegram_unreachable"),
    };
    // The other poller may be the seat's new holder.
    line.check_seat().await;
    if line.report(|status| (status.state, status.detail) = (state, Some(error.to_string()))).await {
        tracing::warn!(code, workspace = line.workspace, %error, "The Telegram bot cannot receive");
    }
    if let Error::RateLimited { retry_after } = error {
        tokio::time::sleep(*retry_after).await;
    }
    backoff.pause().await;
}
