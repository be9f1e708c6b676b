use std::time::Duration;

/// Why a request failed, by what its caller may do next. No variant holds the bot's token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It had no effect, and the same request would be refused again.
    #[error("Telegram refused the request ({code}): {description}")]
    Refused { code: u16, description: String },
    #[error("Telegram does not accept the bot's token")]
    Unauthorized,
    /// It had no effect.
    #[error("Telegram asks to wait {} s", retry_after.as_secs())]
    RateLimited { retry_after: Duration },
    /// Another program polls with this token, or the bot has a webhook.
    #[error("another program receives this bot's updates: {0}")]
    Conflict(String),
    /// It certainly did not reach Telegram.
    #[error("cannot reach Telegram: {0}")]
    NotSent(String),
    /// It may have taken effect.
    #[error("no answer from Telegram: {0}")]
    Unknown(String),
}

/// Refusals that are about where a message goes.
const UNREACHABLE: [&str; 6] =
    ["chat not found", "thread not found", "topic_closed", "not enough rights", "upgraded to", "to edit not found"];

impl Error {
    /// Whether the same content might pass in a simpler form. A server without rich messages answers 404.
    pub fn blames_content(&self) -> bool {
        matches!(self, Self::Refused { code: 400 | 404 | 413, .. }) && !UNREACHABLE.iter().any(|why| self.says(why))
    }

    pub(crate) fn says(&self, lowercase: &str) -> bool {
        matches!(self, Self::Refused { description, .. } if description.to_lowercase().contains(lowercase))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the bot token must be as @BotFather gives it: digits, a colon, and 30 or more letters, digits, - or _")]
    Token,
    #[error("the Bot API's address must be an http:// or https:// URL")]
    ApiRoot,
    #[error("{0}")]
    Http(String),
}
