//! `pier:native/children`: starting processes and hearing of their end.

use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, FromJs, Object, Value};
use rustix::io::Errno;
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions};

use super::call::outcome;
use super::descriptors;

/// The process id, a descriptor that becomes readable at its end, and our ends of its pipes.
type Started = List<(u32, u32, Vec<Option<u32>>)>;
/// The exit code, or else the signal.
type Ending = List<(Option<i32>, Option<i32>)>;

pub fn add(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("spawn", Func::from(|request| outcome(spawn(request))))?;
    module.set("reap", Func::from(|pid| outcome(reap(pid))))?;
    module.set("kill", Func::from(|pid, signal| outcome(kill(pid, signal))))
}

struct Request {
    command: Command,
    stdio: Vec<Channel>,
    detached: bool,
}

enum Channel {
    Ignore,
    Pipe,
    File(u32),
}

impl<'js> FromJs<'js> for Request {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let request = Object::from_js(ctx, value)?;
        let mut command = Command::new(request.get::<_, String>("file")?);
        command.arg0(request.get::<_, String>("argv0")?).args(request.get::<_, Vec<String>>("args")?);
        if let Some(folder) = request.get::<_, Option<String>>("cwd")? {
            command.current_dir(folder);
        }
        command.env_clear();
        command.envs(request.get::<_, Vec<List<(String, String)>>>("env")?.into_iter().map(|pair| pair.0));
        Ok(Self { command, stdio: request.get("stdio")?, detached: request.get("detached")? })
    }
}

impl<'js> FromJs<'js> for Channel {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        if value.is_number() {
            return u32::from_js(ctx, value).map(Self::File);
        }
        Ok(if String::from_js(ctx, value)? == "pipe" { Self::Pipe } else { Self::Ignore })
    }
}

impl Channel {
    /// The child's end and ours.
    fn open(&self, is_input: bool) -> io::Result<(Stdio, Option<OwnedFd>)> {
        match self {
            Self::Ignore => Ok((Stdio::null(), None)),
            Self::File(number) => Ok((descriptors::get(*number)?.try_clone()?.into(), None)),
            Self::Pipe => {
                let (reader, writer) = io::pipe()?;
                let (theirs, ours) =
                    if is_input { (reader.into(), writer.into()) } else { (writer.into(), reader.into()) };
                rustix::io::ioctl_fionbio(&ours, true)?;
                Ok((theirs, Some(ours)))
            }
        }
    }
}

fn spawn(Request { mut command, stdio, detached }: Request) -> io::Result<Started> {
    let mut pipes = Vec::new();
    let connectors = [Command::stdin::<Stdio>, Command::stdout, Command::stderr];
    for (channel, connect) in stdio.iter().zip(connectors) {
        let (theirs, ours) = channel.open(pipes.is_empty())?;
        connect(&mut command, theirs);
        pipes.push(ours);
    }
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    #[expect(unsafe_code, reason = "std has no other way to start a session or to ask for a parent's death signal")]
    unsafe {
        command.pre_exec(move || bind_to_guest(detached))
    };
    let mut child = command.spawn()?;
    let ended = notice_of_end(Pid::from_child(&child)).inspect_err(|_| {
        child.kill().and_then(|()| child.wait()).ok();
    })?;
    let pipes = pipes.into_iter().map(|pipe| pipe.map(descriptors::insert)).collect();
    Ok(List((child.id(), descriptors::insert(ended), pipes)))
}

/// A confined guest may not start a session, so there even a detached child ends with it.
fn bind_to_guest(detached: bool) -> io::Result<()> {
    if detached && rustix::process::setsid().is_ok() {
        return Ok(());
    }
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    Ok(())
}

/// A pipe that closes when the process ends. The process keeps its id until [`reap`], so it is safe to signal.
fn notice_of_end(pid: Pid) -> io::Result<PipeReader> {
    let (reader, writer) = io::pipe()?;
    let wait = move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options)).ok();
        drop(writer);
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(wait)?;
    Ok(reader)
}

fn reap(pid: i32) -> Result<Ending, Errno> {
    let pid = Pid::from_raw(pid).ok_or(Errno::CHILD)?;
    let (_, status) = rustix::process::waitpid(Some(pid), WaitOptions::NOHANG)?.ok_or(Errno::CHILD)?;
    Ok(List((status.exit_status(), status.terminating_signal())))
}

fn kill(pid: i32, signal: i32) -> nix::Result<()> {
    let signal = (signal != 0).then(|| nix::sys::signal::Signal::try_from(signal)).transpose()?;
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal)
}
