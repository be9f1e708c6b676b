//! What a command-line run is made of. It is stored with the run, so that another process can resume it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pier_config::{ConfigError, PiSettings, read_text};
use pier_core::{ContextFile, ModelChoice, Plugin};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_model::ThinkingLevel;
use pier_store::RunRecord;
use pier_tools::{CoreTools, Shell};
use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::Context;
use crate::failure::{Failure, say};

/// In bytes.
const LARGEST_INSTRUCTIONS: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    #[serde(flatten)]
    pub workbench: Workbench,
    /// `provider/id`.
    pub model: String,
    pub thinking: ThinkingLevel,
}

/// The folder and the plugins.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workbench {
    pub cwd: PathBuf,
    builtin_tools: bool,
    /// From `-e`: the run fails without them.
    pub extensions: Vec<PathBuf>,
    /// From `PI_PLUGINS`: the run goes on without them.
    optional_extensions: Vec<PathBuf>,
}

impl Setup {
    pub fn of_run(run: &RunRecord) -> Result<Self, Failure> {
        serde_json::from_str(&run.setup).map_err(|error| Failure::new(format!("run {} is unreadable: {error}", run.id)))
    }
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
        Ok(Self { cwd, builtin_tools, extensions, optional_extensions })
    }

    /// Starts the guest, if there are extensions, so that it warms up while the caller goes on.
    pub fn start_plugins(&self, context: &Context, settings: &PiSettings) -> Result<Vec<Arc<dyn Plugin>>, Failure> {
        let Context { env, paths, secrets } = context;
        if !self.cwd.is_dir() {
            return Err(Failure::new(format!("the working folder {} is not a folder", self.cwd.display())));
        }
        let mut plugins: Vec<Arc<dyn Plugin>> = Vec::new();
        if self.builtin_tools {
            let path = settings.shell_path.as_deref().map(|typed| paths.expand_home(typed));
            let shell = Shell { path, command_prefix: settings.shell_command_prefix.clone() };
            plugins.push(Arc::new(CoreTools::new(paths, env.clone(), secrets.clone(), shell)));
        }
        let all = [self.extensions.as_slice(), &self.optional_extensions].concat();
        if !all.is_empty() {
            plugins.push(Arc::new(Extensions::start(ExtensionOptions {
                paths: all,
                optional: self.optional_extensions.clone(),
                guest_command: (std::env::current_exe()?, vec![pier_guest::ARGUMENT.into()]),
                cwd: self.cwd.clone(),
                cache_dir: paths.data.join("cache"),
                env: env.clone(),
                secrets: secrets.clone(),
                tool_timeout: Duration::from_secs(
                    env.parse::<std::num::NonZeroU32>("PIER_TOOL_TIMEOUT")?.map_or(600, |seconds| seconds.get().into()),
                ),
            })?));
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
        let content = text.map(|text| text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
        Ok(content.map(|content| ContextFile { path: path.display().to_string(), content }).into_iter().collect())
    }
}

/// The flag, else the environment, else the thread's last run, else Pi's settings.
pub fn choose_model(
    context: &Context,
    arguments: &Arguments,
    last: Option<&Setup>,
    settings: &PiSettings,
) -> ModelChoice {
    let of_pair = |provider: Option<&str>, model: Option<&str>| match (provider, model) {
        (Some(provider), Some(model)) => Some(ModelChoice::Named(format!("{provider}/{model}"))),
        (None, Some(model)) => Some(ModelChoice::Named(model.into())),
        (provider, None) => provider.map(|provider| ModelChoice::Default { provider: Some(provider.into()) }),
    };
    of_pair(None, arguments.model.as_deref())
        .or_else(|| of_pair(context.env.get("PI_PROVIDER"), context.env.get("PI_MODEL")))
        .or_else(|| of_pair(None, last.map(|setup| setup.model.as_str())))
        .or_else(|| of_pair(settings.default_provider.as_deref(), settings.default_model.as_deref()))
        .unwrap_or(ModelChoice::Default { provider: None })
}

/// In the same order as the model.
pub fn choose_thinking(
    context: &Context,
    arguments: &Arguments,
    last: Option<&Setup>,
    settings: &PiSettings,
) -> Result<ThinkingLevel, ConfigError> {
    let saved = settings.default_thinking_level.as_deref().map(str::parse).transpose();
    let saved = saved.map_err(|error| {
        ConfigError::file(&PiSettings::path(&context.paths), format!("defaultThinkingLevel: {error}"))
    })?;
    let chosen = arguments.thinking.or(context.env.parse("PI_THINKING")?).or(last.map(|setup| setup.thinking));
    Ok(chosen.or(saved).unwrap_or(ThinkingLevel::Medium))
}
