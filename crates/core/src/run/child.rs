//! A run within a tool call of another.
//!
//! A child has a thread, a lease and plugin instances of its own, and acts on its parent's behalf: it spends from the
//! parent's budget, answers to the parent's guard, and asks the parent's person. It is executed by the call itself,
//! so it takes no room in a worker. After a crash the call runs again and finds it.

use std::sync::{Arc, Weak};

use pier_model::ThinkingLevel;
use pier_store::{NewChild, NewRun, RunRecord};
use tokio_util::sync::CancellationToken;

use super::Run;
use super::journal::decode;
use crate::{
    CallKey, Control, Delivery, Event, Fault, FaultCode, Input, Listener, ModelChoice, RunReport, Selection, Session,
    SessionOptions, Stopper,
};

pub struct ChildTask {
    /// All that the child is told.
    pub prompt: String,
    /// `provider/id`. Without one, the parent's.
    pub model: Option<String>,
    /// Without one, the parent's.
    pub thinking: Option<ThinkingLevel>,
    /// The call that waits for the child. Under the same key, the same child goes on.
    pub call: Option<CallKey>,
    pub cancel: CancellationToken,
    /// Hears the child's events. The parent's listener hears only of its plugins' problems.
    pub listener: Listener,
}

pub struct ChildOutcome {
    /// The name of the child's thread.
    pub thread: String,
    pub report: RunReport,
}

impl Control {
    /// A child's plugins see its parent's name as the thread's, and its parent as the current run.
    pub fn is_child(&self) -> bool {
        self.state.parent.is_some()
    }

    /// Executes a child of the run under way, with the same plugins, to its end. A child has no children.
    pub async fn run_child(&self, task: ChildTask) -> Result<ChildOutcome, Fault> {
        let refused = || Fault::new(FaultCode::InputInvalid, "only a run that is no child can start one");
        let parent = self.state.run().filter(|_| !self.is_child()).ok_or_else(refused)?;
        let thread = match &task.call {
            Some(CallKey { run, step, position }) => format!("child-{run}-{step}-{position}"),
            None => format!("child-{}", uuid::Uuid::now_v7()),
        };
        let child = parent.admit_child(&thread, &task).await?;
        let report = match &child.outcome {
            Some(outcome) => RunReport::from_stored(outcome)?,
            None => Box::pin(parent.execute_child(&child, task)).await?,
        };
        Ok(ChildOutcome { thread, report: RunReport { id: child.id, ..report } })
    }
}

impl Run {
    /// The run that answers for this one: its parent, or else itself.
    pub(crate) fn principal(self: &Arc<Self>) -> Option<Arc<Self>> {
        self.state.parent.as_ref().map_or_else(|| Some(self.clone()), Weak::upgrade)
    }

    pub(crate) fn parent(&self) -> Option<Arc<Self>> {
        self.state.parent.as_ref()?.upgrade()
    }

    /// Stops a child whose parent may not go on. Its own commits bring no news of that.
    pub(super) async fn heed_parent(&self) {
        let Some(parent) = self.parent() else { return };
        Box::pin(parent.consult_guard()).await;
        if parent.stopper().is_cancelled() {
            self.fail(parent.failure.lock().clone().unwrap_or_else(Fault::cancelled));
        }
    }

    /// A parent that waits for its child gets as far as the child does.
    pub(super) fn note_progress(&self) {
        self.journal.note_progress();
        self.parent().inspect(|parent| parent.journal.note_progress());
    }

    async fn admit_child(&self, thread: &str, task: &ChildTask) -> Result<RunRecord, Fault> {
        let (engine, own) = (&self.state.engine, self.state.models.selection());
        let input = Input::of_person(&task.prompt, Vec::new(), Delivery::Start, &engine.secrets)?;
        let selection =
            Selection { model: task.model.clone().or(own.model), thinking: task.thinking.unwrap_or(own.thinking) };
        let run = NewRun {
            workspace: self.state.info.workspace.clone(),
            thread: thread.to_owned(),
            request_id: None,
            // A model wrote it, so it is no command.
            input: serde_json::to_string(&Input { source: None, expands: false, ..input }).map_err(Fault::corrupt)?,
            setup: "{}".into(),
            selection: serde_json::to_string(&selection).map_err(Fault::corrupt)?,
        };
        let orphaned = Fault::new(FaultCode::Cancelled, "its parent run ended");
        let orphan_outcome = RunReport::new("", Some(orphaned)).to_stored()?;
        Ok(engine.store.admit_child(NewChild { run, parent: self.journal.run_id().to_owned(), orphan_outcome }).await?)
    }

    async fn execute_child(self: &Arc<Self>, child: &RunRecord, task: ChildTask) -> Result<RunReport, Fault> {
        let options = self.child_options(decode(&child.selection)?, task.listener);
        let opening = Session::open_within(&self.state.engine, options, Some(Arc::downgrade(self)));
        let session = task.cancel.run_until_cancelled(opening).await.ok_or_else(Fault::cancelled)??;

        let stopper = Stopper::default();
        let pass_on_stop = async {
            task.cancel.cancelled().await;
            // Whoever takes the parent up again goes on with the child.
            let is_put_down = self.failure.lock().as_ref().is_some_and(|fault| fault.code == FaultCode::StorageFailed);
            if is_put_down {
                stopper.suspend();
            } else {
                stopper.cancel();
            }
            std::future::pending().await
        };
        let ended = tokio::select! {
            biased;
            never = pass_on_stop => never,
            ended = session.execute_last(&child.id, &stopper) => ended,
        };
        session.close().await;
        ended
    }

    fn child_options(&self, Selection { model, thinking }: Selection, listener: Listener) -> SessionOptions {
        let (state, parents_listener) = (&self.state, self.state.listener.clone());
        SessionOptions {
            thread: state.info.clone(),
            plugins: state.plugins.lock().clone(),
            model: model.map_or(ModelChoice::Default { provider: None }, ModelChoice::Recorded),
            thinking,
            context_files: state.context_files.clone(),
            listener: Arc::new(move |event| match event {
                Event::ExtensionError(_) => parents_listener(event),
                _ => listener(event),
            }),
            dialogs: state.dialogs.clone(),
        }
    }
}
