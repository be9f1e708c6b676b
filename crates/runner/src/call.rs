//! One call on a job: its slot, its deadline and its log, and the processes that run under them.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use pier_config::Secrets;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;
use tokio::sync::SemaphorePermit;
use tokio::time::Instant;

use crate::error::Result;
use crate::init::STARTED;
use crate::job::LAST_USE;
use crate::log::{Log, tail};
use crate::process::Process;
use crate::{Job, Phase, RunnerError, folders};

const TAIL_BYTES: usize = 12_000;
pub(crate) const LARGEST_OUTPUT: usize = 8 << 20;
/// How long the end of a call waits for what it has stopped.
pub(crate) const GRACE: Duration = Duration::from_secs(10);

/// Takes whole lines of standard output, and gives what the log should say of them.
pub(crate) type Reader<'a> = dyn FnMut(&[u8]) -> Result<String> + Send + 'a;

pub(crate) struct Call<'a> {
    pub job: &'a Job,
    /// The credentials that this call was given, which are too short-lived to join the host's.
    pub secrets: Secrets,
    started: Instant,
    log: Log,
    tail: String,
    _slot: Option<SemaphorePermit<'a>>,
}

pub(crate) struct Exit {
    pub code: i32,
    /// The end of what the process added to the log.
    pub tail: String,
}

impl Job {
    /// For the runner's own work, which is brief, and whose tokens would expire in a queue.
    pub(crate) async fn call(&self, phase: Phase) -> Result<Call<'_>> {
        if self.cancel.is_cancelled() {
            return Err(RunnerError::Cancelled);
        }
        let _no_sweep = self.host.sweeping.read().await;
        folders::create(&self.folder).await?;
        tokio::fs::write(self.folder.join(LAST_USE), phase.name()).await?;
        let log = Log::open(self.log_file(phase)).await?;
        let secrets = Secrets::default();
        Ok(Call { job: self, secrets, started: Instant::now(), log, tail: String::new(), _slot: None })
    }

    /// For repository code and Codex, which need a checkout and wait for a slot.
    pub(crate) async fn queued_call(&self, phase: Phase) -> Result<Call<'_>> {
        let slot = self.cancel.run_until_cancelled(self.host.slots.acquire()).await;
        let slot = slot.and_then(Result::ok).ok_or(RunnerError::Cancelled)?;
        self.head().await?;
        Ok(Call { _slot: Some(slot), ..self.call(phase).await? })
    }
}

impl Call<'_> {
    /// Without secrets, and without NULs, which PostgreSQL's text cannot hold.
    pub fn clean(&self, text: &str) -> String {
        self.secrets.redact(&self.job.host.secrets.redact(&text.replace('\0', ""))).into_owned()
    }

    pub async fn note(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let text = self.clean(text);
        self.tail.push_str(&text);
        self.tail = tail(&self.tail, TAIL_BYTES).to_owned();
        Ok(self.log.append(&text).await?)
    }

    /// Logs both streams.
    pub async fn run(&mut self, process: Process<'_>) -> Result<Exit> {
        self.read(process, &mut |lines| Ok(String::from_utf8_lossy(lines).into_owned())).await
    }

    /// Gives the standard output, as it is, and logs only the errors.
    pub async fn capture(&mut self, process: Process<'_>) -> Result<(Exit, Vec<u8>)> {
        let mut output = Vec::new();
        let exit = self.read(process, &mut |lines| collect(&mut output, lines).map(|()| String::new())).await?;
        Ok((exit, output))
    }

    /// Returns once all the sandbox's processes are gone.
    pub async fn read(&mut self, process: Process<'_>, reader: &mut Reader<'_>) -> Result<Exit> {
        let job = self.job;
        let stage = process.stage(&job.host, &job.folder).await?;
        let mut command = job.host.isolation.command(&stage.sandbox)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let unstarted = |error| RunnerError::Unavailable(format!("the sandbox did not start: {error}"));
        let mut child = tokio::process::Command::from(command).spawn().map_err(unstarted)?;
        let lifeline = child.stdin.take();

        self.tail.clear();
        let time_left = job.time_cap.saturating_sub(self.started.elapsed());
        let ended = tokio::select! {
            biased;
            () = job.cancel.cancelled() => Err(RunnerError::Cancelled),
            () = tokio::time::sleep(time_left) => Err(RunnerError::TimedOut(job.time_cap)),
            ended = self.follow(&mut child, reader) => ended,
        };
        drop(lifeline);
        if tokio::time::timeout(GRACE, child.wait()).await.is_err() {
            child.kill().await?;
        }
        match ended {
            Ok(code) => Ok(Exit { code, tail: std::mem::take(&mut self.tail) }),
            Err(error) => self.note(&format!("[{error}]\n")).await.and(Err(error)),
        }
    }

    async fn follow(&mut self, child: &mut Child, reader: &mut Reader<'_>) -> Result<i32> {
        let (mut output, mut errors) = (Lines::of(child.stdout.take()), Lines::of(child.stderr.take()));
        let mut has_started = false;
        while output.stream.is_some() || errors.stream.is_some() {
            let text = tokio::select! {
                lines = output.next(), if output.stream.is_some() => {
                    let lines = lines?;
                    let is_first = !has_started && lines.first() == Some(&STARTED);
                    has_started |= is_first;
                    reader(&lines[usize::from(is_first)..])?
                }
                lines = errors.next(), if errors.stream.is_some() => String::from_utf8_lossy(&lines?).into_owned(),
            };
            self.note(&text).await?;
        }
        if !has_started {
            return Err(RunnerError::Unavailable(format!("the sandbox did not start: {}", self.tail.trim())));
        }
        Ok(child.wait().await?.code().unwrap_or(-1))
    }
}

pub(crate) fn collect(output: &mut Vec<u8>, lines: &[u8]) -> Result<()> {
    output.extend_from_slice(lines);
    if output.len() > LARGEST_OUTPUT { Err(RunnerError::OutputTooLarge) } else { Ok(()) }
}

/// Reads a stream in whole lines, so that no secret, character or event is split.
struct Lines<S> {
    /// `None` once it has ended.
    stream: Option<S>,
    pending: Vec<u8>,
}

impl<S: AsyncRead + Unpin> Lines<S> {
    fn of(stream: Option<S>) -> Self {
        Self { stream, pending: Vec::new() }
    }

    /// Cancelling this loses nothing.
    async fn next(&mut self) -> std::io::Result<Vec<u8>> {
        while let Some(stream) = self.stream.as_mut().filter(|_| self.pending.len() <= LARGEST_OUTPUT) {
            let known = self.pending.len();
            self.pending.reserve(64 << 10);
            if stream.read_buf(&mut self.pending).await? == 0 {
                self.stream = None;
            } else if let Some(end) = self.pending[known..].iter().rposition(|byte| *byte == b'\n') {
                return Ok(self.pending.drain(..=known + end).collect());
            }
        }
        Ok(std::mem::take(&mut self.pending))
    }
}
