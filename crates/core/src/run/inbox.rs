//! What a run has yet to deal with. It ends when there is nothing here and nobody holds it open.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::Message;
use pier_store::Stage;
use tokio::sync::Notify;

use super::Journal;
use super::journal::decode;
use crate::{Delivery, Fault, Input, Notice};

pub(crate) struct Inbox {
    journal: Arc<Journal>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Clone)]
pub(crate) struct Item {
    pub seq: u32,
    pub input: Input,
}

/// The input that sets the agent to work.
pub(super) struct Trigger {
    pub item: Item,
    /// Whether it had joined the thread before a crash.
    pub delivered: bool,
}

pub(super) enum Task {
    Agent(Trigger),
    Notices,
    Done,
}

#[derive(Default)]
struct State {
    next_seq: u32,
    unscreened: VecDeque<Item>,
    /// Inputs that plugins are screening.
    screening: Vec<Item>,
    waiting: Vec<Item>,
    /// The trigger that an earlier process was working on.
    unfinished: Option<Item>,
    /// Commands that an earlier process had started.
    interrupted_commands: Vec<Item>,
    notices: VecDeque<Notice>,
    busy: bool,
    holds: usize,
    has_worked: bool,
    closed: bool,
}

/// Keeps a run open while it lives.
pub struct Hold(Arc<Inbox>);

impl State {
    fn restore(&mut self, stage: Stage, item: Item) {
        let is_trigger = item.input.source.is_none() && item.input.delivery == Delivery::Start;
        self.has_worked |= is_trigger && stage != Stage::Waiting;
        match (stage, item.input.source) {
            (Stage::Waiting, Some(_)) => self.unscreened.push_back(item),
            (Stage::Waiting, None) => self.waiting.push(item),
            (Stage::Active, Some(_)) => self.interrupted_commands.push(item),
            (Stage::Active, None) => self.unfinished = Some(item),
            (Stage::Done, _) => {}
        }
    }

    fn is_idle(&self) -> bool {
        !self.busy
            && self.unfinished.is_none()
            && !self.waiting.iter().any(|item| item.input.delivery == Delivery::Start)
    }

    fn is_screened(&self) -> bool {
        self.unscreened.is_empty() && self.screening.is_empty()
    }
}

impl Inbox {
    pub fn restore(journal: Arc<Journal>, inputs: Vec<(Stage, String)>) -> Result<Self, Fault> {
        let mut state = State { next_seq: inputs.len() as u32, ..State::default() };
        for ((stage, body), seq) in inputs.into_iter().zip(0..) {
            state.restore(stage, Item { seq, input: decode(&body)? });
        }
        let inbox = Self { journal, state: Mutex::new(state), changed: Notify::new() };
        inbox.take_steers().map(|()| inbox)
    }

    /// Takes in what other processes have stored for the run, unless it is too near its end.
    pub(super) fn take_steers(&self) -> Result<(), Fault> {
        if !self.journal.has_steers() {
            return Ok(());
        }
        self.change(|state| {
            if !state.closed {
                self.journal.take_steers()?.into_iter().for_each(|(stage, item)| state.restore(stage, item));
            }
            Ok(())
        })
    }

    /// False if the run is too near its end to take it.
    pub fn add(&self, input: Input) -> bool {
        self.change(|state| {
            if state.closed {
                return false;
            }
            let item = Item { seq: state.next_seq, input };
            state.next_seq += 1;
            if item.input.source.is_some() {
                self.journal.put_input(item.seq, &item.input);
                state.unscreened.push_back(item);
            } else {
                self.file(state, item);
            }
            true
        })
    }

    // Screening

    pub(super) async fn next_unscreened(&self) -> Item {
        self.until(|state| {
            let item = state.unscreened.pop_front()?;
            state.screening.push(item.clone());
            Some(item)
        })
        .await
    }

    /// Ends an input's screening. With `passed`, it goes on as that.
    pub(super) fn screened(&self, seq: u32, passed: Option<Input>) {
        self.change(|state| {
            state.screening.retain(|item| item.seq != seq);
            if let Some(input) = passed {
                self.file(state, Item { seq, input: Input { source: None, ..input } });
            }
        });
    }

    pub(super) async fn until_screened(&self) {
        self.until(|state| state.is_screened().then_some(())).await;
    }

    pub(super) fn take_interrupted_commands(&self) -> Vec<Item> {
        std::mem::take(&mut self.state.lock().interrupted_commands)
    }

    // Delivery

    pub(super) fn peek(&self, delivery: Delivery) -> Option<Item> {
        self.state.lock().waiting.iter().find(|item| item.input.delivery == delivery).cloned()
    }

    pub fn pending(&self, delivery: Delivery) -> Vec<Arc<Message>> {
        let state = self.state.lock();
        state
            .waiting
            .iter()
            .filter(|item| item.input.delivery == delivery)
            .map(|item| item.input.message.clone())
            .collect()
    }

    pub fn discard(&self, delivery: Delivery) {
        while let Some(item) = self.peek(delivery) {
            self.move_to(item.seq, Stage::Done);
        }
    }

    pub(super) fn has_queued(&self) -> bool {
        self.peek(Delivery::Steer).or_else(|| self.peek(Delivery::FollowUp)).is_some()
    }

    pub(super) fn move_to(&self, seq: u32, stage: Stage) {
        self.state.lock().waiting.retain(|item| item.seq != seq);
        self.journal.move_input(seq, stage);
    }

    // The agent

    /// Waits for something to do. `Done` closes the inbox.
    pub(super) async fn next_task(&self) -> Task {
        self.until(|state| {
            if !state.notices.is_empty() {
                return Some(Task::Notices);
            }
            let waiting = state.waiting.iter().find(|item| item.input.delivery == Delivery::Start);
            let waiting = waiting.map(|item| Trigger { item: item.clone(), delivered: false });
            if let Some(trigger) = state.unfinished.take().map(|item| Trigger { item, delivered: true }).or(waiting) {
                (state.busy, state.has_worked) = (true, true);
                return Some(Task::Agent(trigger));
            }
            state.closed = state.holds == 0 && state.is_screened();
            state.closed.then_some(Task::Done)
        })
        .await
    }

    /// The agent has stopped. What was queued for it since it last looked starts it again if it ended well,
    /// and otherwise only joins the thread.
    pub(super) fn settle(&self, ended_well: bool) {
        self.change(|state| {
            state.busy = false;
            for item in std::mem::take(&mut state.waiting) {
                match item.input.delivery {
                    Delivery::Steer | Delivery::FollowUp if ended_well => self.file(state, item),
                    Delivery::Steer | Delivery::FollowUp => {
                        self.file(state, Item { input: Input { delivery: Delivery::Aside, ..item.input }, ..item });
                    }
                    _ => state.waiting.push(item),
                }
            }
        });
    }

    pub fn is_idle(&self) -> bool {
        self.state.lock().is_idle()
    }

    /// Whether a message added now might come between a call and its result.
    pub fn is_mid_turn(&self) -> bool {
        let state = self.state.lock();
        state.busy || state.unfinished.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    pub(super) fn has_worked(&self) -> bool {
        self.state.lock().has_worked
    }

    pub async fn until_idle(&self) {
        self.until(|state| (state.closed || (state.is_idle() && state.is_screened())).then_some(())).await;
    }

    // The rest

    pub fn post(&self, notice: Notice) {
        self.change(|state| state.notices.push_back(notice));
    }

    pub(super) fn next_notice(&self) -> Option<Notice> {
        self.state.lock().notices.pop_front()
    }

    pub fn hold(self: &Arc<Self>) -> Hold {
        self.state.lock().holds += 1;
        Hold(self.clone())
    }

    /// Takes no more input, and gives all that has not joined the thread.
    pub(super) fn close(&self) -> Vec<Item> {
        self.change(|state| {
            (state.closed, state.busy, state.unfinished) = (true, false, None);
            let mut left: Vec<_> =
                state.waiting.drain(..).chain(state.screening.drain(..)).chain(state.unscreened.drain(..)).collect();
            left.sort_by_key(|item| item.seq);
            left
        })
    }

    fn file(&self, state: &mut State, mut item: Item) {
        if matches!(item.input.delivery, Delivery::Steer | Delivery::FollowUp) && state.is_idle() {
            item.input.delivery = Delivery::Start;
        }
        self.journal.put_input(item.seq, &item.input);
        state.waiting.push(item);
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    async fn until<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = check(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.change(|state| state.holds -= 1);
    }
}
