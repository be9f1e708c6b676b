//! Hides Pier's private paths from a command that otherwise has all the user's access.

#[cfg(target_os = "linux")]
mod mounts;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod mounts;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use mounts::Mounts;

/// `PIER_SHELL`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ShellMode {
    #[default]
    Covered,
    Open,
}

/// The first argument that makes the `pier` binary call [`exec_covered`] with the others.
pub const COVER_ARGUMENT: &str = "__covered";

/// Has `command` start in `cwd` with those of the `private` paths that exist covered.
/// Where the system has no namespaces to give, either this or starting the command fails.
pub fn cover(command: &mut Command, private: &[PathBuf], cwd: &Path) -> io::Result<()> {
    let mounts = Mounts::plan(private, cwd)?;
    #[expect(unsafe_code, reason = "the mounts must be made between fork and exec")]
    // SAFETY: `enter` makes only async-signal-safe system calls, and neither allocates nor locks.
    unsafe {
        command.current_dir(cwd).pre_exec(move || mounts.enter())
    };
    Ok(())
}

/// Takes `PRIVATE... -- PROGRAM ARGUMENT...` and becomes that program, covered where the system allows.
/// It is for shells that a guest starts, and returns only if it fails.
pub fn exec_covered(mut arguments: impl Iterator<Item = OsString>) -> io::Error {
    let private: Vec<PathBuf> = arguments.by_ref().take_while(|argument| argument != "--").map(Into::into).collect();
    let mut command = Command::new(arguments.next().unwrap_or_default());
    command.args(arguments);
    // A process that got halfway into a namespace cannot get out, so another one tries first.
    let mut trial = Command::new("/bin/sh");
    let here = Path::new(".");
    if cover(trial.args(["-c", ":"]), &private, here).and_then(|()| trial.status()).is_ok()
        && let Err(error) = cover(&mut command, &private, here)
    {
        return error;
    }
    command.exec()
}
