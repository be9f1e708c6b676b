//! All that a run remembers: each change is made in memory and staged for the store in one move.
//!
//! Staged changes go out with the next commit, whoever makes it, so they must make sense at every await.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::{Message, Usage};
use pier_store::{Change, ClaimedRun, Durability, Grant, Lease, Micros, Reservation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::history::{History, Step};
use crate::{Entry, EntryBody, Fault, RunReport, ToolOutput};

pub(crate) struct Journal {
    lease: Lease,
    history: Arc<Mutex<History>>,
    pub prompt: Arc<Message>,
    /// Crashes since the run last made progress.
    pub crashes: u32,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Whether the prompt has joined the thread.
    begun: bool,
    /// The step that an earlier process left, until the loop takes it up.
    unfinished: Option<Step>,
    steering: VecDeque<Arc<Message>>,
    inbox_closed: bool,
    /// By step and position.
    calls: HashMap<(u32, u32), CallRecord>,
    usage: Usage,
    /// Why a change could not be staged. It fails the next commit.
    unwritable: Option<Fault>,
}

#[derive(Clone)]
pub(super) enum CallRecord {
    Started,
    Finished(Box<ToolOutput>),
}

impl Journal {
    pub fn restore(claimed: ClaimedRun, history: Arc<Mutex<History>>) -> Result<Self, Fault> {
        let ClaimedRun { lease, entries, inputs, delivered, calls, usage, crashes } = claimed;
        let mut memory = Memory { begun: delivered > 0, ..Memory::default() };
        {
            let mut history = history.lock();
            for entry in entries {
                history.push(decode(&entry)?);
            }
            let is_unfinished = |step: &Step| step.has_open_calls() || !history.awaits_reply();
            memory.unfinished = history.latest_step().filter(|step| memory.begun && is_unfinished(step));
        }
        let prompt = decode(inputs.first().map_or("", String::as_str))?;
        memory.steering = inputs.iter().skip(delivered.max(1)).map(|input| decode(input)).collect::<Result<_, _>>()?;
        for call in calls {
            let result = call.result.as_deref().map(decode).transpose()?;
            memory.calls.insert((call.step, call.position), result.map_or(CallRecord::Started, CallRecord::Finished));
        }
        for usage in usage {
            memory.usage += decode(&usage)?;
        }
        Ok(Self { lease, history, prompt, crashes, memory: Mutex::new(memory) })
    }

    pub fn run_id(&self) -> &str {
        self.lease.run_id()
    }

    pub fn thread_id(&self) -> &str {
        self.lease.thread_id()
    }

    pub async fn commit(&self, durability: Durability) -> Result<(), Fault> {
        self.check_writable()?;
        Ok(self.lease.commit(durability).await?)
    }

    // The thread

    pub fn append(&self, body: EntryBody) -> Arc<Entry> {
        let mut history = self.history.lock();
        let (seq, entry) = (history.next_seq(), history.append(body));
        self.lease.stage(Change::Entry { seq, body: self.encode(&entry) });
        entry
    }

    /// This run's latest step.
    pub fn latest_step(&self) -> Option<Step> {
        self.has_begun().then(|| self.history.lock().latest_step()).flatten()
    }

    pub fn take_unfinished_step(&self) -> Option<Step> {
        self.memory.lock().unfinished.take()
    }

    // Input

    pub fn has_begun(&self) -> bool {
        self.memory.lock().begun
    }

    pub fn steering(&self) -> Vec<Arc<Message>> {
        self.memory.lock().steering.iter().cloned().collect()
    }

    /// The oldest input that has not joined the thread.
    pub fn next_input(&self) -> Option<Arc<Message>> {
        let memory = self.memory.lock();
        if memory.begun { memory.steering.front().cloned() } else { Some(self.prompt.clone()) }
    }

    /// Adds the next input to the thread, as the plugins have left it.
    pub fn deliver(&self, input: Arc<Message>) {
        self.append(EntryBody::of_message(input));
        self.lease.stage(Change::InputDelivered);
        let mut memory = self.memory.lock();
        if std::mem::replace(&mut memory.begun, true) {
            memory.steering.pop_front();
        }
    }

    /// False if the run is too near its end to take it.
    pub async fn add_input(&self, message: Message) -> Result<bool, Fault> {
        let body = self.encode(&message);
        {
            let mut memory = self.memory.lock();
            if memory.inbox_closed {
                return Ok(false);
            }
            memory.steering.push_back(Arc::new(message));
            self.lease.stage(Change::Input(body));
        }
        self.commit(Durability::Synced).await.map(|()| true)
    }

    pub fn close_inbox_if_empty(&self) -> bool {
        let mut memory = self.memory.lock();
        memory.inbox_closed = memory.steering.is_empty();
        memory.inbox_closed
    }

    // The ledger of tool calls

    pub(super) fn call(&self, step: u32, position: u32) -> Option<CallRecord> {
        self.memory.lock().calls.get(&(step, position)).cloned()
    }

    pub(super) fn record_call(&self, step: u32, position: u32, record: CallRecord) {
        let result = match &record {
            CallRecord::Started => None,
            CallRecord::Finished(output) => Some(self.encode(output)),
        };
        self.lease.stage(Change::Call { step, position, result });
        self.memory.lock().calls.insert((step, position), record);
    }

    pub fn close_step(&self, step: u32) {
        self.lease.stage(Change::StepClosed { step });
        self.memory.lock().calls.retain(|(of, _), _| *of != step);
    }

    pub fn note_progress(&self) {
        if self.crashes > 0 {
            self.lease.stage(Change::Progress);
        }
    }

    // Spending

    pub async fn reserve(&self, reservation: Reservation) -> Result<Grant, Fault> {
        self.check_writable()?;
        Ok(self.lease.reserve(reservation).await?)
    }

    pub fn settle(&self, request: u32, cost: Micros, usage: Usage) {
        self.lease.stage(Change::Settled { request, cost, usage: self.encode(&usage) });
        self.memory.lock().usage += usage;
    }

    pub fn usage(&self) -> Usage {
        self.memory.lock().usage
    }

    // The end

    pub async fn suspend(&self) -> Result<(), Fault> {
        self.memory.lock().inbox_closed = true;
        self.lease.stage(Change::Suspended);
        self.commit(Durability::Synced).await
    }

    /// Input that was acknowledged and never read joins the thread, for the next run to see.
    pub async fn finish(&self, report: &RunReport) -> Result<(), Fault> {
        self.memory.lock().inbox_closed = true;
        while let Some(input) = self.next_input() {
            self.deliver(input);
        }
        self.lease.stage(Change::Finished { outcome: report.to_stored()? });
        self.commit(Durability::Synced).await
    }

    fn encode(&self, value: &impl Serialize) -> String {
        serde_json::to_string(value).unwrap_or_else(|error| {
            self.memory.lock().unwritable = Some(Fault::corrupt(error));
            String::new()
        })
    }

    fn check_writable(&self) -> Result<(), Fault> {
        self.memory.lock().unwritable.clone().map_or(Ok(()), Err)
    }
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(Fault::corrupt)
}
