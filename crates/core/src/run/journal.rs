//! All that a run remembers: each change is made in memory and staged for the store in one move.
//!
//! Staged changes go out with the next commit, whoever makes it, so they must make sense at every await.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use pier_model::Usage;
use pier_store::{Change, ClaimedRun, Durability, Finish, Grant, Lease, Micros, Reservation, Stage, WaitingMessage};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use super::inbox::Item;
use super::{Run, Watch};
use crate::history::History;
use crate::{Entry, EntryBody, Fault, Input, RunReport, Selection, ToolOutput};

/// How long a change may wait for a commit that was due anyway.
const LONGEST_UNSAVED: Duration = Duration::from_millis(10);

pub(crate) struct Journal {
    lease: Lease,
    history: Arc<Mutex<History>>,
    /// Crashes since the run last made progress.
    pub crashes: u32,
    pub resumed: bool,
    /// As of the claim.
    pub has_waiting_messages: bool,
    /// The input whose work a plugin had stopped in an earlier process.
    pub(super) aborted_input: Option<u32>,
    pub member: Option<String>,
    /// For a run from the queue.
    watch: Option<Watch>,
    /// Heeds what each commit brings back.
    pub(super) run: OnceLock<Weak<Run>>,
    memory: Mutex<Memory>,
    unsaved: watch::Sender<Unsaved>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unsaved {
    Nothing,
    /// What a crash would only make the run do again.
    Changes,
    /// A call's result or an abort, which may not come again. It waits for another commit only while the run does not wait.
    Unrepeatable,
}

#[derive(Default)]
struct Memory {
    /// By step and position.
    calls: HashMap<(u32, u32), CallRecord>,
    usage: Usage,
    /// Why a change could not be staged. It fails the next commit.
    unwritable: Option<Fault>,
    /// Set by the last commit. A plugin's task may outlive it, and must not change the history.
    closed: bool,
}

#[derive(Clone)]
pub(super) enum CallRecord {
    Started,
    Finished(Box<ToolOutput>),
}

impl Journal {
    pub fn restore(
        claimed: ClaimedRun,
        history: Arc<Mutex<History>>,
        member: Option<String>,
        watch: Option<Watch>,
    ) -> Result<Self, Fault> {
        let ClaimedRun { lease, entries, calls, usage, crashes, resumed, has_waiting_messages, aborted_input, .. } =
            claimed;
        let mut memory = Memory::default();
        history.lock().thread_id = Some(lease.thread_id().to_owned());
        for entry in entries {
            history.lock().push(decode(&entry)?);
        }
        for call in calls {
            let result = call.result.as_deref().map(decode).transpose()?;
            memory.calls.insert((call.step, call.position), result.map_or(CallRecord::Started, CallRecord::Finished));
        }
        for usage in usage {
            memory.usage += decode(&usage)?;
        }
        Ok(Self {
            lease,
            history,
            crashes,
            resumed,
            has_waiting_messages,
            aborted_input,
            member,
            watch,
            run: OnceLock::new(),
            memory: Mutex::new(memory),
            unsaved: watch::Sender::new(Unsaved::Nothing),
        })
    }

    pub fn run_id(&self) -> &str {
        self.lease.run_id()
    }

    pub fn thread_id(&self) -> &str {
        self.lease.thread_id()
    }

    pub async fn commit(&self, durability: Durability) -> Result<(), Fault> {
        self.begin_commit()?;
        self.lease.commit(durability).await?;
        self.heeded().await;
        Ok(())
    }

    // What is decided elsewhere

    pub(super) fn watched_lease(&self) -> Option<&Lease> {
        self.watch.as_ref().map(|_| &self.lease)
    }

    pub(super) async fn judge(&self) -> Result<(), Fault> {
        let Some(watch) = &self.watch else { return Ok(()) };
        watch.judge(&self.lease).await
    }

    pub(super) fn has_steers(&self) -> bool {
        self.lease.standing().has_steers
    }

    pub(super) fn take_steers(&self) -> Result<Vec<(Stage, Item)>, Fault> {
        let steers = self.lease.take_steers().into_iter();
        steers.map(|steer| Ok((steer.stage, Item { seq: steer.seq, input: decode(&steer.body)? }))).collect()
    }

    /// Lets the run act on the last commit's news. False if it is not to go on.
    async fn heeded(&self) -> bool {
        let Some(run) = self.watch.as_ref().and(self.run.get()).and_then(Weak::upgrade) else { return true };
        run.heed().await;
        !run.outer_stopper.is_cancelled()
    }

    /// Commits what would otherwise wait, such as an entry from a tool that goes on running. Ends only by failing.
    pub async fn keep_saving(&self) -> Fault {
        let mut unsaved = self.unsaved.subscribe();
        loop {
            drop(unsaved.wait_for(|unsaved| *unsaved != Unsaved::Nothing).await);
            let moved_on = unsaved.wait_for(|unsaved| *unsaved != Unsaved::Changes);
            drop(tokio::time::timeout(LONGEST_UNSAVED, moved_on).await);
            let is_due = *unsaved.borrow() != Unsaved::Nothing;
            if is_due && let Err(fault) = Box::pin(self.commit(Durability::Written)).await {
                return fault;
            }
        }
    }

    // The thread

    pub fn append(&self, body: EntryBody) -> Arc<Entry> {
        self.add(|history| history.next_entry(body))
    }

    /// Adds an entry that has its own id or parent.
    pub fn add(&self, make: impl FnOnce(&History) -> Entry) -> Arc<Entry> {
        let mut history = self.history.lock();
        let entry = Arc::new(make(&history));
        if !self.memory.lock().closed {
            self.stage(Change::Entry { seq: history.next_seq(), body: self.encode(&entry) });
            history.push(entry.clone());
        }
        entry
    }

    pub fn select(&self, selection: &Selection) {
        self.stage(Change::Selection(self.encode(selection)));
    }

    // Input

    pub(super) fn put_input(&self, seq: u32, input: &Input) {
        self.stage(Change::Input { seq, body: self.encode(input) });
    }

    pub(super) fn move_input(&self, seq: u32, stage: Stage) {
        self.stage(Change::InputStage { seq, stage });
    }

    pub(super) fn abort_input(&self, seq: u32) {
        self.stage(Change::Aborted { seq });
    }

    pub(super) fn leave_message(&self, input: &Input) {
        self.stage(Change::MessageLeft(WaitingMessage::new(self.encode(input))));
    }

    pub fn take_message(&self, id: String) {
        self.stage(Change::MessageTaken { id });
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
        self.stage(Change::Call { step, position, result });
        self.memory.lock().calls.insert((step, position), record);
    }

    pub fn close_step(&self, step: u32) {
        self.stage(Change::StepClosed { step });
        self.memory.lock().calls.retain(|(of, _), _| *of != step);
    }

    pub fn note_progress(&self) {
        if self.crashes > 0 {
            self.stage(Change::Progress);
        }
    }

    // Spending

    pub async fn reserve(&self, reservation: Reservation) -> Result<Grant, Fault> {
        self.begin_commit()?;
        let grant = self.lease.reserve(reservation).await?;
        if self.heeded().await {
            return Ok(grant);
        }
        if let Grant::Reserved { request, .. } = grant {
            self.settle(request, 0, Usage::default());
        }
        Err(Fault::cancelled())
    }

    pub fn settle(&self, request: u32, cost: Micros, usage: Usage) {
        self.stage(Change::Settled { request, cost, usage: self.encode(&usage) });
        self.count_usage(usage);
    }

    /// For a request that this run's parent settles.
    pub fn count_usage(&self, usage: Usage) {
        self.memory.lock().usage += usage;
    }

    pub fn usage(&self) -> Usage {
        self.memory.lock().usage
    }

    // The end

    /// With a report the run is finished, and without one it is suspended. False if the store held the report back,
    /// because of a steer that has not been taken or, for an answer, a cancel or a change that the guard has not seen.
    pub async fn close(&self, report: Option<&RunReport>) -> Result<bool, Fault> {
        self.memory.lock().closed = true;
        self.begin_commit()?;
        let Some(report) = report else {
            self.lease.stage(Change::Suspended);
            self.lease.commit(Durability::Synced).await?;
            return Ok(true);
        };
        let revision = self.watch.as_ref().filter(|_| report.has_answer()).map(Watch::approved);
        let finish = Finish { outcome: report.to_stored()?, ending: report.state.name().into(), revision };
        let is_finished = self.lease.finish(finish).await?;
        self.memory.lock().closed = is_finished;
        Ok(is_finished)
    }

    fn encode(&self, value: &impl Serialize) -> String {
        serde_json::to_string(value).unwrap_or_else(|error| {
            self.memory.lock().unwritable = Some(Fault::corrupt(error));
            String::new()
        })
    }

    fn stage(&self, change: Change) {
        let is_unrepeatable = matches!(change, Change::Call { result: Some(_), .. } | Change::Aborted { .. });
        self.lease.stage(change);
        self.note_unsaved(|before| before.max(if is_unrepeatable { Unsaved::Unrepeatable } else { Unsaved::Changes }));
    }

    fn note_unsaved(&self, next: impl FnOnce(Unsaved) -> Unsaved) {
        self.unsaved.send_if_modified(|unsaved| std::mem::replace(unsaved, next(*unsaved)) != *unsaved);
    }

    fn begin_commit(&self) -> Result<(), Fault> {
        self.note_unsaved(|_| Unsaved::Nothing);
        self.memory.lock().unwritable.clone().map_or(Ok(()), Err)
    }
}

pub(super) fn decode<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(Fault::corrupt)
}
