//! After a 429 a chat is left alone, by its answers, its previews and its tools alike.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_botapi::Error;
use tokio::time::{Instant, sleep_until};

/// Whatever a server asks for.
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// A bot's id, and one of its chats.
type BotChat = (Arc<str>, i64);

/// One bot's view of this process's silences. Cheap to clone.
#[derive(Clone, Default)]
pub struct Silences {
    bot: Arc<str>,
    ends: Arc<Mutex<HashMap<BotChat, Instant>>>,
}

impl Silences {
    /// Those of the bot that has this token.
    pub fn of(&self, token: &str) -> Self {
        Self { bot: token.split(':').next().unwrap_or_default().into(), ends: self.ends.clone() }
    }

    pub fn begin(&self, chat: i64, length: Duration) {
        let (mut ends, now) = (self.ends.lock(), Instant::now());
        ends.retain(|_, end| *end > now);
        let end = ends.entry((self.bot.clone(), chat)).or_insert(now);
        *end = (*end).max(now + length.min(LONGEST));
    }

    pub fn end(&self, chat: i64) -> Option<Instant> {
        self.ends.lock().get(&(self.bot.clone(), chat)).copied().filter(|end| *end > Instant::now())
    }

    pub async fn outlast(&self, chat: i64) {
        while let Some(end) = self.end(chat) {
            sleep_until(end).await;
        }
    }

    /// Makes a request for a chat, unless that must be left alone.
    pub async fn call<T>(&self, chat: i64, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if let Some(end) = self.end(chat) {
            return Err(Error::RateLimited { retry_after: end.saturating_duration_since(Instant::now()) });
        }
        let outcome = request.await;
        if let Err(Error::RateLimited { retry_after }) = &outcome {
            self.begin(chat, *retry_after);
        }
        outcome
    }
}
