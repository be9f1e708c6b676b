use std::fmt;

use pier_config::ConfigError;
use pier_core::{Fault, FaultCode};
use pier_model::Usage;
use pier_store::StoreError;
use serde::Serialize;

/// Why an agent could not be built, or a run gave no answer.
///
/// The message names the cause, and holds none of the secrets that Pier knows. A tool's failure is no such error:
/// the model reads it, and the run goes on.
///
/// ```
/// use pier_agent::{Agent, ErrorKind};
///
/// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
/// let agent = Agent::builder("antropic/claude-sonnet-4-6").build()?;
/// let error = agent.run("Hello").await.unwrap_err();
/// assert_eq!((error.kind(), error.code()), (ErrorKind::InvalidOption, "model_unknown"));
/// assert!(error.to_string().contains("did you mean anthropic/claude-sonnet-4-6"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    code: &'static str,
    message: String,
    usage: Usage,
}

/// What is at fault, for a caller that must decide what to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option, a path, the prompt, the model's name or one of Pi's settings files.
    InvalidOption,
    /// The provider has no key, or the credentials cannot be read.
    Credentials,
    /// An extension or a plugin failed to load, took a name that is in use, or stopped the run.
    Extension,
    /// The provider refused the request, or still failed after the retries.
    Model,
    /// The run reached its budget, or its limit on requests.
    Budget,
    /// The caller or a plugin stopped the run.
    Cancelled,
    /// The run outlasted its [`timeout`](crate::Run::timeout).
    TimedOut,
    /// The model handed in no valid result, even after the repairs.
    IncompleteResult,
    /// The sandbox could not be made, read or written.
    Sandbox,
    /// The run's state could not be read or written.
    Storage,
}

impl Error {
    /// What is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// A stable name for the cause, finer than the kind, such as `run_budget_exceeded`.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// Whether the provider was unavailable, so that the same run may succeed later.
    pub fn is_transient(&self) -> bool {
        self.0.code == FaultCode::ModelUnavailable.name()
    }

    /// What the run had used by the time that it failed.
    pub fn usage(&self) -> Usage {
        self.0.usage
    }

    pub(crate) fn new(kind: ErrorKind, code: &'static str, message: impl ToString) -> Self {
        Self(Box::new(Details { kind, code, message: message.to_string(), usage: Usage::default() }))
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorKind::InvalidOption, "option_invalid", message)
    }

    pub(crate) fn credentials(message: impl ToString) -> Self {
        Self::new(ErrorKind::Credentials, "credentials_invalid", message)
    }

    pub(crate) fn sandbox(message: impl ToString) -> Self {
        Self::new(ErrorKind::Sandbox, "sandbox_failed", message)
    }

    pub(crate) fn incomplete(message: impl ToString) -> Self {
        Self::new(ErrorKind::IncompleteResult, "result_incomplete", message)
    }

    pub(crate) fn after_using(mut self, usage: Usage) -> Self {
        self.0.usage = usage;
        self
    }

    pub(crate) fn redacted(mut self, secrets: &pier_config::Secrets) -> Self {
        secrets.redact_in_place(&mut self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<Fault> for Error {
    fn from(Fault { code, message }: Fault) -> Self {
        use FaultCode::*;
        let kind = match code {
            InputInvalid | ModelUnknown => ErrorKind::InvalidOption,
            ModelKeyMissing => ErrorKind::Credentials,
            ModelKeyRefused | ModelRejected | ModelUnavailable | ContextOverflow | AnswerTruncated => ErrorKind::Model,
            RunBudgetExceeded | MonthBudgetExceeded | RequestLimitReached => ErrorKind::Budget,
            Cancelled | Suspended | Superseded => ErrorKind::Cancelled,
            StorageFailed | CrashLoop => ErrorKind::Storage,
            _ => ErrorKind::Extension,
        };
        // The engine names its limits by their variables, and a program sets them by options.
        let message = match kind {
            ErrorKind::Budget => {
                message.replace("(PIER_RUN_REQUESTS)", "(max_requests)").replace("(PIER_RUN_BUDGET_USD)", "(budget)")
            }
            _ => message,
        };
        Self::new(kind, code.name(), message)
    }
}

#[doc(hidden)]
impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Fault::from(error).into()
    }
}

#[doc(hidden)]
impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::invalid(error)
    }
}
