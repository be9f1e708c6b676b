//! The one place where `bash` starts a process.

use std::io::{self, PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use pier_sandbox::Jail;
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

/// Reads a process group's id, waits for the end of its input, and kills the group. Only Pier holds the other end
/// of that input, so the kernel closes it however Pier dies.
const WATCHER: &str = r#"read group && { read never; kill -KILL "-$group"; }"#;

/// A shell in a session of its own. Its process group dies when this is dropped or Pier is killed, unless it
/// was released.
pub(super) struct Job {
    pub shell: Child,
    /// Its stdout and stderr, which are one pipe and so stay in order.
    pub output: pipe::Receiver,
    group: Option<Pid>,
    is_jailed: bool,
    // Dropped in this order, so the watcher is killed before it can see the pipe close.
    _watcher: Child,
    _lifeline: PipeWriter,
}

impl Job {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_within(command, None, None)
    }

    /// With `errors`, its stderr goes there.
    pub fn spawn_within(mut command: Command, jail: Option<&Jail>, errors: Option<PipeWriter>) -> io::Result<Self> {
        let (watched, lifeline) = io::pipe()?;
        let watcher = Command::new("/bin/sh")
            .args(["-c", WATCHER])
            .env_clear()
            .stdin(watched)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;

        let (output, sink) = io::pipe()?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        command.stdin(Stdio::null()).stdout(sink.try_clone()?).stderr(errors.unwrap_or(sink));
        let to_watcher = lifeline.try_clone()?;
        #[expect(unsafe_code, reason = "the standard library has no other way to start a session")]
        // SAFETY: `prepare_child` makes only async-signal-safe system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || prepare_child(&to_watcher))
        };
        jail.iter().try_for_each(|jail| jail.confine(command.as_std_mut())).map_err(io::Error::other)?;
        let shell = command.spawn()?;
        let group = shell.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { shell, output, group, is_jailed: jail.is_some(), _watcher: watcher, _lifeline: lifeline })
    }

    pub fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            // The group may be gone already.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    /// Lets what a finished command left in the background live on, unless it is in a jail.
    pub fn release(mut self) {
        self.group = self.group.filter(|_| self.is_jailed);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs between fork and exec. A new session has no terminal, so a password prompt fails instead of hanging.
/// The child tells the watcher its group itself, so the command is never running unwatched.
fn prepare_child(mut to_watcher: &PipeWriter) -> io::Result<()> {
    writeln!(to_watcher, "{}", setsid()?.as_raw_nonzero())
}

/// Death by a signal counts as 128 plus its number, as in the shell.
pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}
