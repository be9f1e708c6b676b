//! Where a run lets its plugins watch and intervene, apart from tool calls.

use std::sync::Arc;

use pier_model::{Content, Message, Part, now_ms};

use super::Run;
use crate::session::Loadout;
use crate::{Boundary, BoundaryKind, EntryBody, Event, Host, ModelInput, Outcome, Problem};

impl Run<'_> {
    pub async fn emit(&self, event: Event) {
        for instance in &self.session.instances {
            instance.observe(&event).await;
        }
        self.tell(&event);
    }

    /// For events that plugins do not observe.
    pub fn tell(&self, event: &Event) {
        (self.session.state.listener)(event);
    }

    pub fn loadout(&self) -> Arc<Loadout> {
        self.loadout.lock().clone()
    }

    /// Lets plugins shape the run's prompt, and returns the messages that they add after its input.
    /// After a crash they shape the prompt again, but their messages are in the thread already.
    pub(super) async fn prepare(&self) -> Vec<Message> {
        let Self { session, journal, .. } = self;
        let changes = session.state.history().selection_changes(session.model(), session.thinking);
        for change in changes {
            journal.append(change);
        }

        let tools = session.state.all_tools();
        let mut prompt = session.state.base_prompt(&tools);
        let mut opening = Vec::new();
        if let Message::User(input) = journal.prompt.as_ref() {
            for instance in &session.instances {
                opening.extend(instance.before_run(input, &mut prompt).await);
            }
        }
        self.set_loadout(Loadout::new(prompt, tools, &session.engine.secrets));
        self.refresh_loadout();
        if journal.has_begun() {
            opening.clear();
        }
        opening
            .into_iter()
            .map(|message| Message::Custom(pier_model::CustomMessage { timestamp: now_ms(), ..message }))
            .collect()
    }

    /// Takes up changes to the plugins' tools, and records in the thread what the model is now offered.
    pub(super) async fn announce_loadout(&self) {
        let loadout = self.refresh_loadout();
        let change = self.session.state.history().system.change_to(&loadout.sections, &loadout.declarations);
        if let Some(change) = change {
            self.add_message(Message::System(change)).await;
        }
    }

    /// Adds one waiting input to the thread, then `following`.
    pub(super) async fn deliver_input(&self, following: Vec<Message>) {
        if let Some(input) = self.journal.next_input() {
            let is_steering = self.journal.has_begun();
            self.emit(Event::MessageStart { message: input.clone() }).await;
            let input = self.finish_message(input).await;
            self.journal.deliver(input.clone());
            self.end_message(input).await;
            if is_steering {
                self.session.state.announce_queue();
            }
        }
        for mut message in following {
            if let Message::Custom(custom) = &mut message {
                self.redact_content(&mut custom.content);
            }
            self.add_message(message).await;
        }
    }

    pub(super) async fn add_message(&self, message: Message) {
        let message = Arc::new(message);
        self.emit(Event::MessageStart { message: message.clone() }).await;
        let message = self.finish_message(message).await;
        self.journal.append(EntryBody::of_message(message.clone()));
        self.end_message(message).await;
    }

    pub(super) async fn finish_message(&self, mut message: Arc<Message>) -> Arc<Message> {
        for instance in &self.session.instances {
            instance.finish_message(&mut message).await;
        }
        message
    }

    pub(super) async fn end_message(&self, message: Arc<Message>) {
        self.new_messages.lock().push(message.clone());
        self.emit(Event::MessageEnd { message }).await;
    }

    pub(super) async fn model_input(&self) -> ModelInput {
        let (loadout, messages) = (self.loadout(), self.session.state.history().messages());
        let mut input = ModelInput { system: loadout.system.clone(), tools: loadout.declarations.clone(), messages };
        for instance in &self.session.instances {
            instance.before_request(&mut input).await;
        }
        input
    }

    /// Adds the plugins' entries, and returns whether they asked for a model request that can be made.
    pub(super) async fn at_boundary(&self, kind: BoundaryKind<'_>, outcome: Outcome) -> bool {
        let event = if matches!(kind, BoundaryKind::BeforeSettle) { "agent_before_settle" } else { "turn_end" };
        let mut boundary = Boundary { kind, outcome, entries: Vec::new(), keep_going: false };
        for instance in &self.session.instances {
            instance.at_boundary(&mut boundary).await;
        }

        let state = &self.session.state;
        let refuse = |error| {
            state.report(Problem { plugin: "<boundary>".into(), event: event.into(), error });
            false
        };
        if !boundary.entries.is_empty() {
            let known = state.history().entries().len();
            let preview = state.history().with_drafts(&boundary.entries);
            match preview {
                Ok(preview) => {
                    preview.entries()[known..].iter().for_each(|entry| drop(self.journal.append(entry.body.clone())))
                }
                Err(error) => return refuse(format!("its entries were dropped: {error}")),
            }
        }
        if boundary.keep_going && !state.history().awaits_reply() && self.journal.steering().is_empty() {
            return refuse("it asked to continue, but added nothing for the model to answer".into());
        }
        boundary.keep_going
    }

    pub(super) fn redact_parts(&self, parts: &mut [Part]) {
        for part in parts {
            if let Part::Text(text) = part {
                self.session.engine.secrets.redact_in_place(&mut text.text);
            }
        }
    }

    fn redact_content(&self, content: &mut Content) {
        match content {
            Content::Text(text) => self.session.engine.secrets.redact_in_place(text),
            Content::Parts(parts) => self.redact_parts(parts),
        }
    }

    fn refresh_loadout(&self) -> Arc<Loadout> {
        if let Some(updated) = self.loadout().updated(self.session.state.all_tools(), &self.session.engine.secrets) {
            self.set_loadout(updated);
        }
        self.loadout()
    }

    fn set_loadout(&self, loadout: Loadout) {
        let loadout = Arc::new(loadout);
        self.session.state.set_loadout(&loadout);
        *self.loadout.lock() = loadout;
    }
}
