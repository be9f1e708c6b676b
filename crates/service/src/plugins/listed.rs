//! The `default` workspace's own plugins: the core tools, and the extensions in `PI_PLUGINS`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{ConfigError, PiSettings};
use pier_core::{Engine, Event, Fault, FaultCode, Plugin, Problem, Session, SessionOptions};
use pier_extensions::Extensions;
use pier_store::DEFAULT_WORKSPACE;
use tokio::sync::OnceCell;

use super::health::{Board, Reporter};
use super::{ListedExtension, News, PluginList, PluginSource};
use crate::OwnerSetup;

pub(super) struct Listed {
    owner: OwnerSetup,
    engine: Engine,
    pub list: PluginList,
    reserved_names: Vec<String>,
    reporters: Arc<Reporters>,
    pub core_tools: Arc<dyn Plugin>,
    extensions: OnceCell<Option<Arc<dyn Plugin>>>,
}

/// One for each of the list's extensions, with its real path.
struct Reporters(Vec<(PathBuf, Reporter)>);

impl Reporters {
    fn tell(&self, Problem { plugin, error, .. }: Problem) {
        // An entry that names nothing has an empty path.
        let is_source = |real: &Path| real.is_absolute() && Path::new(&plugin).starts_with(real);
        match self.0.iter().find(|(real, _)| is_source(real)) {
            Some((_, reporter)) => reporter.tell(News::Problem(error)),
            None => tracing::warn!(plugin, error, "plugin_problem"),
        }
    }
}

impl Listed {
    pub fn new(
        owner: &OwnerSetup,
        settings: &PiSettings,
        engine: &Engine,
        board: Board,
        channel_tools: &[String],
    ) -> Result<Self, ConfigError> {
        // So that a bad variable is refused at the start, and not by every run.
        owner.optional_extension_options(Vec::new(), &owner.paths.workdir)?;
        let core_tools = Arc::new(owner.core_tools(settings)?);
        let list = PluginList::of(owner);
        let reporter = |listed: &ListedExtension| {
            (
                listed.real_path().unwrap_or_default(),
                board.enter(&listed.name, PluginSource::Environment, &owner.secrets),
            )
        };
        Ok(Self {
            owner: owner.clone(),
            engine: engine.clone(),
            reporters: Arc::new(Reporters(list.extensions.iter().map(reporter).collect())),
            reserved_names: list.reserved_names(channel_tools),
            list,
            core_tools,
            extensions: OnceCell::new(),
        })
    }

    /// Those that load beside `builtins`. Each is tried once, so that a factory that never returns does not delay
    /// every thread.
    pub async fn extensions(&self, builtins: Vec<Arc<dyn Plugin>>) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        self.extensions.get_or_try_init(|| Box::pin(self.load(builtins))).await.cloned()
    }

    async fn load(&self, builtins: Vec<Arc<dyn Plugin>>) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        let mut found = Vec::new();
        for (listed, reporter) in self.list.extensions.iter().zip(&self.reporters.0) {
            match &listed.path {
                Ok(path) => found.push((path.clone(), reporter)),
                Err(cause) => reporter.1.tell(News::Failed(cause.clone())),
            }
        }
        let paths: Vec<_> = found.iter().map(|(path, _)| path.clone()).collect();
        let tried = async {
            let Some(all) = self.start(paths)? else { return Ok(None) };
            Ok::<_, Fault>(Some((self.try_out(builtins, all.clone()).await?, all)))
        };
        let fail_all = |fault: &Fault| found.iter().for_each(|(_, it)| it.1.tell(News::Failed(fault.message.clone())));
        let Some((failed, all)) = tried.await.inspect_err(fail_all)? else { return Ok(None) };

        for (_, (real, reporter)) in found {
            let problem = failed.iter().find(|problem| Path::new(&problem.plugin).starts_with(real));
            reporter.tell(problem.map_or(News::Loaded, |problem| News::Failed(problem.error.clone())));
        }
        Ok(Some(all))
    }

    /// Without starting them.
    pub fn loaded(&self) -> Option<Arc<dyn Plugin>> {
        self.extensions.get().cloned().flatten()
    }

    fn start(&self, paths: Vec<PathBuf>) -> Result<Option<Arc<dyn Plugin>>, Fault> {
        if paths.is_empty() {
            return Ok(None);
        }
        let options = self.owner.optional_extension_options(paths, &self.owner.paths.workdir);
        let mut options = options.map_err(|error| Fault::new(FaultCode::PluginFailed, error))?;
        let reporters = self.reporters.clone();
        options.services.reserved = self.reserved_names.clone();
        options.services.problem = Some(Arc::new(move |problem| reporters.tell(problem)));
        Ok(Some(Arc::new(Extensions::start(options)?)))
    }

    /// Runs the factories for a thread that never starts, and returns the failures.
    async fn try_out(
        &self,
        builtins: Vec<Arc<dyn Plugin>>,
        extensions: Arc<dyn Plugin>,
    ) -> Result<Vec<Problem>, Fault> {
        let failed = Arc::new(Mutex::new(Vec::new()));
        let noted = failed.clone();
        let listener = Arc::new(move |event: &Event| {
            if let Event::ExtensionError(problem) = event
                && problem.event == "load"
            {
                // No thread has been read yet, so the error holds nothing private.
                noted.lock().push(problem.clone());
            }
        });
        let blank = crate::worker::blank_session(DEFAULT_WORKSPACE, "start-up", &self.owner.paths.workdir);
        let plugins = std::iter::once(self.core_tools.clone()).chain(builtins).chain([extensions]).collect();
        let options = SessionOptions { plugins, listener, ..blank };
        match Session::open(&self.engine, options).await {
            Err(fault) if fault.code == FaultCode::PluginFailed => Err(fault),
            _ => Ok(std::mem::take(&mut failed.lock())),
        }
    }
}
