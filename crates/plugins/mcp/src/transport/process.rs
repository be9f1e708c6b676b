//! A server that is a child process.

use std::ffi::OsStr;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_config::Secrets;
use pier_core::TemporaryFolder;
use pier_sandbox::{Confinement, ShellMode};
use pier_tools::{Lifeline, Parting};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::confined;
use crate::Site;
use crate::config::Program;
use crate::failure::one_line;
use crate::problems::Problems;

/// In bytes.
const KEPT_STDERR: usize = 16 * 1024;
const TIME_TO_LEAVE: Duration = Duration::from_millis(250);
/// How long a server that is ending may take to be gone.
const EXIT_DELAY: Duration = Duration::from_secs(1);

type Started = (Child, Lifeline);

/// Dropping it ends the server and what the server started.
pub struct Process {
    /// The server may live while this does.
    lease: oneshot::Sender<()>,
    exit: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    _scratch: Option<TemporaryFolder>,
}

impl Process {
    pub fn spawn(
        program: &Program,
        site: &Site,
        problems: &Problems,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        if !program.cwd.is_dir() {
            return Err(format!("its working folder {} does not exist", program.cwd.display()));
        }
        let started = match program.trust.is_confined() {
            true => start_confined(program, site).map(|(started, scratch)| (started, Some(scratch))),
            false => start_covered(program, site, problems).map(|started| (started, None)),
        };
        let ((mut child, lifeline), scratch) = started.map_err(|error| explain(program, &error))?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("it has no pipes".into());
        };
        let (stderr, (exited, exit)) = (Arc::default(), watch::channel(None));
        let reading = keep_end(errors, Arc::clone(&stderr));
        let (lease, revoked) = oneshot::channel();
        let waiting = async move {
            tokio::select! {
                _ = child.wait() => {}
                _ = revoked => {}
            }
            // What a dead server left behind would hold its pipes open.
            drop(lifeline);
            child.wait().await.ok()
        };
        tokio::spawn(async move { exited.send_replace(tokio::join!(waiting, reading).0) });
        Ok((Self { lease, exit, stderr, _scratch: scratch }, (output, input)))
    }

    /// Returns once the server has gone. Its input must have been closed, which is its cue to leave.
    pub async fn end(mut self) {
        let _ = timeout(TIME_TO_LEAVE, self.exit.wait_for(Option::is_some)).await;
        drop(self.lease);
        let _ = timeout(EXIT_DELAY, self.exit.wait_for(Option::is_some)).await;
    }

    /// How it ended, for a server that has closed its pipes.
    pub async fn ending(&self) -> String {
        let mut exit = self.exit.clone();
        let _ = timeout(EXIT_DELAY, exit.changed()).await;
        self.exit.borrow().map_or_else(|| "it closed the connection".into(), |status| format!("it ended ({status})"))
    }

    /// The last line on its stderr.
    pub fn last_words(&self, secrets: &Secrets) -> Option<String> {
        let bytes = self.stderr.lock().clone();
        let text = String::from_utf8_lossy(&bytes);
        let text = secrets.redact(&text);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let last = lines.next_back()?;
        // Node follows an uncaught error with its stack and its own version.
        let is_error =
            |line: &&str| last.starts_with("Node.js v") && line.contains("Error") && !line.starts_with("at ");
        Some(one_line(lines.rfind(is_error).unwrap_or(last), secrets))
    }
}

/// `inherited` are its variables, beside those of its entry.
fn command<'a>(program: &Program, inherited: impl IntoIterator<Item = (&'a str, &'a OsStr)>) -> Command {
    let mut command = Command::new(&program.command);
    command.args(&program.arguments).current_dir(&program.cwd).env_clear().envs(inherited).envs(&program.env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn start(mut command: Command, confinement: Option<Confinement>) -> io::Result<Started> {
    let lifeline = Lifeline::attach(&mut command, Parting::Terminate)?;
    if let Some(confinement) = confinement {
        confinement.confine(command.as_std_mut()).map_err(io::Error::other)?;
    }
    Ok((command.spawn()?, lifeline))
}

fn start_confined(program: &Program, site: &Site) -> io::Result<(Started, TemporaryFolder)> {
    let scratch = confined::make_scratch(site)?;
    let confinement = confined::confinement(program, site, scratch.path());
    Ok((start(command(program, confined::variables(scratch.path())), Some(confinement))?, scratch))
}

/// With the user's access and none of Pier's secrets. Covered, unless it starts only without that.
fn start_covered(program: &Program, site: &Site, problems: &Problems) -> io::Result<Started> {
    let open = || {
        // A wrapper's start-up file would export the keys that were just scrubbed.
        let inherited = site.secrets.scrub(&site.env).filter(|(name, _)| !["BASH_ENV", "ENV"].contains(name));
        command(program, inherited.map(|(name, value)| (name, OsStr::new(value))))
    };
    if site.shell == ShellMode::Open {
        return start(open(), None);
    }
    let mut covered = open();
    match pier_sandbox::cover(covered.as_std_mut(), &site.covered(), &program.cwd).and_then(|()| start(covered, None)) {
        // A program under a cover is not found, and must not get to run without one.
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => start(open(), None).inspect(|_| {
            problems.tell(&format!(
                "can open Pier's private files, as this system gives no namespace to hide them in: {cause}. \
                 PIER_SHELL=open accepts that."
            ));
        }),
        started => started,
    }
}

fn explain(Program { command, trust, .. }: &Program, error: &io::Error) -> String {
    let program = command.split_whitespace().next().unwrap_or_default();
    match error.kind() {
        io::ErrorKind::NotFound if command.contains("${") => "variables are not expanded in \"command\"".into(),
        io::ErrorKind::NotFound if program != command => {
            format!(
                "there is no program \"{program} ...\": \"command\" is the program alone, and the rest goes in \"args\""
            )
        }
        io::ErrorKind::NotFound => format!("the program {command} was not found"),
        io::ErrorKind::PermissionDenied if trust.is_confined() => format!("running {program} needs a read grant"),
        _ => format!("cannot run {program}: {error}"),
    }
}

/// Reads all of it, since a server would block on a full pipe.
async fn keep_end(mut pipe: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..length]);
        let excess = kept.len().saturating_sub(KEPT_STDERR);
        kept.drain(..excess);
    }
}
