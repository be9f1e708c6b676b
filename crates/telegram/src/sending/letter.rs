//! Sends a letter part by part, and records each step, so that whoever goes on with it repeats at most one part.

use std::time::Duration;

use pier_botapi::{Error, Format, Part, Place};
use pier_model::now_ms;
use pier_service::ServiceError;
use pier_service::chats::Piece;
use pier_store::Letter;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cards::Card;
use crate::backoff::Backoff;
use crate::line::Line;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The message that has shown the run so far, and becomes its first part.
    pub preview: Option<i32>,
    piece: usize,
    /// Where in the piece the next part starts.
    at: usize,
    /// For the rest of the piece, once Telegram has refused a richer one.
    format: Option<Format>,
    /// Whether the next part may have arrived already.
    is_doubtful: bool,
    /// In milliseconds since the Unix epoch, after a 429.
    not_before: i64,
}

/// What follows from a request.
enum Next {
    Onward,
    /// The same part, once Telegram answers again.
    Outage,
    Again,
    Abandon,
}

impl Progress {
    pub fn of(letter: &Letter) -> Self {
        letter.progress.as_ref().and_then(|stored| serde_json::from_str(stored).ok()).unwrap_or_default()
    }

    pub fn previewed_in(message: i32) -> Self {
        Self { preview: Some(message), ..Self::default() }
    }

    pub fn silence_left(&self) -> Duration {
        Duration::from_millis((self.not_before - now_ms()).try_into().unwrap_or(0))
    }

    pub async fn save(&self, line: &Line, letter: &str) -> Result<(), ServiceError> {
        Ok(line.seat.save_progress(letter, json!(self).to_string()).await?)
    }

    pub async fn retract_preview(mut self, line: &Line, place: Place, letter: &str) -> Result<(), ServiceError> {
        let Some(message) = self.preview.take() else { return Ok(()) };
        line.silences.outlast(place.chat).await;
        line.try_call(place.chat, line.bot.delete(place.chat, message)).await;
        self.save(line, letter).await
    }

    fn after(&mut self, error: &Error, part: &Part) -> Next {
        match error {
            Error::RateLimited { retry_after } => {
                self.not_before = now_ms().saturating_add(retry_after.as_millis().try_into().unwrap_or(i64::MAX));
                Next::Again
            }
            Error::NotSent(_) | Error::Unauthorized | Error::Conflict(_) => Next::Outage,
            // A lost answer is worse than a double, and a double is better than many.
            Error::Unknown(_) if !std::mem::replace(&mut self.is_doubtful, true) => Next::Outage,
            Error::Refused { .. } if error.blames_content() && part.format.fallback().is_some() => {
                self.format = part.format.fallback();
                Next::Again
            }
            _ if self.preview.take().is_some() => {
                self.is_doubtful = false;
                Next::Again
            }
            Error::Refused { .. } if !error.blames_content() => Next::Abandon,
            _ => Next::Onward,
        }
    }
}

/// Goes on until the letter is closed, or a request fails and the part is to be tried again.
pub async fn send(
    line: &Line,
    place: Place,
    id: &str,
    mut progress: Progress,
    pieces: &[Piece],
) -> Result<(), ServiceError> {
    'pieces: while let Some(piece) = pieces.get(progress.piece) {
        let Card { document, format, keyboard } = Card::of(piece, line.options.format);
        while let Some(mut part) = document.part(progress.at, progress.format.unwrap_or(format)) {
            let is_last = document.is_last(&part);
            if is_last {
                part.keyboard.extend(keyboard.iter().cloned());
            }
            let next = match line.silences.call(place.chat, post(line, place, progress.preview, &part)).await {
                Ok(()) => Next::Onward,
                Err(error) => {
                    let next = progress.after(&error, &part);
                    log(line, id, &error, &next);
                    next
                }
            };
            match next {
                Next::Onward => progress = Progress { at: part.next, is_doubtful: false, preview: None, ..progress },
                Next::Again => return progress.save(line, id).await,
                Next::Outage => {
                    progress.save(line, id).await?;
                    until_reachable(line).await;
                    return Ok(());
                }
                Next::Abandon => break 'pieces,
            }
            if !is_last || progress.piece + 1 < pieces.len() {
                progress.save(line, id).await?;
            }
        }
        progress = Progress { piece: progress.piece + 1, preview: progress.preview, ..Progress::default() };
    }
    progress.retract_preview(line, place, id).await?;
    Ok(line.seat.close_letter(id).await?)
}

async fn post(line: &Line, place: Place, preview: Option<i32>, part: &Part) -> Result<(), Error> {
    match preview {
        Some(message) => line.bot.edit(place.chat, message, part).await,
        None => line.bot.send(place, part, None).await.map(drop),
    }
}

/// So that an outage does not use up the one repeat.
async fn until_reachable(line: &Line) {
    let mut backoff = Backoff::new();
    loop {
        backoff.pause().await;
        if line.bot.me().await.is_ok() {
            return;
        }
    }
}

fn log(line: &Line, letter: &str, error: &Error, next: &Next) {
    let workspace = &line.workspace;
    match next {
        Next::Onward | Next::Abandon => {
            tracing::warn!(code = "telegram_undelivered", workspace, letter, %error, "Gave up on a Telegram message");
        }
        Next::Outage | Next::Again => {
            tracing::info!(workspace, letter, %error, "A Telegram message will be sent again")
        }
    }
}
