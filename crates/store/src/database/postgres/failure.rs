//! What a failure means for the transaction that met it.

use std::error::Error;

use tokio_postgres::error::{Severity, SqlState};

use crate::StoreError;

#[derive(Clone)]
pub(super) enum Failure {
    /// The server undid the transaction to let another go on.
    Conflict(String),
    /// The connection is gone, or leads to a server that takes no writes.
    Lost(String),
    /// Trying again would not help.
    Final(StoreError),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server's detail may quote a row, so only its message is kept.
        if let Some(said) = error.as_db_error() {
            let (code, message) = (said.code(), said.message().to_owned());
            let is_fatal = matches!(said.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
            return if [SqlState::T_R_DEADLOCK_DETECTED, SqlState::T_R_SERIALIZATION_FAILURE].contains(code) {
                Self::Conflict(message)
            } else if is_fatal || *code == SqlState::READ_ONLY_SQL_TRANSACTION {
                Self::Lost(message)
            } else if *code == SqlState::DISK_FULL {
                Self::Final(StoreError::ServerDiskFull(message))
            } else {
                Self::Final(StoreError::Database(message))
            };
        }
        let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        if error.is_closed() || error.source().is_some_and(|cause| cause.is::<std::io::Error>()) {
            Self::Lost(message)
        } else {
            Self::Final(StoreError::Database(message))
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Final(error)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Conflict(message) => Self::Database(message),
            Failure::Lost(message) => Self::Unavailable(message),
            Failure::Final(error) => error,
        }
    }
}
