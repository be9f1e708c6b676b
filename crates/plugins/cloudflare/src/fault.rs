//! Why a call failed, in words of Pier's own. Cloudflare's error text is never passed on.

use std::borrow::Cow;

use pier_core::ToolFault;
use pier_service::{ErrorKind, ServiceError};

pub const ACCESS_DENIED: &str = "cloudflare_access_denied";
pub const INPUT_INVALID: &str = "cloudflare_input_invalid";
pub const NOT_CONFIGURED: &str = "cloudflare_not_configured";
pub const NOT_FOUND: &str = "cloudflare_not_found";
pub const OAUTH_FAILED: &str = "cloudflare_oauth_failed";
pub const PREVIEW_TOO_LARGE: &str = "cloudflare_preview_too_large";
pub const PRIVATE_REQUEST_REQUIRED: &str = "cloudflare_private_request_required";
pub const RATE_LIMITED: &str = "cloudflare_rate_limited";
pub const RECONNECT_REQUIRED: &str = "cloudflare_reconnect_required";
pub const RECORD_CHANGED: &str = "cloudflare_record_changed";
pub const RECORD_CONFLICT: &str = "cloudflare_record_conflict";
pub const REFRESH_PENDING: &str = "cloudflare_refresh_pending";
pub const REQUEST_FAILED: &str = "cloudflare_request_failed";
pub const RESPONSE_TOO_LARGE: &str = "cloudflare_response_too_large";
pub const SETTINGS_CHANGED: &str = "cloudflare_settings_changed";
pub const UNREACHABLE: &str = "cloudflare_unreachable";
pub const ZONE_DENIED: &str = "cloudflare_zone_denied";

/// Those that a model reads, with their messages.
pub const OF_TOOLS: &[&str] = &[
    ACCESS_DENIED,
    INPUT_INVALID,
    NOT_CONFIGURED,
    NOT_FOUND,
    PREVIEW_TOO_LARGE,
    PRIVATE_REQUEST_REQUIRED,
    RATE_LIMITED,
    RECONNECT_REQUIRED,
    RECORD_CONFLICT,
    REFRESH_PENDING,
    REQUEST_FAILED,
    RESPONSE_TOO_LARGE,
    SETTINGS_CHANGED,
    UNREACHABLE,
    ZONE_DENIED,
];

/// The message is fit for a model, a member and an operator alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub code: &'static str,
    pub message: String,
}

impl Fault {
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(INPUT_INVALID, message)
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        let code = if let Cow::Borrowed(code) = error.code { code } else { "storage_failed" };
        Self::new(code, error.message)
    }
}

impl From<Fault> for ToolFault {
    fn from(fault: Fault) -> Self {
        Self::new(fault.code, fault.message)
    }
}

impl From<Fault> for ServiceError {
    fn from(Fault { code, message }: Fault) -> Self {
        let kind = match code {
            UNREACHABLE | RATE_LIMITED | REFRESH_PENDING | "storage_failed" => ErrorKind::Unavailable,
            "input_invalid" => ErrorKind::Invalid,
            _ => ErrorKind::Conflict,
        };
        Self::new(kind, code, message)
    }
}
