use std::time::Duration;

use jiff::Timestamp;
use pier_core::ToolFault;
use pier_service::{ErrorKind, ServiceError};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// The codes that requests to a repository can fail with. A model may read them all.
pub const FAULTS: &[&str] = &[
    "github_not_connected",
    "github_repository_not_connected",
    "github_app_rejected",
    "github_installation_unavailable",
    "github_app_permissions_missing",
    "github_access_denied",
    "github_not_found",
    "github_gone",
    "github_rejected",
    "github_rate_limited",
    "github_unavailable",
    "github_unreachable",
    "github_too_large",
    "github_download_failed",
    "github_issue_access_denied",
    "github_issues_disabled",
    "github_issue_rejected",
];

/// In characters, of what GitHub says about a refusal.
const LONGEST_COMPLAINT: usize = 300;

/// A request that GitHub refused or did not answer. The docs list the codes.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{code}: {message}")]
pub struct GithubError {
    pub code: &'static str,
    /// Set if GitHub answered.
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// Holds no secret.
    pub message: String,
}

/// What came of one write.
#[must_use]
#[derive(Debug)]
pub enum Written<T> {
    Done(T),
    /// It certainly had no effect.
    Refused(GithubError),
    /// It may have had its effect, or may yet. Look for that, and do not send it again.
    Unknown,
}

impl GithubError {
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, status: None, retry_after: None, message: message.to_string() }
    }

    /// Whether a read, or a write that was refused, may succeed later as it is.
    pub fn is_transient(&self) -> bool {
        matches!(self.code, "github_unreachable" | "github_unavailable" | "github_rate_limited")
    }

    /// Whether the request is known to have had no effect.
    pub(super) fn is_harmless(&self) -> bool {
        match self.status {
            // A gateway may answer 408 or 303 for a request that it has passed on.
            Some(status) => matches!(status, 301 | 307 | 308 | 400..=407 | 409..=499),
            None => self.code == "github_unreachable",
        }
    }

    pub(crate) fn not_connected() -> Self {
        Self::new("github_not_connected", "the workspace has no GitHub connection")
    }

    /// The URL is left out, since its query or path may hold a secret.
    pub(super) fn of_transport(error: reqwest::Error) -> Self {
        let code = if error.is_connect() || error.is_builder() { "github_unreachable" } else { "github_unavailable" };
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        Self::new(code, format!("no answer from GitHub: {}", cause.unwrap_or(&error)))
    }

    pub(super) fn of_reply(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let (said, retry_after) = (complaint(body), retry_after(headers));
        let code = match status.as_u16() {
            429 => "github_rate_limited",
            403 if retry_after.is_some() || said.contains("rate limit") => "github_rate_limited",
            401 | 403 => "github_access_denied",
            404 => "github_not_found",
            410 => "github_gone",
            300..=407 | 409..=499 => "github_rejected",
            _ => "github_unavailable",
        };
        let message = format!("GitHub answered {status}{}{said}", if said.is_empty() { "" } else { ": " });
        Self { code, status: Some(status.as_u16()), retry_after, message }
    }
}

fn complaint(body: &[u8]) -> String {
    let reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = reply["errors"].as_array().into_iter().flatten().map(|it| it.get("message").unwrap_or(it));
    let parts: Vec<&str> = [&reply["message"]].into_iter().chain(details).filter_map(Value::as_str).collect();
    parts.join("; ").chars().filter(|it| !it.is_control()).take(LONGEST_COMPLAINT).collect()
}

/// A secondary limit names a wait, and the primary one the time at which it resets.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let until_reset = || {
        number("x-ratelimit-remaining").filter(|left| *left == 0)?;
        Some(number("x-ratelimit-reset")?.saturating_sub(Timestamp::now().as_second().unsigned_abs()))
    };
    number("retry-after").or_else(until_reset).map(Duration::from_secs)
}

impl From<GithubError> for ServiceError {
    fn from(error: GithubError) -> Self {
        let kind = if error.is_transient() { ErrorKind::Unavailable } else { ErrorKind::Conflict };
        Self::new(kind, error.code, error.message)
    }
}

impl From<GithubError> for ToolFault {
    fn from(error: GithubError) -> Self {
        Self::new(error.code, error.message)
    }
}
