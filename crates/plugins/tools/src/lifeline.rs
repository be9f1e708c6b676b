//! Ties a child, and all that it starts, to Pier's life.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use rustix::process::setsid;
use tokio::process::{Child, Command};

/// How a process group is ended.
#[derive(Clone, Copy)]
pub enum Parting {
    Kill,
    /// SIGTERM, and half a second later SIGKILL.
    Terminate,
}

impl Parting {
    /// Reads a process group's id, waits for the end of its input, and ends the group. Only Pier holds the other end
    /// of that input, so the kernel closes it however Pier dies.
    fn watcher(self) -> &'static str {
        match self {
            Self::Kill => r#"read group && { read never; kill -KILL "-$group"; }"#,
            Self::Terminate => {
                r#"read group && { read never; kill -TERM "-$group" && sleep .5; kill -KILL "-$group"; }"#
            }
        }
    }
}

/// A child's process group ends when this is dropped or Pier is killed.
pub struct Lifeline {
    watcher: Child,
    _pipe: PipeWriter,
}

impl Lifeline {
    /// Has `command` start in a session of its own. Start it once and drop it, since it holds the line too.
    pub fn attach(command: &mut Command, parting: Parting) -> io::Result<Self> {
        let (watched, pipe) = io::pipe()?;
        let watcher = Command::new("/bin/sh")
            .args(["-c", parting.watcher()])
            .env_clear()
            .stdin(watched)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let to_watcher = pipe.try_clone()?;

        #[expect(unsafe_code, reason = "the standard library has no other way to start a session")]
        // SAFETY: `prepare_child` makes only async-signal-safe system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || prepare_child(&to_watcher))
        };
        Ok(Self { watcher, _pipe: pipe })
    }

    /// Leaves the group alone from now on.
    pub(crate) fn disarm(&mut self) {
        // The watcher may be gone already.
        let _ = self.watcher.start_kill();
    }
}

/// Runs between fork and exec. A new session has no terminal, so a password prompt fails instead of hanging.
/// The child tells the watcher its group itself, so the command is never running unwatched.
fn prepare_child(mut to_watcher: &PipeWriter) -> io::Result<()> {
    writeln!(to_watcher, "{}", setsid()?.as_raw_nonzero())
}
