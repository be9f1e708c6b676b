use std::time::Duration;

use serde_json::Value;

use crate::Model;
use crate::classify::classify;

/// A model request that failed. The message is fit to show: it holds no key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ModelErrorKind,
    pub message: String,
    /// How long the provider asks its caller to wait.
    pub retry_after: Option<Duration>,
    /// False when the provider refused the request or never got it, so that it cost nothing.
    pub may_be_billed: bool,
}

/// What the caller can do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelErrorKind {
    /// Rate limits, overload and broken connections: wait, then send the same request.
    Transient,
    /// The input does not fit the model: shorten it.
    ContextOverflow,
    /// The key was refused.
    Auth,
    /// Sending it again would fail again. This includes an exhausted quota.
    Rejected,
}

impl ModelError {
    /// Classifies a failure that is known only by its text, as a plugin's provider reports it.
    pub fn from_message(message: impl Into<String>) -> Self {
        let message = message.into();
        Self::new(classify(None, &message), message)
    }

    pub(crate) fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None, may_be_billed: true }
    }

    /// A request that could not be made at all.
    pub fn unsent(message: impl Into<String>) -> Self {
        Self { may_be_billed: false, ..Self::new(ModelErrorKind::Rejected, message) }
    }

    /// Names the provider, and says how to replace a key that it refused.
    pub(crate) fn blaming(self, model: &Model) -> Self {
        let Model { provider, .. } = model;
        let message = match self.kind {
            ModelErrorKind::Auth => format!("{provider}: {} (`pier login {provider}` stores a key)", self.message),
            _ => format!("{provider}: {}", self.message),
        };
        Self { message, ..self }
    }

    /// Reads a provider's error, from a response with `status` or from an event in a stream.
    pub(crate) fn from_body(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = ["/0/error", "/error"].iter().find_map(|path| json.pointer(path)).unwrap_or(&json);
        let said = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut message = said.unwrap_or(body).trim().to_owned();
        // OpenRouter's own message says only that the provider behind it failed.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let kind = classify(status.or(code.filter(|code| (400..600).contains(code))), body);
        let mut details = error["details"].as_array().into_iter().flatten();
        let delay = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok());
        let retry_after = delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self { retry_after, ..Self::new(kind, message) }
    }
}
