//! The program that runs extensions.

use std::path::PathBuf;
use std::process::{ExitCode, exit};
use std::sync::atomic::{AtomicBool, Ordering};

use pier_config::Env;

static CAN_BE_GUEST: AtomicBool = AtomicBool::new(false);

/// Lets this program be its own guest, so that it needs no `pier` beside it.
///
/// [Extensions](crate::Extension) never run in your process, but in a child, the guest. An agent starts the first
/// of these:
///
/// 1. what [`AgentBuilder::executable`](crate::AgentBuilder::executable) names
/// 2. this program, if it has called this function
/// 3. what the variable `PIER_BIN` names
/// 4. `pier` on the `PATH`
///
/// In a process that was started as a guest, this function does not return. Call it first in `main`, before any
/// thread starts, since a process with threads cannot be confined. That means before `#[tokio::main]` takes effect:
///
/// ```
/// fn main() {
///     pier_agent::run_guest_if_asked();
///     serve();
/// }
///
/// #[tokio::main]
/// async fn serve() {
///     // Build agents and run them.
/// }
/// ```
pub fn run_guest_if_asked() {
    let mut words = std::env::args_os().skip(1);
    match words.next().unwrap_or_default().to_str() {
        Some(pier_guest::ARGUMENT) => exit(i32::from(pier_guest::main() != ExitCode::SUCCESS)),
        Some(pier_sandbox::COVER_ARGUMENT) => {
            eprintln!("{}", pier_sandbox::exec_covered(words));
            exit(1)
        }
        _ => CAN_BE_GUEST.store(true, Ordering::Relaxed),
    }
}

pub(crate) fn find(env: &Env) -> Option<PathBuf> {
    let own = || std::env::current_exe().ok().filter(|_| CAN_BE_GUEST.load(Ordering::Relaxed));
    let on_path = || {
        let folders = std::env::split_paths(env.get("PATH")?).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join("pier")).find(|program| program.is_file())
    };
    own().or_else(|| env.get("PIER_BIN").map(PathBuf::from)).or_else(on_path)
}
