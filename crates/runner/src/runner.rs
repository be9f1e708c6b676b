use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pier_config::{Env, Paths, Secrets};
use pier_sandbox::{Execution, Grant, Trust};
use tokio::sync::{RwLock, Semaphore};

use crate::error::Result;
use crate::job::{LAST_USE, WORK};
use crate::{Bubblewrap, Docker, Isolation, Job, RunnerError, folders};

const FOLDER: &str = "cache/jobs";
/// Codex does not start in much less.
const LEAST_MEMORY_MIB: u32 = 1024;

/// Hands out jobs. Clones share the limit on how many work at once.
#[derive(Clone)]
pub struct Runner(Arc<Host>);

/// What all jobs share.
pub(crate) struct Host {
    pub env: Arc<Env>,
    pub secrets: Secrets,
    pub pier: PathBuf,
    pub isolation: Box<dyn Isolation>,
    /// Its `net` grants say where the egress proxy leads.
    pub trust: Arc<Trust>,
    pub slots: Semaphore,
    /// Keeps a call from starting in a folder that a sweep has just found unused.
    pub sweeping: RwLock<()>,
    /// For each process.
    pub memory_mib: Option<u32>,
    most_jobs: usize,
    folder: PathBuf,
}

impl Runner {
    /// Reads the `PIER_RUNNER*` variables, and touches no file. `pier` is the path of Pier's binary.
    pub fn new(env: Arc<Env>, paths: &Paths, secrets: Secrets, pier: PathBuf) -> Result<Self> {
        let slots = env.parse::<NonZeroU16>("PIER_RUNNER_JOBS");
        let slots = slots.map_err(|error| RunnerError::Unavailable(error.to_string()))?;
        let most_jobs = slots.map_or(4, |slots| slots.get().into());
        let memory_mib = memory_mib(&env)?;
        Ok(Self(Arc::new(Host {
            isolation: isolation(&env, paths, memory_mib)?,
            memory_mib,
            trust: Arc::new(trust(&env)?),
            slots: Semaphore::new(most_jobs),
            sweeping: RwLock::default(),
            most_jobs,
            folder: paths.data.join(FOLDER),
            env,
            secrets,
            pier,
        })))
    }

    /// False until a runner has made a folder here.
    pub fn has_been_used(paths: &Paths) -> bool {
        paths.data.join(FOLDER).exists()
    }

    /// How many jobs may run repository code or Codex at once.
    pub fn jobs(&self) -> usize {
        self.0.most_jobs
    }

    /// A job that lasts as long as its folder is held.
    pub(crate) async fn scratch_job(&self) -> Result<(Job, folders::Scratch)> {
        folders::create(&self.0.folder).await?;
        let scratch = folders::Scratch::within(&self.0.folder).await?;
        Ok((Job::new(self.0.clone(), scratch.path().to_owned()), scratch))
    }

    /// The same name leads to the same folder, across restarts.
    pub fn job(&self, name: &str) -> Result<Job> {
        if !folders::is_plain_name(name) || name.contains('.') {
            return Err(RunnerError::Invalid("a job's name is 1 to 100 letters, digits, - and _".into()));
        }
        Ok(Job::new(self.0.clone(), self.0.folder.join(name)))
    }

    /// Removes the jobs in which no call has started for this long, and names the others.
    pub async fn sweep(&self, unused_for: Duration) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        let Ok(mut entries) = tokio::fs::read_dir(&self.0.folder).await else { return Ok(kept) };
        while let Some(entry) = entries.next_entry().await? {
            let _sweeping = self.0.sweeping.write().await;
            let used = match tokio::fs::metadata(entry.path().join(LAST_USE)).await {
                Ok(used) => Ok(used),
                Err(_) => entry.metadata().await,
            };
            let is_old =
                used.and_then(|used| used.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age >= unused_for));
            if !is_old || Job::new(self.0.clone(), entry.path()).remove().await.is_err() {
                kept.extend(entry.file_name().into_string());
            }
        }
        Ok(kept)
    }
}

fn memory_mib(env: &Env) -> Result<Option<u32>> {
    const NAME: &str = "PIER_RUNNER_MEMORY_MB";
    match env.get(NAME).unwrap_or("4096") {
        "none" => Ok(None),
        text => match text.parse() {
            Ok(mib @ LEAST_MEMORY_MIB..) => Ok(Some(mib)),
            _ => Err(bad_setting(NAME, &format!("must be a number from {LEAST_MEMORY_MIB}, or none"))),
        },
    }
}

fn isolation(env: &Arc<Env>, paths: &Paths, memory_mib: Option<u32>) -> Result<Box<dyn Isolation>> {
    let shown = env.get("PIER_RUNNER_PATHS").unwrap_or_default().split(':').filter(|path| !path.is_empty());
    let shown: Vec<_> = shown.map(|path| paths.expand_home(path)).collect();
    match (env.get("PIER_RUNNER").unwrap_or("bubblewrap"), env.get("PIER_RUNNER_IMAGE")) {
        ("bubblewrap", _) if shown.iter().any(|path| path.is_relative()) => {
            Err(bad_setting("PIER_RUNNER_PATHS", "each path must start with / or ~"))
        }
        // Bubblewrap would make the mount point by a path in which repository code can plant links.
        ("bubblewrap", _) if shown.iter().any(|path| path.starts_with(WORK) || path.starts_with("/pier")) => {
            Err(bad_setting("PIER_RUNNER_PATHS", "sandboxes have their own /work and /pier"))
        }
        ("bubblewrap", _) => {
            let hidden = paths.private().into_iter().chain([paths.agent.clone(), paths.home.clone()]).collect();
            Ok(Box::new(Bubblewrap { env: env.clone(), shown, hidden }))
        }
        ("docker", _) if !shown.is_empty() => {
            Err(bad_setting("PIER_RUNNER_PATHS", "under Docker, the tools come from the image"))
        }
        ("docker", Some(image)) if !image.starts_with('-') => {
            Ok(Box::new(Docker { env: env.clone(), image: image.into(), memory_mib }))
        }
        ("docker", _) => Err(bad_setting("PIER_RUNNER_IMAGE", "must name the image that phases run in")),
        _ => Err(bad_setting("PIER_RUNNER", "must be bubblewrap or docker")),
    }
}

fn trust(env: &Env) -> Result<Trust> {
    let hosts = env.get("PIER_RUNNER_NET").unwrap_or("*").split(',').map(str::trim);
    let grants = hosts.filter(|host| !["", "none"].contains(host)).map(|host| host.parse().map(Grant::Net));
    let trust = grants.collect::<Result<Vec<_>, _>>().and_then(|grants| Trust::new(Execution::Sandboxed, grants));
    trust.map_err(|error| bad_setting("PIER_RUNNER_NET", &error.to_string()))
}

fn bad_setting(name: &str, problem: &str) -> RunnerError {
    RunnerError::Unavailable(format!("{name}: {problem}"))
}
