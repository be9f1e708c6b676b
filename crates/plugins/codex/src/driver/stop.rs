use std::borrow::Cow;
use std::time::Duration;

use pier_github::GithubError;
use pier_runner::RunnerError;
use pier_service::{ErrorKind, ServiceError};

/// With waits that double from a second, these span eight minutes.
pub(super) const MOST_ATTEMPTS: u32 = 10;
/// Git reports a missing branch and a refused push as it does a lost connection.
const GIT_ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_secs(10);

/// Why a task goes no further now.
#[derive(Clone, Debug)]
pub struct Stop {
    pub code: Cow<'static, str>,
    /// Fit for the maintainer to read.
    pub message: String,
    pub(super) then: Then,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Then {
    Fail,
    Cancel,
    /// Fails once it has had so many attempts.
    Retry {
        attempts: u32,
        least_wait: Duration,
    },
    /// It is not a fault, and uses up no attempt.
    Wait(Duration),
}

impl Stop {
    pub fn failed(code: &'static str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string(), then: Then::Fail }
    }

    pub fn cancelled(code: &'static str, message: impl ToString) -> Self {
        Self { then: Then::Cancel, ..Self::failed(code, message) }
    }

    /// The task is taken up again after `delay`.
    pub fn later(delay: Duration) -> Self {
        Self { then: Then::Wait(delay), ..Self::failed("coding_deferred", "it waits for its turn") }
    }

    pub(super) fn retried(self, attempts: u32, least_wait: Duration) -> Self {
        Self { then: Then::Retry { attempts, least_wait }, ..self }
    }

    /// How long to wait after the attempt with this number. `None` if there is to be no other.
    pub(super) fn wait_after(&self, attempt: u32) -> Option<Duration> {
        match self.then {
            Then::Wait(delay) => Some(delay),
            Then::Retry { attempts, least_wait } if attempt < attempts => {
                Some(least_wait.max(Duration::from_secs(1 << attempt.saturating_sub(1))))
            }
            _ => None,
        }
    }
}

impl From<RunnerError> for Stop {
    fn from(error: RunnerError) -> Self {
        let stop = Self::failed(error.code(), &error);
        if matches!(error, RunnerError::Git(_)) { stop.retried(GIT_ATTEMPTS, Duration::ZERO) } else { stop }
    }
}

impl From<GithubError> for Stop {
    fn from(error: GithubError) -> Self {
        let stop = Self::failed(error.code, &error.message);
        let wait = error.retry_after.unwrap_or_default().min(Duration::from_secs(60 * 60));
        if error.is_transient() { stop.retried(MOST_ATTEMPTS, wait) } else { stop }
    }
}

impl From<ServiceError> for Stop {
    fn from(ServiceError { kind, code, message }: ServiceError) -> Self {
        let then = match (kind, &*code) {
            (_, "workspace_paused" | "deployment_paused") => Then::Wait(PAUSE),
            (ErrorKind::Unavailable, _) => Then::Retry { attempts: MOST_ATTEMPTS, least_wait: Duration::ZERO },
            _ => Then::Fail,
        };
        Self { code, message, then }
    }
}

impl From<Stop> for ServiceError {
    fn from(stop: Stop) -> Self {
        Self::new(ErrorKind::Conflict, stop.code, stop.message)
    }
}
