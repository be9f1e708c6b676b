//! What a session shares with its plugins.

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use pier_config::Secrets;
use pier_model::{Message, Model, ThinkingLevel};

use super::{Loadout, OfferedTool};
use crate::history::History;
use crate::run::Journal;
use crate::tokens::Size;
use crate::{
    ContextFile, ContextUsage, Entry, EntryDraft, Event, Host, Instance, Listener, Problem, Prompt, PromptModel,
    SourcedMessage, Stopper, ThreadInfo, ToolSpec,
};

pub(crate) struct ThreadState {
    pub info: ThreadInfo,
    pub listener: Listener,
    context_files: Vec<ContextFile>,
    secrets: Secrets,
    history: Arc<Mutex<History>>,
    current: Mutex<Current>,
}

/// Instances hold this state, so it holds them and their runs weakly.
#[derive(Default)]
struct Current {
    instances: Vec<Weak<dyn Instance>>,
    model: Option<Arc<Model>>,
    thinking: ThinkingLevel,
    journal: Weak<Journal>,
    stopper: Stopper,
    loadout: Weak<Loadout>,
}

impl ThreadState {
    pub fn new(info: ThreadInfo, context_files: Vec<ContextFile>, listener: Listener, secrets: Secrets) -> Self {
        Self { info, listener, context_files, secrets, history: Arc::default(), current: Mutex::default() }
    }

    pub fn add_instance(&self, instance: &Arc<dyn Instance>) {
        self.current.lock().instances.push(Arc::downgrade(instance));
    }

    pub fn select(&self, model: Arc<Model>, thinking: ThinkingLevel) {
        let mut current = self.current.lock();
        (current.model, current.thinking) = (Some(model), thinking);
    }

    pub fn enter_run(&self, journal: &Arc<Journal>, stopper: &Stopper) {
        let mut current = self.current.lock();
        (current.journal, current.stopper) = (Arc::downgrade(journal), stopper.clone());
    }

    pub fn leave_run(&self) {
        self.current.lock().journal = Weak::new();
    }

    pub fn set_loadout(&self, loadout: &Arc<Loadout>) {
        self.current.lock().loadout = Arc::downgrade(loadout);
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// For the journal, which alone adds to it.
    pub fn shared_history(&self) -> Arc<Mutex<History>> {
        self.history.clone()
    }

    pub fn journal(&self) -> Option<Arc<Journal>> {
        self.current.lock().journal.upgrade()
    }

    pub fn all_tools(&self) -> Vec<OfferedTool> {
        let instances = self.current.lock().instances.clone();
        OfferedTool::collect(instances.iter().filter_map(Weak::upgrade))
    }

    /// The prompt before any hook has seen it.
    pub fn base_prompt(&self, tools: &[OfferedTool]) -> Prompt {
        let model = self.model().map(|model| PromptModel {
            id: model.id.clone(),
            name: model.name.clone(),
            provider: model.provider.clone(),
        });
        let cwd = self.info.cwd.display().to_string();
        let mut prompt = Prompt { model, cwd, context_files: self.context_files.clone(), ..Prompt::default() };
        prompt.select(tools.iter().map(|tool| tool.spec.as_ref()));
        prompt
    }

    pub fn announce_queue(&self) {
        let text = |message: &Arc<Message>| match message.as_ref() {
            Message::User(message) => Some(message.content.text()),
            _ => None,
        };
        let steering = self.pending_input().iter().filter_map(text).collect();
        (self.listener)(&Event::QueueUpdate { steering, follow_up: Vec::new() });
    }

    /// The current run's, or what a run would start with.
    fn loadout(&self) -> Arc<Loadout> {
        let of_run = self.current.lock().loadout.upgrade();
        of_run.unwrap_or_else(|| {
            let tools = self.all_tools();
            Arc::new(Loadout::new(self.base_prompt(&tools), tools, &self.secrets))
        })
    }
}

impl Host for ThreadState {
    fn thread(&self) -> &ThreadInfo {
        &self.info
    }

    fn model(&self) -> Option<Arc<Model>> {
        self.current.lock().model.clone()
    }

    fn thinking_level(&self) -> ThinkingLevel {
        self.current.lock().thinking
    }

    fn system_prompt(&self) -> String {
        self.loadout().system.clone()
    }

    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let loadout = self.current.lock().loadout.upgrade().unwrap_or_default();
        self.all_tools().into_iter().filter(|tool| !loadout.withholds(tool)).map(|tool| tool.spec).collect()
    }

    fn branch(&self) -> Vec<Arc<Entry>> {
        self.history().entries().to_vec()
    }

    fn context(&self, drafts: &[EntryDraft]) -> Result<Vec<SourcedMessage>, String> {
        let history = self.history().with_drafts(drafts)?;
        Ok(history.context().iter().map(|item| (item.entry.clone(), item.message.clone())).collect())
    }

    fn context_usage(&self) -> Option<ContextUsage> {
        let (context_window, loadout) = (self.model()?.context_window, self.loadout());
        let tokens = Size::of(&loadout.system, &loadout.declarations, &self.history().messages()).likely();
        Some(ContextUsage { tokens, context_window, percent: 100.0 * tokens as f64 / context_window.max(1) as f64 })
    }

    fn is_idle(&self) -> bool {
        self.journal().is_none()
    }

    fn pending_input(&self) -> Vec<Arc<Message>> {
        self.journal().map(|journal| journal.steering()).unwrap_or_default()
    }

    fn abort(&self) {
        if !self.is_idle() {
            self.current.lock().stopper.cancel();
        }
    }

    fn report(&self, mut problem: Problem) {
        self.secrets.redact_in_place(&mut problem.error);
        (self.listener)(&Event::ExtensionError(problem));
    }
}
