//! The first process of every sandbox. When it exits, the kernel ends all the others.
//!
//! It exits when its command does, or when its standard input closes. Only Pier holds the other end of that pipe, so
//! cancelling a call, dropping it and killing Pier all end the sandbox in the same way, under any isolation.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::thread;

use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, WaitOptions};

/// The first argument with which Pier's binary must call [`init`].
pub const INIT_ARGUMENT: &str = "__phase";
/// Printed before anything else, to tell a sandbox that did not start from a command that failed.
pub(crate) const STARTED: u8 = b'+';
/// Each socket in here is named after the loopback port that leads to it.
pub(crate) const SOCKETS: &str = "/pier/sockets";
/// The command's standard input, if it has any.
pub(crate) const INPUT: &str = "/pier/input";
/// A shell's code for a program that is not there.
pub(crate) const NOT_FOUND: u8 = 127;
/// The variable with the bytes that each process may allocate, if that is limited.
pub(crate) const MEMORY: &str = "PIER_PHASE_MEMORY";
const MOST_THREADS: u64 = 4096;

/// Runs `words` as a command, and gives its exit code.
pub fn init(mut words: impl Iterator<Item = OsString>) -> ExitCode {
    let program = words.next().unwrap_or_default();
    let code = set_up().and_then(|()| run(Command::new(&program).args(words).env_remove(MEMORY)));
    ExitCode::from(code.unwrap_or_else(|error| {
        eprintln!("cannot run {}: {error}", program.display());
        NOT_FOUND
    }))
}

fn set_up() -> io::Result<()> {
    // When the machine runs out of memory, the kernel should end a sandbox before Pier. Not every /proc takes this.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // Otherwise the command could hold the pipe open, through /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    // Unlike a limit on address space, this one leaves runtimes the ranges that they only reserve.
    let memory = std::env::var(MEMORY).ok().and_then(|bytes| Some((Resource::Data, bytes.parse().ok()?)));
    for (resource, most) in [(Resource::Core, 0), (Resource::Nproc, MOST_THREADS)].into_iter().chain(memory) {
        let limit = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |limit| limit.min(most)));
        rustix::process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(1)
    })?;
    for socket in fs::read_dir(SOCKETS).into_iter().flatten() {
        bridge(socket?.path())?;
    }
    io::stdout().write_all(&[STARTED])?;
    io::stdout().flush()
}

fn run(command: &mut Command) -> io::Result<u8> {
    let child = command.stdin(File::open(INPUT).map_or_else(|_| Stdio::null(), Stdio::from)).spawn()?;
    // Orphans are this process's to reap too.
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == Pid::from_child(&child) => {
                let signalled = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(status.exit_status().or(signalled).unwrap_or(1) as u8);
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn bridge(socket: PathBuf) -> io::Result<()> {
    let port = socket.file_name().and_then(|name| name.to_str()?.parse::<u16>().ok());
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.ok_or(io::ErrorKind::InvalidFilename)?))?;
    let accept = move || {
        for client in listener.incoming().flatten() {
            let socket = socket.clone();
            // A connection that cannot be carried is closed, which its client reports.
            let _ = thread::Builder::new().spawn(move || carry(&client, &socket));
        }
    };
    thread::Builder::new().spawn(accept).map(drop)
}

fn carry(client: &TcpStream, socket: &Path) -> io::Result<()> {
    let pier = &UnixStream::connect(socket)?;
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = io::copy(&mut { client }, &mut { pier });
            pier.shutdown(Shutdown::Write)
        })?;
        let _ = io::copy(&mut { pier }, &mut { client });
        client.shutdown(Shutdown::Write)
    })
}
