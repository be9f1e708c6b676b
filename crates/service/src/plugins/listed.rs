//! The `default` workspace's own plugins: the core tools, and the extensions in `PI_PLUGINS`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{ConfigError, PiSettings};
use pier_core::{Engine, Event, Fault, FaultCode, Plugin, Problem, Session, SessionOptions};
use pier_extensions::Extensions;
use pier_store::DEFAULT_WORKSPACE;
use tokio::sync::OnceCell;

use super::status::{Load, Loads};
use crate::OwnerSetup;
use crate::telemetry::{Incident, Logs};

pub(super) struct Listed {
    owner: OwnerSetup,
    engine: Engine,
    logs: Logs,
    /// By path.
    loads: Loads,
    pub core_tools: Arc<dyn Plugin>,
    extensions: OnceCell<Option<Arc<dyn Plugin>>>,
}

impl Listed {
    pub fn new(owner: &OwnerSetup, settings: &PiSettings, engine: &Engine, logs: &Logs) -> Result<Self, ConfigError> {
        // So that a bad variable is refused at the start, and not by every run.
        owner.optional_extension_options(Vec::new(), &owner.paths.workdir)?;
        let core_tools = Arc::new(owner.core_tools(settings)?);
        Ok(Self {
            owner: owner.clone(),
            engine: engine.clone(),
            logs: logs.clone(),
            loads: Loads::default(),
            core_tools,
            extensions: OnceCell::new(),
        })
    }

    /// Those that load. Each is tried once, so that a factory that never returns does not delay every thread.
    pub async fn extensions(&self) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        self.extensions.get_or_try_init(|| Box::pin(self.load())).await.cloned()
    }

    pub fn loads(&self) -> impl Iterator<Item = (String, Option<Load>)> {
        let ids = self.owner.listed_extensions(|_| {}).into_iter().map(|path| path.display().to_string());
        ids.map(|id| (id.clone(), self.loads.last(&id)))
    }

    async fn load(&self) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        let mut paths = self.owner.listed_extensions(|warning| tracing::warn!("{warning}"));
        let Some(all) = self.start(&paths)? else { return Ok(None) };
        let failed = self.try_out(all.clone()).await?;
        paths.retain(|path| {
            let (id, real) = (path.display().to_string(), path.canonicalize().unwrap_or_else(|_| path.clone()));
            let problem = failed.iter().find(|problem| Path::new(&problem.plugin).starts_with(&real));
            match problem {
                Some(problem) => _ = self.loads.fail(&id, FaultCode::ExtensionLoadFailed, problem.error.clone()),
                None => self.loads.succeed(&id),
            }
            problem.is_none()
        });
        if failed.is_empty() {
            return Ok(Some(all));
        }
        self.start(&paths)
    }

    fn start(&self, paths: &[PathBuf]) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        if paths.is_empty() {
            return Ok(None);
        }
        let options = self.owner.optional_extension_options(paths.to_vec(), &self.owner.paths.workdir);
        Ok(Some(Arc::new(Extensions::start(options.map_err(|error| Fault::new(FaultCode::PluginFailed, error))?)?)))
    }

    /// Runs the factories for a thread that never starts, and returns the failures.
    async fn try_out(&self, extensions: Arc<dyn Plugin>) -> Result<Vec<Problem>, Fault> {
        let failed = Arc::new(Mutex::new(Vec::new()));
        let (noted, logs) = (failed.clone(), self.logs.clone());
        let listener = Arc::new(move |event: &Event| {
            if let Event::ExtensionError(problem) = event
                && problem.event == "load"
            {
                // No thread has been read yet, so the error holds nothing private.
                tracing::warn!(plugin = problem.plugin, error = problem.error, "An extension is left out");
                logs.record(DEFAULT_WORKSPACE, None, Incident::PluginProblem { plugin: &problem.plugin });
                noted.lock().push(problem.clone());
            }
        });
        let blank = crate::worker::blank_session(DEFAULT_WORKSPACE, "start-up", &self.owner.paths.workdir);
        let options = SessionOptions { plugins: vec![self.core_tools.clone(), extensions], listener, ..blank };
        match Session::open(&self.engine, options).await {
            Err(fault) if fault.code == FaultCode::PluginFailed => Err(fault),
            _ => Ok(std::mem::take(&mut failed.lock())),
        }
    }
}
