//! The one place where `bash` starts a process.

use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};

use pier_sandbox::Jail;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

use crate::{Lifeline, Parting};

/// A shell in a session of its own. Its process group dies when this is dropped or Pier is killed, unless it
/// was released.
pub(super) struct Job {
    pub shell: Child,
    /// Its stdout and stderr, which are one pipe and so stay in order.
    pub output: pipe::Receiver,
    group: Option<Pid>,
    is_jailed: bool,
    lifeline: Lifeline,
}

impl Job {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_within(command, None, None)
    }

    /// With `errors`, its stderr goes there.
    pub fn spawn_within(mut command: Command, jail: Option<&Jail>, errors: Option<PipeWriter>) -> io::Result<Self> {
        let (output, sink) = io::pipe()?;
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        command.stdin(Stdio::null()).stdout(sink.try_clone()?).stderr(errors.unwrap_or(sink));
        let lifeline = Lifeline::attach(&mut command, Parting::Kill)?;
        jail.iter().try_for_each(|jail| jail.confine(command.as_std_mut())).map_err(io::Error::other)?;
        let shell = command.spawn()?;
        let group = shell.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { shell, output, group, is_jailed: jail.is_some(), lifeline })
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
        self.lifeline.disarm();
    }
}

/// Death by a signal counts as 128 plus its number, as in the shell.
pub(super) fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}
