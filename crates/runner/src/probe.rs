//! Whether the runner's programs work, tried in a sandbox.

use crate::call::Call;
use crate::error::Result;
use crate::process::Process;
use crate::programs::{self, Program};
use crate::{Phase, Runner, RunnerError, git};

/// It brought `--config-env`.
const OLDEST_GIT: [u32; 2] = [2, 31];
const OLDEST_GIT_FOR_OCR: [u32; 2] = [2, 41];

impl Runner {
    /// Starts git and Codex, and gives Codex's version.
    pub async fn probe(&self) -> Result<String> {
        let (job, _folder) = self.scratch_job().await?;
        let mut call = job.call(Phase::Prepare).await?;
        call.need_git(OLDEST_GIT, "the runner").await?;
        call.version("Codex", programs::codex(&job.host.env)?).await
    }

    /// The same for `ocr`.
    pub async fn probe_ocr(&self) -> Result<String> {
        let (job, _folder) = self.scratch_job().await?;
        let mut call = job.call(Phase::Prepare).await?;
        call.need_git(OLDEST_GIT_FOR_OCR, "ocr").await?;
        call.version("ocr", programs::ocr(&job.host.env)?).await
    }
}

impl Call<'_> {
    async fn need_git(&mut self, oldest @ [major, minor]: [u32; 2], user: &str) -> Result<()> {
        let said = self.git(git::step(&["version"], Vec::new())).await?;
        let said = String::from_utf8_lossy(&said);
        let numbers: Vec<u32> = said.split([' ', '.', '\n']).filter_map(|part| part.parse().ok()).collect();
        if numbers[..] >= oldest[..] {
            return Ok(());
        }
        Err(RunnerError::Unavailable(format!("{user} needs git {major}.{minor} or later, and has {}", said.trim())))
    }

    async fn version(&mut self, name: &str, Program { mount, path }: Program) -> Result<String> {
        match self.capture(Process::new(&[path, "--version"], vec![mount])).await? {
            (exit, said) if exit.code == 0 => {
                Ok(String::from_utf8_lossy(&said).lines().next().unwrap_or_default().trim().to_owned())
            }
            (exit, _) => Err(RunnerError::Unavailable(format!("{name} does not start: {}", exit.tail.trim()))),
        }
    }
}
