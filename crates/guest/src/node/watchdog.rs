//! Node cannot see the host go while JavaScript spins, so a process beside it does.

use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, getpgrp, kill_process, kill_process_group};

/// Waits until the host's or Node's end of a socket closes, then ends Node and what it has started.
pub fn watch(host: &UnixStream, node: &UnixStream, guest: Pid) -> ! {
    // macOS may miss a hang-up that follows data within one call.
    let timeout = cfg!(target_os = "macos").then_some(Timespec { tv_sec: 1, tv_nsec: 0 });
    let mut sockets = [host, node].map(|socket| PollFd::new(socket, PollFlags::HUP));
    while let Ok(0) | Err(Errno::INTR) = poll(&mut sockets, timeout.as_ref()) {}
    // The host gives a guest a group of its own. Any other group is not ours to end.
    let killed =
        if getpgrp() == guest { kill_process_group(guest, Signal::KILL) } else { kill_process(guest, Signal::KILL) };
    std::process::exit(i32::from(killed.is_err()))
}
