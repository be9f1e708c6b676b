//! A thread that is open in this process, with its plugins and its model.

mod loadout;
mod state;

use std::sync::Arc;
use std::time::Duration;

use pier_model::{Client, Message, Model, ThinkingLevel};
use pier_store::{Claim, NewRun};
use tokio::sync::OnceCell;

pub(crate) use loadout::{Loadout, OfferedTool};
pub(crate) use state::ThreadState;

use crate::run::Run;
use crate::{ContextFile, Engine, Fault, FaultCode, Instance, Listener, Plugin, RunReport, Stopper, ThreadInfo};

/// In bytes.
pub const LARGEST_INPUT: usize = 32 << 20;
const LONGEST_THREAD_NAME: usize = 200;
/// How often a queued run asks whether its turn has come. The run ahead may be in another process.
const QUEUE_POLL: Duration = Duration::from_millis(25);

pub struct SessionOptions {
    pub thread: ThreadInfo,
    pub plugins: Vec<Arc<dyn Plugin>>,
    pub model: ModelChoice,
    /// Becomes the nearest level that the model has.
    pub thinking: ThinkingLevel,
    pub context_files: Vec<ContextFile>,
    pub listener: Listener,
}

pub enum ModelChoice {
    /// `provider/id`, or an id alone.
    Named(String),
    /// The default of this provider, or else of the first that has a key.
    Default { provider: Option<String> },
}

pub struct Session {
    pub(crate) engine: Engine,
    pub(crate) state: Arc<ThreadState>,
    pub(crate) instances: Vec<Arc<dyn Instance>>,
    pub(crate) client: Client,
    pub(crate) thinking: ThinkingLevel,
    started: OnceCell<()>,
}

impl Session {
    /// Attaches the plugins, then finds the model and its key. Nothing is stored yet.
    pub async fn open(engine: &Engine, options: SessionOptions) -> Result<Self, Fault> {
        let SessionOptions { thread, plugins, model, thinking, context_files, listener } = options;
        if thread.name.trim().is_empty()
            || thread.name.len() > LONGEST_THREAD_NAME
            || thread.name.contains(char::is_control)
        {
            let rule = format!("a thread's name must be 1 to {LONGEST_THREAD_NAME} bytes of text on one line");
            return Err(Fault::new(FaultCode::InputInvalid, rule));
        }
        let state = Arc::new(ThreadState::new(thread, context_files, listener, engine.secrets.clone()));
        let mut instances = Vec::new();
        let connected = async {
            for plugin in plugins {
                let instance = plugin.attach(state.clone()).await?;
                state.add_instance(&instance);
                instances.push(instance);
            }
            connect(engine, &instances, model).await
        };
        match connected.await {
            Ok(client) => {
                let thinking = client.model().clamp_thinking(thinking);
                state.select(client.model().clone(), thinking);
                Ok(Self { engine: engine.clone(), state, instances, client, thinking, started: OnceCell::new() })
            }
            Err(fault) => {
                close(&instances).await;
                Err(fault)
            }
        }
    }

    pub fn model(&self) -> &Model {
        self.client.model()
    }

    /// Queues a run and returns its id once the prompt is on disk. A request id admits its prompt once.
    /// `setup` is stored with the run for whoever opens a session to resume it.
    pub async fn submit(&self, prompt: &str, request_id: Option<String>, setup: String) -> Result<String, Fault> {
        let input = serde_json::to_string(&self.admissible(prompt)?).map_err(Fault::corrupt)?;
        let ThreadInfo { workspace, name: thread, .. } = self.state.info.clone();
        Ok(self.engine.store.admit(NewRun { workspace, thread, request_id, input, setup }).await?)
    }

    /// Waits for the run's turn, then executes it from wherever it had got to. A finished run is only reported.
    /// Earlier runs that a dead process left are closed as superseded: their inputs and results stay in the thread.
    ///
    /// After an error the run is unfinished, and a new session can execute it.
    pub async fn execute(&self, run_id: &str, stopper: &Stopper) -> Result<RunReport, Fault> {
        loop {
            let known_entries = self.state.history().next_seq();
            match self.engine.store.claim(&self.state.info.workspace, run_id, known_entries).await? {
                Claim::Finished { outcome } => return RunReport::from_stored(&outcome),
                Claim::Claimed(claimed) if claimed.lease.run_id() == run_id => {
                    return Run::restore(self, *claimed, stopper.clone())?.execute().await;
                }
                Claim::Claimed(earlier) => {
                    let fault = Fault::new(FaultCode::Superseded, "the run was interrupted, and a later one took over");
                    Run::restore(self, *earlier, Stopper::default())?.conclude(Err(fault)).await?;
                }
                Claim::Busy => {
                    if let Ok(fault) = tokio::time::timeout(QUEUE_POLL, stopper.stopped()).await {
                        return self.withdraw(run_id, fault).await;
                    }
                }
            }
        }
    }

    /// Gives the run under way one more message, which the model reads once the current tool calls are done.
    /// True once that is on disk. False if no run is under way, so that the text should start one.
    pub async fn steer(&self, text: &str) -> Result<bool, Fault> {
        let message = self.admissible(text)?;
        let Some(journal) = self.state.journal() else { return Ok(false) };
        let accepted = journal.add_input(message).await?;
        self.state.announce_queue();
        Ok(accepted)
    }

    /// Lets every plugin shut down.
    pub async fn close(self) {
        close(&self.instances).await;
    }

    /// Tells the plugins, once, that the thread is ready.
    pub(crate) async fn start(&self) {
        let start = async || {
            for instance in &self.instances {
                instance.start().await;
            }
        };
        self.started.get_or_init(start).await;
    }

    async fn withdraw(&self, run_id: &str, fault: Fault) -> Result<RunReport, Fault> {
        if fault.code == FaultCode::Suspended {
            return Err(fault);
        }
        let report = RunReport::new(run_id, Some(fault));
        self.engine.store.withdraw(&self.state.info.workspace, run_id, report.to_stored()?).await?;
        Ok(report)
    }

    fn admissible(&self, text: &str) -> Result<Message, Fault> {
        if text.trim().is_empty() {
            return Err(Fault::new(FaultCode::InputInvalid, "the prompt is blank"));
        }
        if text.len() > LARGEST_INPUT {
            let problem = format!("the prompt is larger than {} MiB", LARGEST_INPUT >> 20);
            return Err(Fault::new(FaultCode::InputInvalid, problem));
        }
        Ok(Message::user(self.engine.secrets.redact(text)))
    }
}

async fn connect(engine: &Engine, instances: &[Arc<dyn Instance>], choice: ModelChoice) -> Result<Client, Fault> {
    let providers = instances.iter().flat_map(|instance| instance.providers()).collect();
    let models = engine.models.with_providers(providers).map_err(|error| Fault::new(FaultCode::PluginFailed, error))?;
    let model = match choice {
        ModelChoice::Named(name) => models.find(&name)?,
        ModelChoice::Default { provider } => models.default_model(provider.as_deref())?,
    };
    Ok(models.client(model).await?)
}

async fn close(instances: &[Arc<dyn Instance>]) {
    for instance in instances {
        instance.close().await;
    }
}
