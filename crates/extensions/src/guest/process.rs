//! A guest as the operating system sees it.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use pier_core::TemporaryFolder;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use crate::ExtensionOptions;

/// Dropping it kills the guest and what the guest started, then removes the scratch folder.
pub struct Process {
    pub child: Child,
    /// Until it has been killed.
    group: Option<Pid>,
    _scratch: Option<TemporaryFolder>,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Resident, in bytes.
    pub memory: u64,
    pub processor: Duration,
}

/// A confined guest's `HOME` and `TMPDIR`.
pub fn make_scratch(options: &ExtensionOptions) -> io::Result<TemporaryFolder> {
    let parent = options.env.get("TMPDIR").map_or_else(std::env::temp_dir, Into::into).canonicalize()?;
    TemporaryFolder::new(&parent, "pier-scratch-")
}

impl Process {
    pub fn spawn(options: &ExtensionOptions, socket: OwnedFd, scratch: Option<TemporaryFolder>) -> io::Result<Self> {
        let (program, arguments) = &options.guest_command;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&options.cwd)
            .env_clear()
            // The C library reads the time zone from the process environment.
            .envs(options.env.get("TZ").map(|zone| ("TZ", zone)))
            .stdin(socket)
            .stdout(Stdio::null())
            // Ctrl-C goes to the host, which decides what becomes of the guest.
            .process_group(0);
        if options.trust.is_confined() {
            command.stderr(Stdio::piped());
        }
        // A `pre_exec` would turn this into a fork, whose cost grows with the host's memory.
        let child = command.spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { child, group, _scratch: scratch })
    }

    /// Call it before waiting for the guest, after which its number may be another's.
    pub fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            kill_process_group(group, Signal::KILL).ok();
            self.child.start_kill().ok();
        }
    }

    /// `None` where there is no `/proc`.
    pub fn usage(&self) -> Option<Usage> {
        let status = std::fs::read(format!("/proc/{}/stat", self.child.id()?)).ok()?;
        // The second field is a name that the process chooses.
        let after_name = str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?;
        let field = |number: usize| after_name.split_whitespace().nth(number - 3)?.parse::<u64>().ok();
        let (user_ticks, system_ticks, pages) = (field(14)?, field(15)?, field(24)?);
        Some(Usage {
            memory: pages * rustix::param::page_size() as u64,
            processor: Duration::from_millis(
                (user_ticks + system_ticks) * 1000 / rustix::param::clock_ticks_per_second(),
            ),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
