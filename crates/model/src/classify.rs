//! Sorts failures by their status and wording, since no two providers share error codes.

use crate::ModelErrorKind;

/// The account is out of money or allowance, which no short wait mends. These often come as a 429.
const EXHAUSTED: &[&str] = &[
    "insufficient quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
    "available balance",
    "out of budget",
    "billing hard limit",
    "usage limit",
    "usagelimiterror",
    "requestsperday",
];
/// Also exhaustion, unless the provider names a delay: Gemini words its per-minute limits this way.
const QUOTA: &[&str] = &["exceeded your current quota", "quota exceeded"];
const DELAY: &[&str] = &["retry in", "retrydelay", "per minute"];
/// One request is larger than a whole minute's allowance or than the server reads, so waiting cannot help.
const TOO_LARGE: &[&str] = &["request too large", "decoded body exceeds"];
const THROTTLED: &[&str] = &["rate limit", "ratelimit", "too many requests", "per min", "throttl", "slow down"];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "prompt exceeds max length",
    "exceeds the context window",
    "context window exceed",
    "context length exceeded",
    "exceed context limit",
    "maximum context length",
    "maximum prompt length",
    "maximum allowed input length",
    "maximum number of tokens allowed",
    "reduce the length of the messages",
    "available context size",
    "configured context size",
    "than the context length",
    "than the model's context length",
    "exceeded model token limit",
    "range of input length",
    "too many tokens",
    "token limit exceeded",
];
const REFUSED_KEY: &[&str] = &[
    "invalid api key",
    "incorrect api key",
    "api key not valid",
    "api key expired",
    "invalid x-api-key",
    "authentication error",
    "unauthorized",
];
const PASSING: &[&str] = &[
    "overloaded",
    "busy",
    "high demand",
    "at capacity",
    "service unavailable",
    "temporarily unavailable",
    "server error",
    "internal error",
    "\"api error\"",
    "provider returned error",
    "upstream",
    "network error",
    "connection",
    "fetch failed",
    "socket hang up",
    "other side closed",
    "econnreset",
    "econnrefused",
    "etimedout",
    "eai again",
    "timed out",
    "timeout",
    "terminated",
    "ended without",
    "ended before",
    "try again",
];

pub(crate) fn classify(status: Option<u16>, text: &str) -> ModelErrorKind {
    let text = text.to_ascii_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    match status.or_else(|| quoted_status(&text)) {
        _ if says(EXHAUSTED) || (says(QUOTA) && !says(DELAY)) => ModelErrorKind::Rejected,
        _ if says(TOO_LARGE) => ModelErrorKind::ContextOverflow,
        Some(413) => ModelErrorKind::ContextOverflow,
        Some(429) => ModelErrorKind::Transient,
        _ if says(THROTTLED) => ModelErrorKind::Transient,
        _ if says(OVERFLOW) => ModelErrorKind::ContextOverflow,
        Some(401 | 403) => ModelErrorKind::Auth,
        Some(408 | 409 | 425 | 500 | 502..=504 | 506..) => ModelErrorKind::Transient,
        _ if says(REFUSED_KEY) => ModelErrorKind::Auth,
        None if says(PASSING) || says(DELAY) => ModelErrorKind::Transient,
        _ => ModelErrorKind::Rejected,
    }
}

/// SDKs put the status among the first words, as in `429 Too Many Requests` or `Acme API error (503): …`.
fn quoted_status(text: &str) -> Option<u16> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words
        .take(6)
        .filter_map(|word| word.parse().ok())
        .find(|number| matches!(number, 400..=429 | 500..=504 | 520..=529))
}
