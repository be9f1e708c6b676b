use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pier_core::{PluginError, ToolSpec};
use pier_sandbox::Confinement;
use serde_json::json;

use crate::files::{self, ExtensionFile};
use crate::guest::{Caller, Guest, make_scratch};
use crate::{ExtensionOptions, Supervisor, service_plugins};

/// For a confined guest that may start programs.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// By these, extensions that serve several agents and the programs that they start choose Pi's conventions.
const PI_MARKERS: [(&str, &str); 2] = [("AI_AGENT", "pi"), ("PI_CODING_AGENT", "true")];

/// Keeps one guest for all threads, and replaces it when it is gone.
pub struct Launcher {
    pub options: Arc<ExtensionOptions>,
    pub files: Vec<ExtensionFile>,
    /// Those of `files` that loaded in the first thread.
    pub loadable: OnceLock<Vec<ExtensionFile>>,
    /// What the first thread's factories registered. Later threads mostly have the same, and then share it.
    pub usual_tools: OnceLock<Vec<Arc<ToolSpec>>>,
    pub has_services: AtomicBool,
    guest: Mutex<Option<Arc<Guest>>>,
    pub supervisor: Option<Arc<dyn Supervisor>>,
    /// Runs the factories in place of a guest.
    pub caller: Option<Caller>,
    /// Whether an extension may take the name of an earlier one's tool.
    pub last_tool_wins: bool,
    pub mcp_pool: Arc<pier_mcp::Pool>,
}

impl Launcher {
    pub fn new(options: ExtensionOptions) -> Self {
        Self {
            mcp_pool: crate::mcp::pool(&options),
            files: files::find(&options),
            options: Arc::new(options),
            loadable: OnceLock::new(),
            usual_tools: OnceLock::new(),
            has_services: false.into(),
            guest: Mutex::default(),
            supervisor: None,
            caller: None,
            last_tool_wins: false,
        }
    }

    pub fn guest(&self) -> Result<Arc<Guest>, PluginError> {
        if let Some(caller) = &self.caller {
            return Ok(caller.guest());
        }
        let mut current = self.guest.lock();
        if let Some(guest) = current.as_ref().filter(|guest| guest.connection.is_alive()) {
            return Ok(guest.clone());
        }
        let execution = self.options.trust.execution;
        let guest =
            self.spawn().map_err(|error| PluginError::new(format!("Cannot start {execution} extensions: {error}")))?;
        Ok(current.insert(Arc::new(guest)).clone())
    }

    /// The work of running the service plugins' `onClose` callbacks, unless there is none to do.
    pub fn close_services(&self) -> Option<impl Future<Output = ()> + Send + use<>> {
        let guest = self.guest.lock().clone().filter(|_| self.has_services.swap(false, Ordering::Relaxed))?;
        let files = self.files.iter().map(|file| file.path.clone()).collect();
        Some(service_plugins::close(guest, files, self.options.clone()))
    }

    fn spawn(&self) -> Result<Guest, Box<dyn Error>> {
        let ExtensionOptions { env, cwd, cache_dir, trust, engine, guest_command: (program, _), .. } = &*self.options;
        let scratch = trust.is_confined().then(|| make_scratch(&self.options)).transpose();
        let scratch = scratch.map_err(|error| format!("no scratch folder: {error}"))?;
        let confinement = scratch.as_ref().map(|scratch| self.confinement(scratch.path()));
        confinement.iter().try_for_each(Confinement::check)?;
        let (variables, cache_dir) = match &confinement {
            // A cache that another guest read would let this one choose that guest's code.
            Some(Confinement { scratch, .. }) => (self.granted_variables(scratch), scratch.join(".cache/pier")),
            None => (env.iter().chain(PI_MARKERS).collect(), cache_dir.clone()),
        };
        let files = self.files.iter().filter(|file| file.defect.is_none()).map(|file| &file.path);
        let setup = json!({
            "env": variables,
            "cwd": cwd.to_string_lossy(),
            "cacheDir": cache_dir.to_string_lossy(),
            "files": files.collect::<Vec<_>>(),
            "engine": engine,
            "searchPath": env.get("PATH").unwrap_or_default(),
            "trust": serde_json::to_value(trust)?,
            "confinement": serde_json::to_value(&confinement)?,
        });
        Ok(Guest::spawn(&self.options, setup, scratch).map_err(|error| format!("{}: {error}", program.display()))?)
    }

    fn confinement(&self, scratch: &Path) -> Confinement {
        let ExtensionOptions { trust, paths, home, private, .. } = &*self.options;
        Confinement {
            trust: trust.clone(),
            plugins: paths.clone(),
            scratch: scratch.to_owned(),
            home: home.clone(),
            private: private.clone(),
        }
    }

    fn granted_variables<'a>(&'a self, scratch: &'a Path) -> BTreeMap<&'a str, &'a str> {
        let ExtensionOptions { trust, env, .. } = &*self.options;
        let own = ["HOME", "TMPDIR"].map(|name| (name, scratch.to_str().unwrap_or_default()));
        let path = trust.may_exec().then_some(("PATH", SYSTEM_PATH));
        let granted = env.iter().filter(|(name, _)| trust.grants.env.iter().any(|granted| granted == name));
        own.into_iter().chain(path).chain(granted).collect()
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if let (Some(closing), Ok(runtime)) = (self.close_services(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(closing);
        }
    }
}
