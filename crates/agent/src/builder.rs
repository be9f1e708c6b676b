use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{Engine, Plugin, Policy};
use pier_model::{Registry, ThinkingLevel};
use pier_owner::OwnerSetup;
use pier_store::Store;
use serde_json::Value;

use crate::agent::Setup;
use crate::credentials::Models;
use crate::event::Listeners;
use crate::extension::Additions;
use crate::run::{Limits, SUBMIT};
use crate::{Agent, Credentials, Error, Event, Extension, Sandbox, Tool, executable};

const CORE_NAMES: [&str; 7] = ["read", "write", "edit", "bash", "grep", "glob", "ls"];

/// The options of an [`Agent`]. What is not set here follows the variables and Pi's files, as in `pier run`.
#[must_use = "a builder does nothing until `build` is called"]
#[derive(Default)]
pub struct AgentBuilder {
    model: String,
    thinking: Option<ThinkingLevel>,
    system_prompt: String,
    credentials: Credentials,
    providers: Vec<(String, Value)>,
    tools: Vec<Tool>,
    additions: Additions,
    lacks_core_tools: bool,
    sandbox: Option<Sandbox>,
    listeners: Listeners,
    limits: Limits,
    max_repairs: u32,
    max_retries: Option<u32>,
    allows_truncation: bool,
    durable: Option<PathBuf>,
    executable: Option<PathBuf>,
    env: Option<Env>,
}

impl AgentBuilder {
    pub(crate) fn new(model: String) -> Self {
        Self { model, max_repairs: 1, ..Self::default() }
    }

    /// Adds to Pi's system prompt.
    pub fn system_prompt(self, text: impl Into<String>) -> Self {
        Self { system_prompt: text.into(), ..self }
    }

    /// Sets how much the model reasons. It gets the nearest level that it has. The default is `medium`.
    pub fn thinking(self, level: ThinkingLevel) -> Self {
        Self { thinking: Some(level), ..self }
    }

    /// Sets where the providers' keys come from.
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials, ..self }
    }

    /// Adds a provider or changes one. `config` is what `models.json` would have for it.
    ///
    /// ```
    /// let ollama = serde_json::json!({
    ///     "baseUrl": "http://localhost:11434/v1",
    ///     "api": "openai-completions",
    ///     "models": [{ "id": "qwen3" }],
    /// });
    /// let agent = pier_agent::Agent::builder("ollama/qwen3").provider("ollama", ollama).build()?;
    /// # Ok::<(), pier_agent::Error>(())
    /// ```
    pub fn provider(mut self, name: impl Into<String>, config: Value) -> Self {
        self.providers.push((name.into(), config));
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Adds a Pi extension. Extensions and plugins load in the order in which they were added.
    pub fn extension(mut self, extension: impl Into<Extension>) -> Self {
        self.additions.add_extension(extension.into());
        self
    }

    /// Adds a [plugin](crate::plugin) that is written in Rust.
    pub fn plugin(mut self, plugin: impl Plugin + 'static) -> Self {
        self.additions.add_plugin(Arc::new(plugin));
        self
    }

    /// Leaves out `read`, `write`, `edit` and `bash`, and frees their names.
    pub fn without_core_tools(self) -> Self {
        Self { lacks_core_tools: true, ..self }
    }

    /// Has all runs work in this sandbox. By default each gets a [scratch folder](crate::Folder::scratch) of its own.
    pub fn sandbox(self, sandbox: &Sandbox) -> Self {
        Self { sandbox: Some(sandbox.clone()), ..self }
    }

    /// Calls `listener` with the events of every run, before the run's own listeners. The run waits for it.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.add(listener);
        self
    }

    /// Sets the most that a run may cost, in US dollars. The default is 20.
    ///
    /// A request's cost is reserved before it is sent, and the reply's length is held to what is left.
    pub fn budget(mut self, dollars: f64) -> Self {
        self.limits.dollars = Some(dollars);
        self
    }

    /// Sets the most model requests that a run may make. The default is 200.
    pub fn max_requests(mut self, requests: u32) -> Self {
        self.limits.requests = Some(requests);
        self
    }

    /// Sets how often a model that ends without its [output](crate::Run::output) is asked again. The default is once.
    pub fn max_repairs(self, max_repairs: u32) -> Self {
        Self { max_repairs, ..self }
    }

    /// Sets how often a request is sent again while its provider is unavailable. The default is five times in a minute.
    pub fn max_retries(self, retries: u32) -> Self {
        Self { max_retries: Some(retries), ..self }
    }

    /// Accepts an answer that the output limit cut off, and marks it as [`truncated`](crate::Answer::truncated).
    /// Otherwise that is an error.
    pub fn allow_truncation(self) -> Self {
        Self { allows_truncation: true, ..self }
    }

    /// Keeps threads and runs in a SQLite database in `folder`, which is made if need be. By default nothing is stored.
    ///
    /// After a crash, repeat a run with the same [`request_id`](crate::Run::request_id). It goes on from where it was,
    /// and no tool call that may have had its effect runs twice. Processes may share the folder.
    ///
    /// ```
    /// use pier_agent::{Agent, Thread};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # use pier_testkit::{Answer, ScriptedModel};
    /// # let (model, folder) = (ScriptedModel::sequence(vec![Answer::text("Refunded.")]), tempfile::tempdir()?);
    /// let agent = Agent::builder("anthropic/claude-sonnet-4-6")
    /// #   .provider("anthropic", model.as_anthropic())
    ///     .durable(folder.path())
    ///     .build()?;
    /// let thread = Thread::with_id("ticket-7");
    /// let refund = || agent.run("Refund the order.").thread(&thread).request_id("refund-7");
    ///
    /// let first = refund().await?;
    /// let again = refund().await?; // Asks no model.
    /// assert_eq!(again.text, first.text);
    /// # Ok(()) }
    /// ```
    pub fn durable(self, folder: impl Into<PathBuf>) -> Self {
        Self { durable: Some(folder.into()), ..self }
    }

    /// Names the `pier` binary that runs extensions. [`run_guest_if_asked`](crate::run_guest_if_asked) has the
    /// other ways to find one.
    pub fn executable(self, program: impl Into<PathBuf>) -> Self {
        Self { executable: Some(program.into()), ..self }
    }

    /// Gives the agent and its trusted extensions these variables, in place of all of the process's own.
    pub fn env<K: Into<String>, V: Into<String>>(self, variables: impl IntoIterator<Item = (K, V)>) -> Self {
        Self { env: Some(variables.into_iter().collect()), ..self }
    }

    /// Checks the options and reads Pi's files. It starts no process, and needs no runtime.
    ///
    /// # Errors
    ///
    /// If an option, a settings file or the credentials are invalid, if there are extensions and no program to run
    /// them, or if the durable folder cannot be used.
    pub fn build(mut self) -> Result<Agent, Error> {
        if self.model.trim().is_empty() {
            return Err(Error::invalid("the model's name is blank"));
        }
        let reserved = self.reserved_names()?;
        let durable = self.durable.take().map(std::path::absolute).transpose().map_err(Error::invalid)?;
        let owner = self.owner(durable.as_ref())?;
        let settings = PiSettings::load(&owner.paths)?;
        let mut policy = Policy::new(&owner.env, &settings)?;
        self.limits.apply(&mut policy)?;
        policy.retry.max_retries = self.max_retries.unwrap_or(policy.retry.max_retries);

        let models = Models::load(&owner, self.credentials, self.providers)?;
        let store = if durable.is_some() { Store::open(&owner.paths.data)? } else { store_in_memory()? };
        let (secrets, registry) = (owner.secrets.clone(), models.registry());
        Ok(Agent(Arc::new(Setup {
            model: by_display_name(&registry, &self.model).unwrap_or(self.model),
            engine: Engine { store, models: registry, secrets, policy, settings: settings.all.clone() },
            models,
            thinking: owner.choose_thinking(self.thinking, None, &settings)?,
            system_prompt: self.system_prompt,
            core_tools: (!self.lacks_core_tools).then(|| owner.core_tools(&settings)).transpose()?,
            tools: self.tools,
            reserved,
            plugins: self.additions.into_plugins(&owner)?,
            sandbox: self.sandbox,
            listeners: self.listeners,
            max_repairs: self.max_repairs,
            allows_truncation: self.allows_truncation,
            durable,
        })))
    }

    fn reserved_names(&self) -> Result<Vec<String>, Error> {
        let core = CORE_NAMES.into_iter().filter(|_| !self.lacks_core_tools);
        Tool::reserve_names(&self.tools, core.chain([SUBMIT, "fileChange"]).map(String::from).collect())
    }

    fn owner(&mut self, durable: Option<&PathBuf>) -> Result<OwnerSetup, Error> {
        let env = self.env.take().map_or_else(|| Env::load(None), Ok)?;
        let mut paths = Paths::from_env(&env)?;
        paths.data = durable.map_or(paths.data, |folder| folder.join("state"));
        if let Credentials::AgentDir(folder) = &self.credentials {
            paths.agent = std::path::absolute(folder).map_err(Error::credentials)?;
            paths.auth_file = paths.agent.join("auth.json");
        }
        let program = match self.executable.take().or_else(|| executable::find(&env)) {
            Some(program) => std::path::absolute(program).map_err(Error::invalid)?,
            None if self.additions.need_a_guest() => {
                return Err(Error::invalid(
                    "no program can run the extensions: call pier_agent::run_guest_if_asked() first in main, set \
                     PIER_BIN, or put pier on the PATH",
                ));
            }
            None => PathBuf::new(),
        };
        let (secrets, guest_command) = (Secrets::from_env(&env), (program, vec![pier_guest::ARGUMENT.into()]));
        Ok(OwnerSetup { env: Arc::new(env), paths, secrets, guest_command })
    }
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("AgentBuilder").field("model", &self.model).finish_non_exhaustive()
    }
}

/// All of a process's agents share one, which holds a run only while it lasts.
fn store_in_memory() -> Result<Store, Error> {
    static STORE: Mutex<Option<Store>> = Mutex::new(None);
    let mut shared = STORE.lock();
    let store = shared.clone().map_or_else(Store::in_memory, Ok)?;
    Ok(shared.insert(store).clone())
}

/// The full name of the model that is shown as `name`. One whose provider has a key comes first.
fn by_display_name(registry: &Registry, name: &str) -> Option<String> {
    if name.contains('/') || registry.find(name).is_ok() {
        return None;
    }
    let shown = registry.models().into_iter().filter(|model| model.name.eq_ignore_ascii_case(name));
    let best = shown.min_by_key(|model| !registry.status(&model.provider).is_some_and(|status| status.configured));
    best.map(|model| model.full_name())
}
