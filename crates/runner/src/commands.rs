//! Commands that run without credentials: set-up, checks and Open Code Review.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::call::{Call, collect};
use crate::error::Result;
use crate::process::Process;
use crate::{Access, Job, Phase, RunnerError, programs};

/// A program and its arguments, started in the work tree.
pub struct Command<'a> {
    /// The log that it joins.
    pub phase: Phase,
    pub words: &'a [&'a str],
    pub access: Access,
    /// Whether it has the egress proxy.
    pub network: bool,
}

/// What a command printed, redacted.
#[derive(Clone, Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    /// The last 12,000 bytes of both streams.
    pub tail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub command: String,
    pub code: i32,
    /// The last 12,000 bytes, redacted.
    pub output: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}` exited with {}\n{}", self.command, self.code, self.output)
    }
}

impl Job {
    /// Runs shell commands in order, up to the first that fails. What they leave is no part of a patch.
    pub async fn set_up(&self, commands: &[String]) -> Result<()> {
        let failure = self.queued_call(Phase::Setup).await?.shell_aside(commands).await?;
        failure.map_or(Ok(()), |failure| Err(RunnerError::SetupFailed(failure)))
    }

    /// Runs shell commands in order and undoes their changes, then `git diff --check`. Gives the first that fails.
    pub async fn check(&self, commands: &[String]) -> Result<Option<Failure>> {
        let mut call = self.queued_call(Phase::Check).await?;
        match call.shell_undone(commands).await? {
            None => call.step("git diff --check", self.diff_check().await?).await,
            failure => Ok(failure),
        }
    }

    /// A command that exits with a failure is no error.
    pub async fn run(&self, command: Command<'_>) -> Result<Output> {
        let process =
            Process { has_egress: command.network, ..Process::new(command.words, self.workplace(command.access)) };
        self.queued_call(command.phase).await?.output(&command.words.join(" "), process).await
    }

    /// Runs Open Code Review without a network, in a throwaway checkout of the commit `at`, whose rules it then reads.
    pub async fn ocr(&self, at: &str, arguments: &[&str]) -> Result<Output> {
        let ocr = programs::ocr(&self.host.env)?;
        let mut process = self.in_throwaway_tree(at, &[&[ocr.path], arguments].concat())?;
        process.sandbox.mounts.push(ocr.mount);
        self.queued_call(Phase::Setup).await?.output(&format!("ocr {}", arguments.join(" ")), process).await
    }
}

impl Call<'_> {
    pub(crate) async fn shell(&mut self, commands: &[String]) -> Result<Option<Failure>> {
        for command in commands {
            let words = ["bash", "-o", "pipefail", "-c", "--", command];
            let process = Process { has_egress: true, ..Process::new(&words, self.job.workplace(Access::Write)) };
            if let Some(failure) = self.step(command, process).await? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    async fn step(&mut self, command: &str, process: Process<'_>) -> Result<Option<Failure>> {
        self.note(&format!("$ {command}\n")).await?;
        let exit = self.run(process).await?;
        self.note(&format!("[exit {}]\n", exit.code)).await?;
        Ok((exit.code != 0).then(|| Failure { command: self.clean(command), code: exit.code, output: exit.tail }))
    }

    async fn output(&mut self, command: &str, process: Process<'_>) -> Result<Output> {
        self.note(&format!("$ {command}\n")).await?;
        let mut stdout = Vec::new();
        let mut keep = |lines: &[u8]| collect(&mut stdout, lines).map(|()| String::from_utf8_lossy(lines).into_owned());
        let exit = self.read(process, &mut keep).await?;
        self.note(&format!("[exit {}]\n", exit.code)).await?;
        Ok(Output { code: exit.code, stdout: self.clean(&String::from_utf8_lossy(&stdout)), tail: exit.tail })
    }
}
