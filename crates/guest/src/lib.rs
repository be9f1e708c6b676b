//! The child process that runs JavaScript plugins.

use std::process::ExitCode;

/// The first argument that makes the `pier` binary a guest.
pub const ARGUMENT: &str = "__guest";

/// Serves the host on standard input and output until the host goes away.
pub fn main() -> ExitCode {
    eprintln!("This build cannot run extensions.");
    ExitCode::FAILURE
}
