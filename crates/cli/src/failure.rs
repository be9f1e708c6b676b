use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use pier_config::{ConfigError, Secrets};
use pier_service::ServiceError;
use pier_store::StoreError;

/// What ends the command: one message and an exit status.
pub struct Failure {
    pub message: String,
    pub status: u8,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: 1 }
    }

    /// The command line, a variable or a settings file is at fault, so trying again is of no use.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: 2 }
    }

    pub fn redacted(mut self, secrets: &Secrets) -> Self {
        secrets.redact_in_place(&mut self.message);
        self
    }

    pub fn report(self) -> ExitCode {
        say(&self.message);
        ExitCode::from(self.status)
    }
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let cause: &dyn Error = &error;
        let is_setting = cause.is::<ConfigError>()
            || matches!(cause.downcast_ref(), Some(StoreError::BadUrl(_)))
            || cause.downcast_ref().is_some_and(|error: &ServiceError| error.code == "configuration_invalid");
        if is_setting { Self::usage(error.to_string()) } else { Self::new(error.to_string()) }
    }
}

/// Tells the user something on standard error. If that fails, there is nowhere left to say so.
pub fn say(message: &str) {
    let _ = std::io::stderr().write_all(format!("pier: {}\n", printable(message)).as_bytes());
}

/// Text from a model, a tool or a provider, without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}
