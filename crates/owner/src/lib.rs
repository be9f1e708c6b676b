//! What the machine's owner has set up in variables and Pi's files. `pier run`, the `default` workspace
//! and the libraries share it.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pier_config::{ConfigError, Env, Paths, PiSettings, Secrets, read_text};
use pier_core::{ContextFile, Engine, ModelChoice, Selection};
use pier_extensions::{ExtensionOptions, ServiceOptions};
use pier_model::{Registry, ThinkingLevel};
use pier_sandbox::{JsEngine, Trust};
use pier_store::Store;
use pier_tools::{CoreTools, Shell};

/// In bytes.
const LARGEST_INSTRUCTIONS: u64 = 1 << 20;

#[derive(Clone)]
pub struct OwnerSetup {
    pub env: Arc<Env>,
    pub paths: Paths,
    pub secrets: Secrets,
    /// The program and the arguments that start a guest.
    pub guest_command: (PathBuf, Vec<OsString>),
}

impl OwnerSetup {
    pub fn models(&self) -> Result<Registry, ConfigError> {
        Registry::load(&self.paths, self.env.clone(), self.secrets.clone())
    }

    pub fn engine(&self, store: Store, settings: &PiSettings) -> Result<Engine, ConfigError> {
        Engine::load(store, &self.paths, &self.env, &self.secrets, settings)
    }

    pub fn core_tools(&self, settings: &PiSettings) -> Result<CoreTools, ConfigError> {
        let Self { env, paths, secrets, .. } = self;
        let path =
            settings.shell_path.as_deref().filter(|typed| !typed.is_empty()).map(|typed| paths.expand_home(typed));
        let mode = env.parse("PIER_SHELL")?.unwrap_or_default();
        let shell = Shell { path, command_prefix: settings.shell_command_prefix.clone(), mode };
        Ok(CoreTools::new(paths, env.clone(), secrets.clone(), shell))
    }

    /// For extensions that must all load.
    pub fn extension_options(
        &self,
        extensions: Vec<PathBuf>,
        cwd: &Path,
        trust: Trust,
        engine: JsEngine,
    ) -> Result<ExtensionOptions, ConfigError> {
        let Self { env, paths, secrets, guest_command } = self;
        let tool_timeout = env.parse::<NonZeroU32>("PIER_TOOL_TIMEOUT")?.map_or(600, NonZeroU32::get);
        Ok(ExtensionOptions {
            paths: extensions,
            optional: Vec::new(),
            services: ServiceOptions { data_dir: Some(paths.data.clone()), ..ServiceOptions::default() },
            trust,
            engine,
            guest_command: guest_command.clone(),
            cwd: cwd.to_owned(),
            cache_dir: paths.data.join("cache"),
            home: paths.home.clone(),
            sessions_dir: None,
            private: paths.private(),
            shell: env.parse("PIER_SHELL")?.unwrap_or_default(),
            env: env.clone(),
            secrets: secrets.clone(),
            tool_timeout: Duration::from_secs(tool_timeout.into()),
        })
    }

    /// For extensions from `PI_PLUGINS`: they are trusted, and a run goes on without them.
    pub fn optional_extension_options(
        &self,
        extensions: Vec<PathBuf>,
        cwd: &Path,
    ) -> Result<ExtensionOptions, ConfigError> {
        let options = self.extension_options(extensions.clone(), cwd, Trust::default(), JsEngine::Auto)?;
        Ok(ExtensionOptions { optional: extensions, ..options })
    }

    /// `PI_INSTRUCTIONS`, which must exist, or else the working folder's `AGENTS.md`, if it has one.
    pub fn instructions(&self, cwd: &Path) -> Result<Vec<ContextFile>, ConfigError> {
        let named = self.env.get("PI_INSTRUCTIONS").map(|typed| self.paths.resolve(typed));
        let path = named.clone().unwrap_or_else(|| cwd.join("AGENTS.md"));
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

    /// The one `asked` for, else the environment's, else that of the thread's last run, else Pi's settings'.
    pub fn choose_model(&self, asked: Option<&str>, last: Option<&Selection>, settings: &PiSettings) -> ModelChoice {
        let of_pair = |provider: Option<&str>, model: Option<&str>| match (provider, model) {
            (Some(provider), Some(model)) => Some(ModelChoice::Named(format!("{provider}/{model}"))),
            (None, Some(model)) => Some(ModelChoice::Named(model.into())),
            (provider, None) => provider.map(|provider| ModelChoice::Default { provider: Some(provider.into()) }),
        };
        of_pair(None, asked)
            .or_else(|| of_pair(self.env.get("PI_PROVIDER"), self.env.get("PI_MODEL")))
            .or_else(|| last?.model.clone().map(ModelChoice::Recorded))
            .or_else(|| of_pair(settings.default_provider.as_deref(), settings.default_model.as_deref()))
            .unwrap_or(ModelChoice::Default { provider: None })
    }

    /// In the same order as the model.
    pub fn choose_thinking(
        &self,
        asked: Option<ThinkingLevel>,
        last: Option<&Selection>,
        settings: &PiSettings,
    ) -> Result<ThinkingLevel, ConfigError> {
        let saved = settings.default_thinking_level.as_deref().map(str::parse).transpose();
        let saved = saved.map_err(|error| {
            ConfigError::file(&PiSettings::path(&self.paths), format!("defaultThinkingLevel: {error}"))
        })?;
        let chosen = asked.or(self.env.parse("PI_THINKING")?).or(last.map(|last| last.thinking));
        Ok(chosen.or(saved).unwrap_or(ThinkingLevel::Medium))
    }
}
