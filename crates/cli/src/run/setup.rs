//! What a command-line run is made of. It is stored with the run, so that another process can resume it.

use std::path::PathBuf;
use std::sync::Arc;

use pier_config::{ConfigError, PiSettings, read_text};
use pier_core::{ContextFile, Plugin};
use pier_extensions::Extensions;
use pier_sandbox::{Execution, JsEngine, Trust};
use pier_tools::{CoreTools, Shell};
use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::Context;
use crate::failure::{Failure, say};
use crate::trust::{TrustArguments, extension_options};

/// In bytes.
const LARGEST_INSTRUCTIONS: u64 = 1 << 20;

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
        let mut optional_extensions = Vec::new();
        for entry in context
            .env
            .get("PI_PLUGINS")
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
        {
            let path = context.paths.resolve(entry);
            if !entry.starts_with(['/', '.', '~']) {
                say(&format!(
                    "skipped {entry:?} in PI_PLUGINS: only paths that start with /, ./ or ~/ are implemented"
                ));
            } else if !extensions.contains(&path) && !optional_extensions.contains(&path) {
                optional_extensions.push(path);
            }
        }
        let (cwd, builtin_tools) = (context.paths.workdir.clone(), !arguments.no_builtin_tools);
        let (trust, engine) = (arguments.trust.trust(context, Execution::Trusted)?, arguments.trust.engine);
        Ok(Self { cwd, builtin_tools, flags: arguments.flags.clone(), extensions, trust, engine, optional_extensions })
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
    pub fn start_plugins(&self, context: &Context, settings: &PiSettings) -> Result<Vec<Arc<dyn Plugin>>, Failure> {
        let Context { env, paths, secrets } = context;
        if !self.cwd.is_dir() {
            return Err(Failure::new(format!("the working folder {} is not a folder", self.cwd.display())));
        }
        let mut plugins: Vec<Arc<dyn Plugin>> = Vec::new();
        if self.builtin_tools {
            let path =
                settings.shell_path.as_deref().filter(|typed| !typed.is_empty()).map(|typed| paths.expand_home(typed));
            let mode = env.parse("PIER_SHELL")?.unwrap_or_default();
            let shell = Shell { path, command_prefix: settings.shell_command_prefix.clone(), mode };
            plugins.push(Arc::new(CoreTools::new(paths, env.clone(), secrets.clone(), shell)));
        }
        let options = |paths, trust, engine| extension_options(context, paths, &self.cwd, trust, engine);
        let mut named = options(self.extensions.clone(), self.trust.clone(), self.engine)?;
        let mut optional = options(self.optional_extensions.clone(), Trust::default(), JsEngine::Auto)?;
        optional.optional = optional.paths.clone();
        if (&named.trust, named.engine) == (&optional.trust, optional.engine) {
            named.paths.append(&mut optional.paths);
            named.optional.append(&mut optional.optional);
        }
        for options in [named, optional].into_iter().filter(|options| !options.paths.is_empty()) {
            plugins.push(Arc::new(Extensions::start(options)?));
        }
        Ok(plugins)
    }

    /// `PI_INSTRUCTIONS`, which must exist, or else the working folder's `AGENTS.md`, if it has one.
    pub fn instructions(&self, context: &Context) -> Result<Vec<ContextFile>, ConfigError> {
        let named = context.env.get("PI_INSTRUCTIONS").map(|typed| context.paths.resolve(typed));
        let path = named.clone().unwrap_or_else(|| self.cwd.join("AGENTS.md"));
        if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > LARGEST_INSTRUCTIONS) {
            return Err(ConfigError::file(
                &path,
                format!("is not a file of at most {} MiB", LARGEST_INSTRUCTIONS >> 20),
            ));
        }
        let text = read_text(&path)?;
        if named.is_some() && text.is_none() {
            return Err(ConfigError::file(&path, "no such file (PI_INSTRUCTIONS)"));
        }
        let content = text.map(|text| text.replace("\r\n", "\n")).filter(|text| !text.trim().is_empty());
        Ok(content.map(|content| ContextFile { path: path.display().to_string(), content }).into_iter().collect())
    }
}
