//! The host side of JavaScript plugins: Pi extensions, run in a guest process, behind the `Plugin` trait.

mod files;
mod guest;
mod history;
mod instance;
mod launcher;
mod mcp;
mod models;
mod net;
mod service_plugins;
mod supervisor;
mod survey;
mod thread;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use pier_config::{Env, Secrets};
use pier_core::{Host, Instance, Plugin, PluginError};
use pier_sandbox::{JsEngine, ShellMode, Trust};

pub use guest::{Call, CallError, Caller, Reporter, Request, Responder, Response, Step};
use instance::ExtensionsInstance;
use launcher::Launcher;
pub use service_plugins::ServiceOptions;
pub use supervisor::{LoadFailure, Supervisor};
pub use survey::{Registered, Survey, survey};
use thread::Thread;
pub use thread::read_only::EVENTS as READ_ONLY_EVENTS;

pub struct ExtensionOptions {
    /// Absolute, in load order. Each is a file, or a folder with an index file or a `pi.extensions` list in its
    /// `package.json`.
    pub paths: Vec<PathBuf>,
    pub trust: Trust,
    pub engine: JsEngine,
    /// The program and the arguments that start a guest.
    pub guest_command: (PathBuf, Vec<OsString>),
    pub cwd: PathBuf,
    /// Where compiled files are kept. It need not exist, nor be writable. Confined guests do not use it.
    pub cache_dir: PathBuf,
    /// The user's home folder, which a confined extension does not own by lying in it.
    pub home: PathBuf,
    /// Pi's `sessions` folder, if trusted extensions that ask for a session file get a copy of the thread there.
    pub sessions_dir: Option<PathBuf>,
    /// Closed to confined extensions, and to the file and shell tools that any extension makes.
    pub private: Vec<PathBuf>,
    pub shell: ShellMode,
    /// What trusted extensions see as `process.env`, and where others' `env` grants come from.
    pub env: Arc<Env>,
    /// Removed from what extensions log, and from their errors.
    pub secrets: Secrets,
    /// How long a tool or the handlers of one event may take, and how long a provider may be silent.
    pub tool_timeout: Duration,
    /// Those of `paths` that are reported and skipped if they fail to load or take a tool name that is in use.
    /// One that fails in the first thread is not tried again. Any other extension's failure fails `attach`.
    pub optional: Vec<PathBuf>,
    pub services: ServiceOptions,
}

/// All the listed extensions, in one guest that every thread shares. An event takes one round trip.
pub struct Extensions {
    launcher: Arc<Launcher>,
}

impl Extensions {
    /// Starts the guest, which compiles the extensions while the caller gets on. Call it inside a tokio runtime.
    /// The guest is killed once this and every instance have been dropped.
    pub fn start(options: ExtensionOptions) -> Result<Self, PluginError> {
        let launcher = Arc::new(Launcher::new(options));
        launcher.guest()?;
        Ok(Self { launcher })
    }

    /// The guest starts with the first thread. The supervisor lives as long as any thread does.
    pub fn supervised(options: ExtensionOptions, supervisor: Arc<dyn Supervisor>) -> Self {
        let mut launcher = Launcher::new(options);
        launcher.supervisor = Some(supervisor);
        Self { launcher: Arc::new(launcher) }
    }

    /// For the libraries, where the last of two tools with one name wins. The guest starts with the first thread.
    /// With a `caller` there is none, and the paths are the names by which the caller knows its factories.
    pub fn embedded(options: ExtensionOptions, caller: Option<Caller>) -> Self {
        let mut launcher = Launcher::new(options);
        launcher.files.iter_mut().filter(|_| caller.is_some()).for_each(|file| file.defect = None);
        (launcher.caller, launcher.last_tool_wins) = (caller, true);
        Self { launcher: Arc::new(launcher) }
    }

    /// Whether it has a thread, or a service plugin, which never idles.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.launcher) > 1 || self.launcher.has_services.load(Ordering::Relaxed)
    }
}

#[async_trait]
impl Plugin for Extensions {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let thread = Thread::attach(self.launcher.clone(), host).await?;
        Ok(Arc::new(ExtensionsInstance(Arc::new(thread))))
    }

    async fn close(&self) {
        if let Some(closing) = self.launcher.close_services() {
            closing.await;
        }
    }
}
