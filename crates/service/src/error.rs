use std::borrow::Cow;

use pier_config::ConfigError;
use pier_store::StoreError;

/// A request that was refused or failed. The message is fit to show to whoever made it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ServiceError {
    pub kind: ErrorKind,
    /// Stable, and listed in the docs.
    pub code: Cow<'static, str>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    Unauthenticated,
    Forbidden,
    /// Also for what belongs to another workspace.
    NotFound,
    Conflict,
    TooLarge,
    TooMany,
    /// The service cannot do it now, through no fault of the caller's.
    Unavailable,
}

impl ServiceError {
    pub fn new(kind: ErrorKind, code: impl Into<Cow<'static, str>>, message: impl ToString) -> Self {
        Self { kind, code: code.into(), message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorKind::Invalid, "input_invalid", message)
    }

    pub fn unauthenticated(message: &str) -> Self {
        Self::new(ErrorKind::Unauthenticated, "unauthenticated", message)
    }

    pub fn forbidden(message: &str) -> Self {
        Self::new(ErrorKind::Forbidden, "access_denied", message)
    }

    /// `what` is a noun, such as "run".
    pub fn not_found(what: &str) -> Self {
        Self::new(ErrorKind::NotFound, "not_found", format!("there is no such {what}"))
    }

    pub fn name_taken() -> Self {
        Self::new(ErrorKind::Conflict, "name_taken", "that name is taken")
    }

    pub fn version_conflict() -> Self {
        Self::new(ErrorKind::Conflict, "version_conflict", "someone has changed this since you read it")
    }

    /// The cause goes to the log, since it may name the host's files.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(code = "storage_failed", %cause);
        Self::new(ErrorKind::Unavailable, "storage_failed", "the service cannot use its storage; its log says why")
    }
}

impl From<StoreError> for ServiceError {
    fn from(error: StoreError) -> Self {
        Self::internal(error)
    }
}

impl From<ConfigError> for ServiceError {
    fn from(error: ConfigError) -> Self {
        Self::new(ErrorKind::Unavailable, "configuration_invalid", error)
    }
}

/// A name that a person gave, without the space around it.
pub(crate) fn checked_name(name: &str) -> Result<String, ServiceError> {
    let name = name.trim();
    if name.is_empty() || name.chars().count() > 100 || name.contains(char::is_control) {
        return Err(ServiceError::invalid("a name must be 1 to 100 characters on one line"));
    }
    Ok(name.to_owned())
}
