//! What becomes of a message before the agent sees it: it may be a command, or a plugin may rewrite or drop it.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pier_model::Message;
use pier_store::{Durability, Stage};

use super::Run;
use super::inbox::Item;
use crate::{Delivery, EntryBody, Event, Fault, Host, Input, Problem, Source};

impl Run {
    /// Queues a message, or adds an aside at once if it can. False if the run is too near its end to take it.
    pub(crate) fn send(&self, mut input: Input) -> bool {
        self.state.redact_message(&mut input.message);
        if input.delivery == Delivery::Aside && !self.inbox.is_mid_turn() {
            self.add_aside(input.message);
            return true;
        }
        self.inbox.add(input)
    }

    /// Screens inputs side by side, since a command may wait for the work of a later one. Ends only by failing.
    pub(super) async fn take_in(&self) -> Fault {
        for Item { seq, input } in self.inbox.take_interrupted_commands() {
            let error = "it was interrupted, and may have had some of its effect; it is not run again".into();
            self.state.report(Problem { plugin: text_of(&input.message), event: "command".into(), error });
            self.inbox.move_to(seq, Stage::Done);
        }
        let mut screening = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                item = self.inbox.next_unscreened() => screening.push(self.screen(item)),
                Some(done) = screening.next() => if let Err(fault) = done {
                    return fault;
                },
            }
        }
    }

    async fn screen(&self, Item { seq, mut input }: Item) -> Result<(), Fault> {
        let text = if input.expands { text_of(&input.message) } else { String::new() };
        let (name, arguments) = text.split_once(' ').unwrap_or((&text, ""));
        if let Some((owner, index)) = name.strip_prefix('/').and_then(|name| self.state.find_command(name)) {
            let _hold = self.inbox.hold();
            self.inbox.screened(seq, None);
            self.inbox.move_to(seq, Stage::Active);
            self.journal.commit(Durability::Synced).await?;
            if !self.outer_stopper.is_cancelled() {
                owner.run_command(index, arguments).await;
            }
            self.inbox.move_to(seq, Stage::Done);
            return Ok(());
        }

        let mut passed = true;
        for instance in self.state.instances() {
            passed = passed && instance.screen_input(&mut input).await;
        }
        if passed
            && input.source == Some(Source::Extension)
            && input.delivery == Delivery::Start
            && !self.inbox.is_idle()
        {
            let error =
                "Agent is already processing. Specify streamingBehavior ('steer' or 'followUp') to queue the message.";
            self.state.report(Problem {
                plugin: "<runtime>".into(),
                event: "send_user_message".into(),
                error: error.into(),
            });
            passed = false;
        }
        if !passed {
            self.inbox.move_to(seq, Stage::Done);
        }
        self.state.redact_message(&mut input.message);
        let is_queued = passed && input.delivery != Delivery::Start && !self.inbox.is_idle();
        self.inbox.screened(seq, passed.then_some(input));
        if is_queued {
            self.announce_queue();
        }
        Ok(())
    }

    pub(super) fn add_asides(&self) {
        while let Some(Item { seq, input }) = self.inbox.peek(Delivery::Aside) {
            self.inbox.move_to(seq, Stage::Done);
            self.add_aside(input.message);
        }
    }

    /// As in Pi, plugins see no events for these.
    fn add_aside(&self, message: Arc<Message>) {
        self.journal.append(EntryBody::of_message(message.clone()));
        self.tell(&Event::MessageStart { message: message.clone() });
        self.tell(&Event::MessageEnd { message });
    }

    pub(super) fn announce_queue(&self) {
        self.announce_queue_without(None);
    }

    /// Tells of the users' messages that wait, as it will be once `leaving` has been delivered.
    pub(super) fn announce_queue_without(&self, leaving: Option<&Arc<Message>>) {
        let texts = |delivery| {
            let stays = |message: &&Arc<Message>| !leaving.is_some_and(|leaving| Arc::ptr_eq(leaving, message));
            let pending = self.inbox.pending(delivery);
            pending
                .iter()
                .filter(stays)
                .filter(|message| matches!(***message, Message::User(_)))
                .map(|message| text_of(message))
                .collect()
        };
        self.tell(&Event::QueueUpdate { steering: texts(Delivery::Steer), follow_up: texts(Delivery::FollowUp) });
    }
}

fn text_of(message: &Message) -> String {
    match message {
        Message::User(message) => message.content.text(),
        _ => String::new(),
    }
}
