//! What a session shares with its runs and its plugins.

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};
use pier_model::{Content, Message, Model, Part, ThinkingLevel};

use super::Loadout;
use super::interval::Interval;
use super::tools::{ActiveTools, Validators};
use super::waiting::Waiting;
use crate::history::{Branch, History};
use crate::models::ThreadModels;
use crate::run::Run;
use crate::tokens::Size;
use crate::{
    Command, ContextFile, ContextUsage, Control, Delivery, Dialogs, Engine, EntryBody, EntryDraft, Event, Host,
    Instance, Listener, LoadoutChanges, Plugin, Problem, Prompt, PromptModel, SessionOptions, SessionReason,
    SourcedMessage, ThreadInfo, ToolSpec,
};

pub(crate) struct ThreadState {
    pub engine: Engine,
    pub info: ThreadInfo,
    pub listener: Listener,
    pub dialogs: Option<Arc<dyn Dialogs>>,
    pub models: ThreadModels,
    pub interval: Interval,
    pub waiting: Waiting,
    pub(super) active_tools: Mutex<ActiveTools>,
    pub(super) validators: Mutex<Validators>,
    /// They hold this state too, so the session lets go of them when it is dropped.
    pub(super) instances: Mutex<Vec<Arc<dyn Instance>>>,
    /// For a child run to attach. The session lets go of these too.
    pub plugins: Mutex<Vec<Arc<dyn Plugin>>>,
    /// Set in the session of a child run.
    pub parent: Option<Weak<Run>>,
    pub context_files: Vec<ContextFile>,
    history: Arc<Mutex<History>>,
    /// Why the instances last stopped, until they are started.
    stopped: Mutex<Option<SessionReason>>,
    run: Mutex<Weak<Run>>,
    this: Weak<Self>,
}

impl ThreadState {
    pub fn new(engine: &Engine, options: &SessionOptions, parent: Option<Weak<Run>>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            engine: engine.clone(),
            info: options.thread.clone(),
            listener: options.listener.clone(),
            dialogs: options.dialogs.clone(),
            models: ThreadModels::default(),
            interval: Interval::default(),
            waiting: Waiting::new(parent.is_none()),
            active_tools: Mutex::default(),
            validators: Mutex::default(),
            instances: Mutex::default(),
            plugins: Mutex::default(),
            parent,
            context_files: options.context_files.clone(),
            history: Arc::default(),
            stopped: Mutex::new(Some(SessionReason::Startup)),
            run: Mutex::default(),
            this: this.clone(),
        })
    }

    pub fn instances(&self) -> Vec<Arc<dyn Instance>> {
        self.instances.lock().clone()
    }

    /// Starts the instances, unless they are running or have quit.
    pub async fn start(&self) {
        let Some(reason) = self.stopped.lock().take_if(|reason| *reason != SessionReason::Quit) else { return };
        self.restore_tool_choice();
        for instance in self.instances() {
            instance.start(reason).await;
        }
    }

    pub async fn stop(&self, reason: SessionReason) {
        if self.stopped.lock().replace(reason) != Some(SessionReason::Quit) {
            for instance in self.instances() {
                instance.stop(reason).await;
            }
        }
    }

    pub fn has_quit(&self) -> bool {
        *self.stopped.lock() == Some(SessionReason::Quit)
    }

    pub fn enter_run(&self, run: &Arc<Run>) {
        *self.run.lock() = Arc::downgrade(run);
    }

    pub fn leave_run(&self) {
        *self.run.lock() = Weak::new();
    }

    pub fn run(&self) -> Option<Arc<Run>> {
        self.run.lock().upgrade()
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// For the journal, which alone adds to it.
    pub fn shared_history(&self) -> Arc<Mutex<History>> {
        self.history.clone()
    }

    /// Each with its owner and its index there. As in Pi, commands that share a name become `name:1`, `name:2`.
    pub fn commands(&self) -> Vec<(Command, Arc<dyn Instance>, usize)> {
        let of_instance = |owner: Arc<dyn Instance>| {
            owner.commands().into_iter().enumerate().map(move |(index, command)| (command, owner.clone(), index))
        };
        let mut all: Vec<_> = self.instances().into_iter().flat_map(of_instance).collect();
        all.sort_by_key(|(command, ..)| !command.runs());
        let names: Vec<_> =
            all.iter().filter(|(command, ..)| command.runs()).map(|(command, ..)| command.name.clone()).collect();
        for (at, name) in names.iter().enumerate() {
            let count = |names: &[String]| names.iter().filter(|other| *other == name).count();
            if count(&names) > 1 {
                all[at].0.name = format!("{name}:{}", count(&names[..=at]));
            }
        }
        all
    }

    pub fn find_command(&self, name: &str) -> Option<(Arc<dyn Instance>, usize)> {
        let found = self.commands().into_iter().find(|(command, ..)| command.runs() && command.name == name);
        found.map(|(_, owner, index)| (owner, index))
    }

    /// The prompt before any hook has seen it.
    pub fn base_prompt(&self) -> Prompt {
        let mut prompt = Prompt {
            selected_tools: self.active_tools().iter().map(|tool| tool.name().to_owned()).collect(),
            model: self.prompt_model(),
            cwd: self.info.cwd.display().to_string(),
            context_files: self.context_files.clone(),
            ..Prompt::default()
        };
        prompt.describe(self.all_tools().iter().map(|tool| tool.spec.as_ref()));
        self.instances().iter().for_each(|instance| instance.extend_prompt(&mut prompt));
        prompt
    }

    pub(super) fn prompt_model(&self) -> Option<PromptModel> {
        let model = self.models.model()?;
        Some(PromptModel { id: model.id.clone(), name: model.name.clone(), provider: model.provider.clone() })
    }

    /// The working agent's, or what it would start with.
    pub fn loadout(&self) -> Arc<Loadout> {
        let of_run = self.run().and_then(|run| run.current_loadout());
        of_run.unwrap_or_else(|| Arc::new(Loadout::new(self, self.base_prompt(), LoadoutChanges::default())))
    }

    pub fn context_tokens(&self) -> u64 {
        let loadout = self.loadout();
        Size::of_context(loadout.system(), &loadout.declarations, self.history().branch.context()).likely()
    }

    /// For what users and plugins write.
    pub fn redact_message(&self, message: &mut Arc<Message>) {
        if matches!(**message, Message::User(_) | Message::Custom(_))
            && let Message::User(pier_model::UserMessage { content, .. })
            | Message::Custom(pier_model::CustomMessage { content, .. }) = Arc::make_mut(message)
        {
            self.redact_content(content);
        }
    }

    /// For an entry from a plugin, whose text may reach the model.
    pub fn redact_entry(&self, body: &mut EntryBody) {
        let secrets = &self.engine.secrets;
        match body {
            EntryBody::Message { message } => self.redact_message(message),
            EntryBody::CustomMessage { content, .. } => self.redact_content(content),
            EntryBody::BranchSummary { summary, .. } | EntryBody::Compaction { summary, .. } => {
                secrets.redact_in_place(summary)
            }
            EntryBody::ContextEdit { replacement: Some(edit), .. } => secrets.redact_json(&mut edit.content),
            _ => {}
        }
    }

    pub fn redact_content(&self, content: &mut Content) {
        match content {
            Content::Text(text) => self.engine.secrets.redact_in_place(text),
            Content::Parts(parts) => self.redact_parts(parts),
        }
    }

    pub fn redact_parts(&self, parts: &mut [Part]) {
        for part in parts {
            if let Part::Text(text) = part {
                self.engine.secrets.redact_in_place(&mut text.text);
            }
        }
    }
}

impl Host for ThreadState {
    fn thread(&self) -> &ThreadInfo {
        &self.info
    }

    fn control(&self) -> Option<Control> {
        self.this.upgrade().map(Control::new)
    }

    fn model(&self) -> Option<Arc<Model>> {
        self.models.model()
    }

    fn thinking_level(&self) -> ThinkingLevel {
        self.models.thinking()
    }

    fn system_prompt(&self) -> String {
        self.loadout().system().to_owned()
    }

    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.active_tools().into_iter().map(|tool| tool.spec).collect()
    }

    fn context(&self, drafts: &[EntryDraft]) -> Result<Vec<SourcedMessage>, String> {
        let sourced =
            |branch: &Branch| branch.context().iter().map(|item| (item.entry.clone(), item.message.clone())).collect();
        let history = self.history();
        Ok(if drafts.is_empty() { sourced(&history.branch) } else { sourced(&history.with_drafts(drafts)?.branch) })
    }

    fn context_usage(&self) -> Option<ContextUsage> {
        let (context_window, tokens) = (self.model()?.context_window, self.context_tokens());
        Some(ContextUsage { tokens, gauge: self.history().branch.gauge(), context_window })
    }

    fn is_idle(&self) -> bool {
        self.run().is_none_or(|run| run.inbox.is_idle())
    }

    fn pending_input(&self) -> Vec<Arc<Message>> {
        let pending =
            |run: Arc<Run>| [run.inbox.pending(Delivery::Steer), run.inbox.pending(Delivery::FollowUp)].concat();
        self.run().map(pending).unwrap_or_default()
    }

    fn abort(&self) {
        if let Some(run) = self.run() {
            run.abort();
        }
    }

    fn report(&self, mut problem: Problem) {
        self.engine.secrets.redact_in_place(&mut problem.error);
        (self.listener)(&Event::ExtensionError(problem));
    }
}
