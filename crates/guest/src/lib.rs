//! The child process that runs JavaScript plugins.
//!
//! This crate is the engine: QuickJS, the compiler and the pipe. What extensions see is written in `js/guest`.

mod compile;
mod engine;
mod native;
mod pipe;
mod resolve;

use std::convert::Infallible;
use std::error::Error;
use std::process::ExitCode;

use pipe::Pipe;

/// The first argument that makes the `pier` binary a guest.
pub const ARGUMENT: &str = "__guest";

/// Serves the host, whose socket is standard input, until the host goes away. Call it on the main thread.
pub fn main() -> ExitCode {
    let Err(error) = serve();
    eprintln!("The extension process cannot start: {error}");
    ExitCode::FAILURE
}

fn serve() -> Result<Infallible, Box<dyn Error>> {
    // Before the environment arrives, with its secrets.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let pipe = Pipe::from_stdin()?;
    pipe.exit_with_host()?;
    Ok(engine::run(pipe)?)
}
