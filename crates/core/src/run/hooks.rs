//! Where a run lets its plugins watch and intervene, apart from tool calls and input.

use std::sync::Arc;

use pier_model::{CustomMessage, Message, now_ms};

use super::Run;
use crate::session::Loadout;
use crate::{
    Boundary, BoundaryKind, EntryBody, Event, Host, LoadoutChanges, ModelInput, Notice, Outcome, Problem, Prompt,
    Proposal, Verdict,
};

impl Run {
    pub async fn emit(&self, event: Event) {
        self.pass_notices().await;
        for instance in self.state.instances() {
            instance.observe(&event).await;
        }
        self.tell(&event);
    }

    /// For events that plugins do not observe. As in Pi, what they do while they quit is not told.
    pub fn tell(&self, event: &Event) {
        if !self.state.has_quit() {
            (self.state.listener)(event);
        }
    }

    /// Tells the plugins now, after whatever was posted earlier.
    pub async fn notify(&self, notice: Notice) {
        self.pass_notices().await;
        self.pass(&notice).await;
    }

    pub async fn pass_notices(&self) {
        while let Some(notice) = self.inbox.next_notice() {
            self.pass(&notice).await;
        }
    }

    async fn pass(&self, notice: &Notice) {
        for instance in self.state.instances() {
            instance.notice(notice).await;
        }
    }

    pub async fn propose(&self, proposal: Proposal) -> Verdict {
        let mut verdict = Verdict::default();
        for instance in self.state.instances() {
            verdict = instance.consider(&proposal).await.unwrap_or(verdict);
            if verdict.cancel {
                break;
            }
        }
        verdict
    }

    pub fn loadout(&self) -> Arc<Loadout> {
        self.state.loadout()
    }

    /// Lets plugins shape the prompt, and returns the messages that they add after the trigger.
    pub(super) async fn prepare(&self, trigger: &Message) -> Vec<Message> {
        let mut prompt = self.state.base_prompt();
        let selected = prompt.selected_tools.clone();
        let mut following = Vec::new();
        for instance in self.state.instances() {
            following.extend(instance.before_run(trigger, &mut prompt).await);
        }
        if prompt.selected_tools != selected {
            self.choose_tools(&prompt.selected_tools);
        }
        self.set_loadout(prompt).await;
        self.record_selection();
        if self.latest_step().is_none_or(|step| !step.has_open_calls()) {
            self.add_asides();
        }
        following.into_iter().map(|message| Message::Custom(CustomMessage { timestamp: now_ms(), ..message })).collect()
    }

    /// Makes these the active tools, from the next request on and in the thread's later runs.
    pub fn choose_tools(&self, names: &[String]) {
        if let Some(choice) = self.state.choose_tools(names) {
            self.journal.append(EntryBody::Marker(choice));
        }
    }

    /// Takes up changes to the tools and the model, and records in the thread what the model is now offered.
    pub(super) async fn announce_loadout(&self) {
        let loadout = self.loadout();
        if !loadout.is_current(&self.state) {
            self.set_loadout(loadout.prompt().clone()).await;
        }
        self.edit_sections().await;
        let loadout = self.loadout();
        let change = self.state.history().branch.system.change_to(&loadout.shown_sections(), &loadout.declarations);
        if let Some(change) = change {
            self.add_message(Message::System(change)).await;
        }
    }

    async fn edit_sections(&self) {
        let (loadout, mut edits) = (self.loadout(), serde_json::Map::new());
        for instance in self.state.instances() {
            instance.edit_sections(loadout.sections(), &mut edits).await;
        }
        edits.values_mut().for_each(|text| self.state.engine.secrets.redact_json(text));
        if edits != loadout.edits
            && let Some(work) = &mut *self.work.lock()
        {
            work.loadout = Some(Arc::new(loadout.with_edits(edits)));
        }
    }

    async fn set_loadout(&self, prompt: Prompt) {
        let mut changes = LoadoutChanges::default();
        for instance in self.state.instances() {
            instance.prepare_loadout(&mut changes).await;
        }
        let loadout = Arc::new(Loadout::new(&self.state, prompt, changes));
        if let Some(work) = &mut *self.work.lock() {
            work.loadout = Some(loadout);
        }
    }

    pub(super) async fn add_message(&self, message: Message) {
        let mut message = Arc::new(message);
        self.state.redact_message(&mut message);
        self.emit(Event::MessageStart { message: message.clone() }).await;
        let message = self.finish_message(message).await;
        self.journal.append(EntryBody::of_message(message.clone()));
        self.end_message(message).await;
    }

    pub(super) async fn finish_message(&self, mut message: Arc<Message>) -> Arc<Message> {
        for instance in self.state.instances() {
            instance.finish_message(&mut message).await;
        }
        message
    }

    pub(super) async fn end_message(&self, message: Arc<Message>) {
        if let Some(work) = &mut *self.work.lock() {
            work.new_messages.push(message.clone());
        }
        self.emit(Event::MessageEnd { message }).await;
    }

    pub(super) fn take_new_messages(&self) -> Vec<Arc<Message>> {
        self.work.lock().as_mut().map(|work| std::mem::take(&mut work.new_messages)).unwrap_or_default()
    }

    pub async fn model_input(&self) -> ModelInput {
        let (loadout, messages) = (self.loadout(), self.state.history().branch.messages());
        let mut input =
            ModelInput { system: loadout.system().to_owned(), tools: loadout.declarations.clone(), messages };
        for instance in self.state.instances() {
            instance.before_request(&mut input).await;
        }
        input
    }

    /// Adds the plugins' entries, and returns whether they asked for a model request that can be made.
    pub(super) async fn at_boundary(&self, kind: BoundaryKind<'_>, outcome: Outcome) -> bool {
        let event = if matches!(kind, BoundaryKind::BeforeSettle) { "agent_before_settle" } else { "turn_end" };
        let mut boundary = Boundary { kind, outcome, entries: Vec::new(), keep_going: false };
        for instance in self.state.instances() {
            instance.at_boundary(&mut boundary).await;
        }

        let refuse = |error| {
            self.state.report(Problem { plugin: "<boundary>".into(), event: event.into(), error });
            false
        };
        if !boundary.entries.is_empty() {
            let preview = self.state.history().with_drafts(&boundary.entries);
            let entries = match &preview {
                Ok(preview) => preview.entries(),
                Err(error) => return refuse(format!("its entries were dropped: {error}")),
            };
            for entry in &entries[entries.len() - boundary.entries.len()..] {
                let mut body = entry.body.clone();
                self.state.redact_entry(&mut body);
                self.tell(&Event::EntryAppended { entry: self.journal.append(body) });
            }
        }
        if boundary.keep_going {
            self.add_asides();
            if !self.state.history().branch.awaits_reply() {
                return !self.inbox.has_queued()
                    && refuse("it asked to continue, but added nothing for the model to answer".into());
            }
        }
        boundary.keep_going
    }
}
