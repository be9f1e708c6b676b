//! What a command-line run is made of. It is stored with the run, so that another process can resume it.

use std::path::PathBuf;
use std::sync::Arc;

use pier_builtin::Setup;
use pier_config::{Paths, PiSettings};
use pier_core::{Engine, Plugin};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_sandbox::{Execution, JsEngine, Trust};
use pier_service::{ListedExtension, News, PluginList, launch_builtin};
use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::failure::{Failure, say};
use crate::trust::TrustArguments;
use crate::{Context, channels};

/// The folder and the plugins.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workbench {
    pub cwd: PathBuf,
    builtin_tools: bool,
    /// For the extensions.
    pub flags: serde_json::Map<String, serde_json::Value>,
    /// From `-e`: the run fails without them.
    pub extensions: Vec<PathBuf>,
    /// Of `extensions`, as is `engine`.
    #[serde(default)]
    trust: Trust,
    #[serde(default)]
    engine: JsEngine,
    /// From `PI_PLUGINS`: they are trusted, and the run goes on without them.
    optional_extensions: Vec<PathBuf>,
    /// From `PI_PLUGINS`, by name.
    #[serde(default)]
    builtins: Vec<String>,
}

impl Workbench {
    pub fn new(context: &Context, arguments: &Arguments) -> Result<Self, Failure> {
        let mut extensions = Vec::new();
        for typed in &arguments.extensions {
            let path = std::path::absolute(typed)?;
            if !extensions.contains(&path) {
                extensions.push(path);
            }
        }
        let list = PluginList::of(context);
        let found = |ListedExtension { name, path }| path.inspect_err(|cause| say(&format!("{name}: {cause}"))).ok();
        let mut optional_extensions: Vec<_> = list.extensions.into_iter().filter_map(found).collect();
        optional_extensions.retain(|path| !extensions.contains(path));
        let (cwd, builtin_tools) = (context.paths.workdir.clone(), !arguments.no_builtin_tools);
        let (trust, engine) = (arguments.trust.trust(context, Execution::Trusted)?, arguments.trust.engine);
        let (flags, builtins) = (arguments.flags.clone(), list.builtins.into_iter().map(String::from).collect());
        Ok(Self { cwd, builtin_tools, flags, extensions, trust, engine, optional_extensions, builtins })
    }

    /// For a run that is resumed: it keeps its trust and its engine, unless others are asked for.
    pub fn confined_as(mut self, context: &Context, asked: &TrustArguments) -> Result<Self, Failure> {
        if asked.execution.is_some() || !asked.allow.is_empty() {
            self.trust = asked.trust(context, self.trust.execution)?;
        }
        if asked.engine != JsEngine::Auto {
            self.engine = asked.engine;
        }
        Ok(self)
    }

    /// Starts the guest, if there are extensions, so that it warms up while the caller goes on.
    /// A thread that the user has named is like a session that Pi keeps, so its extensions can have a session file.
    pub fn start_extensions(&self, context: &Context, is_named: bool) -> Result<Vec<Arc<dyn Plugin>>, Failure> {
        if !self.cwd.is_dir() {
            return Err(Failure::new(format!("the working folder {} is not a folder", self.cwd.display())));
        }
        let mut plugins: Vec<Arc<dyn Plugin>> = Vec::new();
        let mut named =
            context.extension_options(self.extensions.clone(), &self.cwd, self.trust.clone(), self.engine)?;
        let mut optional = context.optional_extension_options(self.optional_extensions.clone(), &self.cwd)?;
        if !optional.paths.is_empty() {
            optional.services.reserved = PluginList::of(context).reserved_names(&channels::tools());
        }
        if (&named.trust, named.engine) == (&optional.trust, optional.engine) {
            named.paths.append(&mut optional.paths);
            named.optional.append(&mut optional.optional);
            named.services.reserved.append(&mut optional.services.reserved);
        }
        for options in [named, optional].into_iter().filter(|options| !options.paths.is_empty()) {
            let sessions_dir = is_named.then(|| context.paths.agent.join("sessions"));
            plugins.push(Arc::new(Extensions::start(ExtensionOptions { sessions_dir, ..options })?));
        }
        Ok(plugins)
    }

    /// The core tools and the built-ins, which come before the extensions.
    pub fn start_own_plugins(
        &self,
        context: &Context,
        settings: &PiSettings,
        engine: &Engine,
    ) -> Result<Vec<Arc<dyn Plugin>>, Failure> {
        let mut plugins: Vec<Arc<dyn Plugin>> = Vec::new();
        if self.builtin_tools {
            plugins.push(Arc::new(context.core_tools(settings)?));
        }
        for name in &self.builtins {
            let paths = Paths { workdir: self.cwd.clone(), ..context.paths.clone() };
            let (plugin, secrets) = (name.clone(), context.secrets.clone());
            let hear = move |news| {
                if let News::Failed(text) | News::Problem(text) = news {
                    say(&format!("{plugin}: {}", secrets.redact(&text)));
                }
            };
            let setup = Setup::of_owner(context.env.clone(), paths, engine.clone());
            plugins.push(launch_builtin(name, setup, Arc::new(hear)));
        }
        Ok(plugins)
    }
}
