//! The Node engine. The guest becomes the user's Node, so the host still knows it by the same process id.
//!
//! It first leaves two small processes behind. The compiler, confined as Node is, gives it `js/guest/src/node` and
//! compiles plugins for it. The watchdog ends them all when the host goes.

mod compiler;
mod watchdog;

use std::convert::Infallible;
use std::fmt::Display;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use pier_sandbox::ConfineError;
use rustix::fs::{Access, access};
use rustix::io::dup;

use crate::setup::Setup;

const BOOT: &str = include_str!(concat!(env!("OUT_DIR"), "/bundle/node/boot.js"));
/// The major version.
pub const OLDEST: u32 = 20;
/// V8 starts with a young generation so small that loading a large package would spend a tenth of its time collecting.
const HEAP: [&str; 2] = ["--max-old-space-size=1024", "--min-semi-space-size=16"];
/// Node reads these only as it starts. The rest of the environment comes over the pipe.
const STARTUP_VARIABLES: [&str; 5] = ["LANG", "LC_ALL", "NODE_EXTRA_CA_CERTS", "NODE_PATH", "TZ"];

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error("{0}, and there is no node on PATH")]
    Missing(String),
    #[error("cannot start {}: {cause}", program.display())]
    Start { program: PathBuf, cause: io::Error },
    #[error(transparent)]
    Confine(#[from] ConfineError),
}

pub struct Node {
    program: PathBuf,
    /// The start of the error for a Node that is missing or too old.
    requirement: String,
}

impl Node {
    pub fn find(setup: &Setup, reason: impl Display) -> Result<Self, NodeError> {
        let requirement = format!("Node {OLDEST} or later is needed because {reason}");
        let search_path = setup.search_path();
        // A relative entry would let the working folder supply a program.
        let candidates = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        let mut candidates = candidates.map(|folder| folder.join("node"));
        let found = candidates.find(|file| file.is_file() && access(file, Access::EXEC_OK).is_ok());
        match found.and_then(|file| real_program(&file, &search_path)) {
            Some(program) => Ok(Self { program, requirement }),
            None => Err(NodeError::Missing(requirement)),
        }
    }

    /// `confine` confines the calling process, given the program that it is about to become.
    pub fn run(
        self,
        host: &UnixStream,
        setup: &Setup,
        confine: impl Fn(Option<&Path>) -> Result<(), ConfineError>,
    ) -> Result<Infallible, NodeError> {
        let failed = |cause| NodeError::Start { program: self.program.clone(), cause };
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        let guest = rustix::process::getpid();
        if fork().map_err(failed)? {
            drop(ours);
            watchdog::watch(host, &theirs, guest);
        }
        if fork().map_err(failed)? {
            drop(ours);
            // If this fails, so does the same call below, which tells the host.
            let served = confine(None).is_ok() && compiler::serve(theirs, setup, &self.program).is_ok();
            std::process::exit(i32::from(!served));
        }
        confine(Some(&self.program))?;

        // Unlike the originals, these stay open in the next program.
        let inherited = [dup(&ours), dup(host)].into_iter().collect::<Result<Vec<_>, _>>();
        let inherited = inherited.map_err(|error| failed(error.into()))?;
        let cause = Command::new(&self.program)
            .args(HEAP)
            .args(["--eval", BOOT, "--"])
            .args(inherited.iter().map(|socket| socket.as_raw_fd().to_string()))
            .args([&OLDEST.to_string(), &self.requirement])
            .envs(setup.env().into_iter().filter(|(name, _)| STARTUP_VARIABLES.contains(&name.as_str())))
            .exec();
        // Closing them would set off the watchdog before the host has heard why.
        std::mem::forget(inherited);
        Err(failed(cause))
    }
}

/// Version managers put a script or a program of their own on `PATH`. It could not run confined, so it is asked once.
fn real_program(found: &Path, search_path: &str) -> Option<PathBuf> {
    let real = found.canonicalize().ok()?;
    let mut start = [0; 2];
    fs::File::open(&real).ok()?.read_exact(&mut start).ok()?;
    if start != *b"#!" && real.file_name()?.as_encoded_bytes().starts_with(b"node") {
        return Some(real);
    }
    let mut ask = Command::new(found);
    ask.args(["--print", "process.execPath"]).env("PATH", search_path).envs(env::home_dir().map(|home| ("HOME", home)));
    let answer = ask.stderr(Stdio::inherit()).output().ok()?;
    Path::new(str::from_utf8(&answer.stdout).ok()?.trim_end()).canonicalize().ok()
}

/// True in the child.
fn fork() -> io::Result<bool> {
    // SAFETY: the guest has started no thread, so the child inherits no lock that is held.
    #[expect(unsafe_code, reason = "starting the program again would take longer, and confinement forbids it")]
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok(child == 0),
    }
}
