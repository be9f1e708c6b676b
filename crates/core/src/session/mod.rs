//! A thread that is open in this process, with its plugins and its model.

mod assignment;
mod interval;
mod loadout;
mod state;
mod tools;
mod waiting;

use std::sync::{Arc, Weak};
use std::time::Duration;

use pier_model::ThinkingLevel;
use pier_store::{Claim, Durability, NewRun};

pub use assignment::Assignment;
pub(crate) use loadout::Loadout;
pub(crate) use state::ThreadState;
pub(crate) use tools::OfferedTool;

use crate::run::Run;
use crate::{
    ContextFile, Control, Delivery, Dialogs, Engine, Fault, FaultCode, Input, Listener, ModelChoice, Plugin, RunReport,
    Selection, SessionReason, Stopper, ThreadInfo,
};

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
    /// Without a person to ask, plugins' questions are dismissed.
    pub dialogs: Option<Arc<dyn Dialogs>>,
}

pub struct Session {
    state: Arc<ThreadState>,
}

impl Session {
    /// Attaches the plugins, then finds the model. Nothing is stored yet.
    pub async fn open(engine: &Engine, options: SessionOptions) -> Result<Self, Fault> {
        Self::open_within(engine, options, None).await
    }

    pub(crate) async fn open_within(
        engine: &Engine,
        options: SessionOptions,
        parent: Option<Weak<Run>>,
    ) -> Result<Self, Fault> {
        ThreadInfo::check_name(&options.thread.name)?;
        let session = Self { state: ThreadState::new(engine, &options, parent) };
        match session.attach(options).await {
            Ok(()) => Ok(session),
            Err(fault) => {
                session.close().await;
                Err(fault)
            }
        }
    }

    async fn attach(&self, options: SessionOptions) -> Result<(), Fault> {
        let state = &self.state;
        state.plugins.lock().clone_from(&options.plugins);
        for plugin in options.plugins {
            let instance = plugin.attach(state.clone()).await?;
            state.instances.lock().push(instance);
        }
        let defined: Vec<_> = state.instances().iter().flat_map(|instance| instance.flags()).collect();
        if let Some(unknown) = state.info.flags.keys().find(|name| !defined.contains(name)) {
            return Err(Fault::new(
                FaultCode::InputInvalid,
                format!("neither Pier nor an extension has the option --{unknown}"),
            ));
        }
        state.models.open(&state.engine.models, &state.instances(), options.model, options.thinking)
    }

    /// What the plugins may do, for a front end that needs it too.
    pub fn control(&self) -> Control {
        Control::new(self.state.clone())
    }

    /// Starts a new thread from entries that are kept elsewhere. The store gets only those that follow them,
    /// and no message waits there for a later run.
    pub fn recall(&self, entries: impl IntoIterator<Item = Arc<crate::Entry>>) {
        self.state.waiting.forbid();
        let mut history = self.state.history();
        entries.into_iter().for_each(|entry| history.push(entry));
    }

    pub fn selection(&self) -> Selection {
        self.state.models.selection()
    }

    /// Queues a run and returns its id once the prompt is on disk. A request id admits its prompt once.
    /// `setup` is stored with the run for whoever opens a session to resume it.
    pub async fn submit(&self, prompt: &str, request_id: Option<String>, setup: String) -> Result<String, Fault> {
        let input = serde_json::to_string(&self.admissible(prompt, Delivery::Start)?).map_err(Fault::corrupt)?;
        let may_intercept = || self.state.instances().iter().any(|instance| instance.may_intercept_input());
        // A key may come from a guest, which may be blocked until the run begins.
        if !self.state.interval.expects_run() && !may_intercept() {
            self.state.models.client().await?;
        }
        let selection = serde_json::to_string(&self.selection()).map_err(Fault::corrupt)?;
        let ThreadInfo { workspace, name: thread, .. } = self.state.info.clone();
        Ok(self.state.engine.store.admit(NewRun { workspace, thread, request_id, input, setup, selection }).await?)
    }

    /// Says that `count` runs will now be executed, one right after another. What plugins do between two of them
    /// then belongs to the second.
    pub fn expect_runs(&self, count: usize) {
        self.state.interval.expect_runs(count);
    }

    /// Waits for the run's turn, then executes it from wherever it had got to. A finished run is only reported.
    /// Earlier runs that a dead process left are closed as superseded: their inputs and results stay in the thread.
    ///
    /// After an error the run is unfinished, and a new session can execute it.
    pub async fn execute(&self, run_id: &str, stopper: &Stopper) -> Result<RunReport, Fault> {
        self.take_turn(run_id, stopper, false).await
    }

    /// As `execute`, for the session's last run. The plugins shut down within it, so they can still store
    /// entries and ask a model.
    pub async fn execute_last(&self, run_id: &str, stopper: &Stopper) -> Result<RunReport, Fault> {
        self.take_turn(run_id, stopper, true).await
    }

    /// Gives the run under way one more message, which the model reads once the current tool calls are done.
    /// True once that is on disk. False if no run is under way, so that the text should start one.
    pub async fn steer(&self, text: &str) -> Result<bool, Fault> {
        let input = self.admissible(text, Delivery::Steer)?;
        match self.state.run() {
            Some(run) if run.send(input) => run.journal.commit(Durability::Synced).await.map(|()| true),
            _ => Ok(false),
        }
    }

    /// Lets every plugin shut down, unless it has.
    pub async fn close(self) {
        self.expect_runs(0);
        self.state.stop(SessionReason::Quit).await;
    }

    async fn take_turn(&self, run_id: &str, stopper: &Stopper, then_quit: bool) -> Result<RunReport, Fault> {
        let state = &self.state;
        loop {
            let known_entries = state.history().next_seq();
            match state.engine.store.claim(&state.info.workspace, run_id, known_entries).await? {
                Claim::Finished { outcome } => return RunReport::from_stored(&outcome),
                Claim::Claimed(claimed) if claimed.lease.run_id() == run_id => {
                    return Run::restore(state, *claimed, stopper.clone())?.execute(then_quit).await;
                }
                Claim::Claimed(earlier) => {
                    let fault = Fault::new(FaultCode::Superseded, "the run was interrupted, and a later one took over");
                    Run::restore(state, *earlier, Stopper::default())?.abandon(fault).await?;
                }
                Claim::Busy => {
                    if let Ok(fault) = tokio::time::timeout(QUEUE_POLL, stopper.stopped()).await {
                        return self.withdraw(run_id, fault).await;
                    }
                }
            }
        }
    }

    async fn withdraw(&self, run_id: &str, fault: Fault) -> Result<RunReport, Fault> {
        if fault.code == FaultCode::Suspended {
            return Err(fault);
        }
        let report = RunReport::new(run_id, Some(fault));
        self.state.engine.store.withdraw(&self.state.info.workspace, run_id, report.to_stored()?).await?;
        Ok(report)
    }

    fn admissible(&self, text: &str, delivery: Delivery) -> Result<Input, Fault> {
        Input::of_person(text, Vec::new(), delivery, &self.state.engine.secrets)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let instances = std::mem::take(&mut *self.state.instances.lock());
        let plugins = std::mem::take(&mut *self.state.plugins.lock());
        drop((instances, plugins));
    }
}
