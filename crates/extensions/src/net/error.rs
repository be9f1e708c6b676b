use std::error::Error;
use std::io::{self, ErrorKind};

use serde::{Serialize, Serializer};
use serde_json::json;

/// Becomes the `cause` of the error that `fetch` throws, with the code that Node gives it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("the body was dropped, as too many were left unread")]
    Abandoned,
    #[error("{message}")]
    Network { code: &'static str, message: String },
}

impl FetchError {
    /// The standard library gives the resolver's verdict only as text.
    pub(super) fn of_lookup(name: &str, error: &io::Error) -> Self {
        let is_temporary = ["Temporary failure", "Try again"].iter().any(|words| error.to_string().contains(words));
        let code = if is_temporary { "EAI_AGAIN" } else { "ENOTFOUND" };
        Self::Network { code, message: format!("getaddrinfo {code} {name}") }
    }

    /// Finds what went wrong under the HTTP client's layers.
    pub(super) fn of(mut error: &(dyn Error + 'static)) -> Self {
        let mut code = "UND_ERR_SOCKET";
        loop {
            if let Some(own) = error.downcast_ref::<Self>() {
                return own.clone();
            }
            code = match error.downcast_ref::<io::Error>().map(io::Error::kind) {
                Some(ErrorKind::ConnectionRefused) => "ECONNREFUSED",
                Some(ErrorKind::ConnectionReset) => "ECONNRESET",
                Some(ErrorKind::HostUnreachable) => "EHOSTUNREACH",
                Some(ErrorKind::NetworkUnreachable) => "ENETUNREACH",
                _ if error.downcast_ref().is_some_and(reqwest::Error::is_timeout) => "ETIMEDOUT",
                _ => code,
            };
            match error.source() {
                Some(source) => error = source,
                None => return Self::Network { code, message: error.to_string() },
            }
        }
    }

    fn code(&self) -> Option<&'static str> {
        match self {
            Self::Denied(_) => Some("ERR_ACCESS_DENIED"),
            Self::Network { code, .. } => Some(code),
            Self::Invalid(_) | Self::Abandoned => None,
        }
    }
}

impl Serialize for FetchError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({ "code": self.code(), "message": self.to_string() }).serialize(serializer)
    }
}
