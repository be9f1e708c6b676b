mod enclosure;
mod log;
mod output;
mod process;
mod stream;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

use pier_config::{Env, Secrets};
use pier_core::{Host, Problem, Progress, ToolOutput};
use pier_sandbox::{Jail, ShellMode};
use serde::Deserialize;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use self::enclosure::{Enclosure, command_result};
use self::output::Output;
use self::process::Job;
use crate::Shell;
use crate::error::ToolError;

const UPDATE_INTERVAL: Duration = Duration::from_millis(100);
/// A background process may hold the pipe after the shell has ended. It is read until it has been quiet this long,
const QUIET: Duration = Duration::from_millis(100);
/// and for at most this long.
const LINGER: Duration = Duration::from_secs(2);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Deserialize)]
pub(crate) struct Arguments {
    command: String,
    timeout: Option<f64>,
}

#[derive(Clone)]
pub(crate) struct Bash {
    pub shell: Shell,
    pub env: Arc<Env>,
    pub secrets: Secrets,
    pub private: Vec<PathBuf>,
    /// That `private` cannot be covered here.
    pub notice: Arc<Once>,
    pub enclosure: Option<Arc<Enclosure>>,
}

#[derive(Clone, Copy)]
enum Ending {
    Exited(i32),
    TimedOut,
    Aborted,
}

impl Bash {
    pub fn jail(&self) -> Option<&Jail> {
        self.enclosure.as_ref()?.jail.as_ref()
    }

    pub async fn run(
        &self,
        arguments: Arguments,
        host: &dyn Host,
        cancel: &CancellationToken,
        progress: &Progress,
    ) -> Result<ToolOutput, ToolError> {
        let started = Instant::now();
        let deadline = arguments.timeout.map(duration).transpose()?.map(|timeout| started + timeout);
        if cancel.is_cancelled() {
            return Ok(ToolOutput::error("Command aborted"));
        }
        progress(ToolOutput::default());
        let (shell, cwd) = (self.shell_path(), &host.thread().cwd);
        let failed = |source| match cwd.is_dir() {
            true => ToolError::Shell { shell: shell.clone(), source },
            false => ToolError::NoWorkingFolder(cwd.to_owned()),
        };
        let job = self.start(&shell, &arguments.command, host).map_err(failed)?;
        let log_folder = self.jail().map(Jail::folder).or(self.env.get("TMPDIR").map(Path::new));
        let log_folder = log_folder.map_or_else(std::env::temp_dir, PathBuf::from);
        let mut output = Output::new(self.secrets.clone(), log_folder);
        let ending = follow(job, &mut output, deadline, cancel, progress).await.map_err(failed)?;
        output.finish().await;

        let (text, details) = output.summary();
        if !text.is_empty() {
            progress(output.update(true));
        }
        let code = match ending {
            Ending::Exited(code) => code,
            Ending::Aborted => return Ok(ToolOutput::error(with_status(&text, "Command aborted"))),
            Ending::TimedOut => {
                let status = format!("Command timed out after {} seconds", arguments.timeout.unwrap_or_default());
                return Ok(ToolOutput::error(with_status(&text, &status)));
            }
        };
        let text = with_exit_code(text, code);
        let mut structured = output.into_structured();
        structured["exit_code"] = code.into();
        structured["wall_time_seconds"] = json!((started.elapsed().as_secs_f64() * 10.0).round() / 10.0);
        Ok(ToolOutput { details, structured_content: Some(structured), is_error: code != 0, ..ToolOutput::text(text) })
    }

    /// Covered, unless the command starts only without that.
    fn start(&self, shell: &Path, script: &str, host: &dyn Host) -> std::io::Result<Job> {
        let cwd = &host.thread().cwd;
        let mut command = self.command(shell, script, cwd);
        if self.shell.mode == ShellMode::Open || self.jail().is_some() {
            return Job::spawn_within(command, self.jail(), None);
        }
        let covered = pier_sandbox::cover(command.as_std_mut(), &self.private, cwd).and_then(|()| Job::spawn(command));
        covered.or_else(|cause| {
            let job = Job::spawn(self.command(shell, script, cwd))?;
            self.notice.call_once(|| {
                let error = format!(
                    "commands can open Pier's private files, as this system gives no namespace to hide them in: \
                     {cause}. PIER_SHELL=open accepts that."
                );
                host.report(Problem { plugin: "bash".into(), event: "start".into(), error });
            });
            Ok(job)
        })
    }

    fn shell_path(&self) -> PathBuf {
        self.shell.path.clone().unwrap_or_else(|| find_shell(&self.env))
    }

    /// The shell reads no start-up file, since those export the keys that were just scrubbed.
    fn command(&self, shell: &Path, script: &str, cwd: &Path) -> Command {
        let mut command = match &self.shell.command_prefix {
            Some(prefix) => shell_command(shell, &format!("{prefix}\n{script}"), cwd),
            None => shell_command(shell, script, cwd),
        };
        match &self.enclosure {
            Some(enclosure) => command.envs(enclosure.env.iter()),
            None => command.envs(self.secrets.scrub(&self.env).filter(|(name, _)| !["BASH_ENV", "ENV"].contains(name))),
        };
        command
    }
}

fn find_shell(env: &Env) -> PathBuf {
    let on_path = std::env::split_paths(env.get("PATH").unwrap_or_default());
    let folders = std::iter::once("/bin".into()).chain(on_path).filter(|folder: &PathBuf| folder.is_absolute());
    folders.map(|folder| folder.join("bash")).find(|bash| bash.is_file()).unwrap_or_else(|| "/bin/sh".into())
}

/// It has no variables yet.
fn shell_command(shell: &Path, script: &str, cwd: &Path) -> Command {
    let mut command = Command::new(shell);
    command.current_dir(cwd).env_clear();
    if shell.ends_with("bash") {
        // Under ssh, even `bash -c` reads `.bashrc`.
        command.arg("--norc");
    }
    command.arg("-c").arg(script);
    command
}

fn with_status(text: &str, status: &str) -> String {
    if text.is_empty() { status.into() } else { format!("{text}\n\n{status}") }
}

fn with_exit_code(text: String, code: i32) -> String {
    let text = if text.is_empty() { "(no output)".into() } else { text };
    if code == 0 { text } else { with_status(&text, &format!("Command exited with code {code}")) }
}

fn duration(seconds: f64) -> Result<Duration, ToolError> {
    let bounded = || Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT.as_secs_f64()));
    (seconds > 0.0).then(bounded).ok_or(ToolError::Timeout)
}

/// Collects the job's output until it ends, or is ended.
async fn follow(
    mut job: Job,
    output: &mut Output,
    deadline: Option<Instant>,
    cancel: &CancellationToken,
    progress: &Progress,
) -> std::io::Result<Ending> {
    let mut chunk = vec![0; 64 * 1024];
    let mut last_read = Instant::now();
    let (mut last_update, mut update_due) = (last_read, false);
    let mut pipe_open = true;
    let mut ended: Option<(Ending, Instant)> = None;
    let ending = loop {
        match ended {
            Some((ending, at)) if !pipe_open || last_read > at + LINGER => break ending,
            _ => {}
        }
        let stoppable = matches!(ended, None | Some((Ending::Exited(_), _)));
        let quiet_at = ended.map(|(_, at)| at.max(last_read) + QUIET);
        tokio::select! {
            biased;
            () = cancel.cancelled(), if stoppable => {
                job.kill();
                ended = Some((Ending::Aborted, Instant::now()));
            }
            () = until(deadline), if stoppable => {
                job.kill();
                ended = Some((Ending::TimedOut, Instant::now()));
            }
            status = job.shell.wait(), if ended.is_none() => {
                ended = Some((Ending::Exited(process::exit_code(status?)), Instant::now()));
            }
            () = sleep_until(last_update + UPDATE_INTERVAL), if update_due => {
                let is_quiet = last_read <= last_update;
                progress(output.update(is_quiet));
                (last_update, update_due) = (Instant::now(), !is_quiet && output.holds_back());
            }
            count = job.output.read(&mut chunk), if pipe_open => {
                let count = count?;
                output.push(&chunk[..count]).await;
                (last_read, pipe_open, update_due) = (Instant::now(), count > 0, update_due || count > 0);
            }
            () = until(quiet_at) => pipe_open = false,
        }
    };
    job.release();
    Ok(ending)
}

async fn until(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => std::future::pending().await,
    }
}
