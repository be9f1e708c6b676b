//! The SDK's errors in words for a person or a model, and what they imply about a call.

use std::error::Error;

use pier_config::Secrets;
use rmcp::ServiceError;
use rmcp::model::ErrorCode;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;

use crate::transport::http::{HttpError, was_not_delivered};

/// In characters.
const LONGEST_QUOTE: usize = 200;

pub enum Failure {
    /// The server never got the request, so it may be sent again.
    Undelivered(String),
    /// The server turned it down.
    Refused(String),
    /// The server may have acted on it.
    Uncertain(String),
    /// The connection ended, perhaps after the server acted.
    Closed,
}

impl Failure {
    pub fn of_request(error: &ServiceError, secrets: &Secrets) -> Self {
        const REFUSALS: [ErrorCode; 3] =
            [ErrorCode::INVALID_PARAMS, ErrorCode::INVALID_REQUEST, ErrorCode::METHOD_NOT_FOUND];
        match error {
            ServiceError::McpError(error) if REFUSALS.contains(&error.code) => Self::Refused(error.message.to_string()),
            ServiceError::McpError(error) => Self::Uncertain(error.message.to_string()),
            ServiceError::TransportSend(error) => Self::of_transport(error, secrets),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::ResponseTooLarge { max_line_length } => {
                Self::Uncertain(format!("its answer is larger than {} MiB", max_line_length >> 20))
            }
            ServiceError::UnexpectedResponse => Self::Uncertain("its answer does not follow the protocol".into()),
            other => Self::Uncertain(one_line(&other.to_string(), secrets)),
        }
    }

    pub fn of_handshake(error: &ClientInitializeError, secrets: &Secrets) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => Self::Refused(one_line(&error.message, secrets)),
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(error, secrets),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            other => Self::Uncertain(one_line(&other.to_string(), secrets)),
        }
    }

    fn of_transport(error: &DynamicTransportError, secrets: &Secrets) -> Self {
        let Some(error) = error.error.downcast_ref::<HttpError>() else { return Self::Closed };
        let cause = match error {
            HttpError::AuthRequired(_) => {
                return Self::Refused("it wants a valid token (HTTP 401), and Pier has no OAuth sign-in".into());
            }
            HttpError::InsufficientScope(_) => return Self::Refused("the token does not allow this (HTTP 403)".into()),
            HttpError::TransportChannelClosed => return Self::Closed,
            // The outer errors quote the URL.
            HttpError::Client(error) => std::iter::successors(error.source(), |&cause| cause.source())
                .last()
                .map_or_else(|| "the request failed".into(), ToString::to_string),
            HttpError::Io(error) => error.to_string(),
            HttpError::UnexpectedServerResponse(text) => text.to_string(),
            other => other.to_string(),
        };
        let cause = one_line(&cause, secrets);
        match was_not_delivered(error) {
            true => Self::Undelivered(cause),
            false if cause.starts_with("HTTP 4") => Self::Refused(cause),
            false => Self::Uncertain(cause),
        }
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::Undelivered(cause) | Self::Refused(cause) | Self::Uncertain(cause) => cause,
            Self::Closed => "the connection closed",
        }
    }
}

/// A server's words, fit for a log or a chat. Secrets go first, since half of one would not be recognised.
pub fn one_line(text: &str, secrets: &Secrets) -> String {
    let text = secrets.redact(text);
    text.trim().chars().take(LONGEST_QUOTE).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
