use std::time::Duration;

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
    /// Sending it again would fail again.
    Rejected,
}

impl ModelError {
    /// Classifies a failure that is known only by its text, as a plugin's provider reports it.
    pub fn from_message(message: impl Into<String>) -> Self {
        Self { kind: ModelErrorKind::Rejected, message: message.into(), retry_after: None, may_be_billed: true }
    }
}
