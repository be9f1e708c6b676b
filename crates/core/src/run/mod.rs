//! A run: one input, and all that follows from it, through to an answer.
//!
//! Most inputs set the agent to work once (`turns.rs`). A command may do so never or many times, and plugins may
//! send further messages. The run lasts until its inbox is empty.

mod calls;
mod child;
mod guard;
mod hooks;
mod inbox;
mod intake;
mod invoke;
mod journal;
mod lifecycle;
mod recovery;
mod report;
mod stopper;
mod turns;

use std::sync::Arc;

use parking_lot::Mutex;
use pier_model::Message;
use pier_store::Stage;

pub use child::{ChildOutcome, ChildTask};
pub use guard::Guard;
pub(crate) use guard::{Watch, listen};
pub use inbox::Hold;
pub(crate) use journal::Journal;
pub(crate) use recovery::Backoff;
pub use report::{RunReport, RunState};
pub use stopper::Stopper;

use crate::history::Step;
use crate::session::{Loadout, ThreadState};
use crate::{Event, Fault, FaultCode};
pub(crate) use inbox::Inbox;
use inbox::{Task, Trigger};

pub(crate) struct Run {
    pub state: Arc<ThreadState>,
    pub journal: Arc<Journal>,
    pub inbox: Arc<Inbox>,
    /// Held by whatever needs the thread to itself: the agent, a compaction, or a move in the tree.
    pub floor: tokio::sync::Mutex<()>,
    /// Held from when the agent leaves the floor until the plugins have heard of that.
    pub settling: tokio::sync::Mutex<()>,
    /// The caller's, which ends the run.
    outer_stopper: Stopper,
    /// Set while the agent works.
    work: Mutex<Option<Work>>,
    /// Why a plugin ended the run.
    failure: Mutex<Option<Fault>>,
}

struct Work {
    /// The number of the input that began it.
    trigger: u32,
    /// Also fires when a plugin stops the agent.
    stopper: Stopper,
    loadout: Option<Arc<Loadout>>,
    /// What has joined the thread since the last `AgentStart`.
    new_messages: Vec<Arc<Message>>,
}

impl Run {
    /// Deals with every input. The run ends as the agent's last piece of work did.
    async fn serve(&self) -> Result<(), Fault> {
        self.state.start().await;
        let work = async {
            let (mut ended, mut failed) = (Ok(()), None);
            loop {
                match self.outer_stopper.unless_cancelled(self.inbox.next_task()).await? {
                    Task::Notices => self.pass_notices().await,
                    Task::Agent(trigger) => {
                        // After a crash, this work is tried again, and no longer what failed before it.
                        if let Some(earlier) = failed {
                            self.inbox.move_to(earlier, Stage::Done);
                        }
                        let seq = trigger.item.seq;
                        ended = self.set_to_work(trigger).await;
                        failed = ended.is_err().then_some(seq);
                    }
                    Task::Done => return ended,
                }
                if ended.as_ref().is_err_and(|fault| !fault.code.leaves_room_for_more()) {
                    return ended;
                }
            }
        };
        tokio::select! {
            biased;
            fault = self.take_in() => Err(fault),
            ended = work => ended,
            fault = self.journal.keep_saving() => Err(fault),
        }
    }

    async fn set_to_work(&self, trigger: Trigger) -> Result<(), Fault> {
        let floor = self.floor.lock().await;
        self.state.start().await;
        let seq = trigger.item.seq;
        if let Err(fault) = self.state.models.client().await {
            // A prompt that no model can be asked stays out of the thread.
            if !self.journal.resumed {
                self.inbox.move_to(seq, Stage::Done);
            }
            return Err(fault);
        }

        let stopper = self.outer_stopper.child();
        if self.journal.aborted_input == Some(seq) {
            stopper.cancel();
        }
        *self.work.lock() = Some(Work { trigger: seq, stopper, loadout: None, new_messages: Vec::new() });
        let mut ended = self.drive(trigger).await;
        if let Err(fault) = &mut ended {
            if fault.code == FaultCode::Cancelled && self.is_aborted() {
                *fault = Fault::aborted();
            }
            self.set_aside_unanswered_input(fault);
        }
        let aborted = self.is_aborted() || ended.as_ref().is_err_and(|fault| fault.code == FaultCode::Cancelled);
        if ended.as_ref().is_err_and(|fault| fault.code == FaultCode::StorageFailed) {
            return ended;
        }
        // Work that failed stays active, so that a crash now leads to another try and not to a false success.
        if ended.is_ok() {
            self.inbox.move_to(seq, Stage::Done);
        }
        *self.work.lock() = None;
        self.inbox.settle(ended.is_ok());
        self.add_asides();
        let _settling = self.settling.lock().await;
        drop(floor);
        self.emit(Event::AgentSettled { aborted }).await;
        ended
    }

    /// Stops the agent's current work, and leaves the run open.
    pub fn interrupt(&self) {
        if let Some(work) = &*self.work.lock() {
            work.stopper.cancel();
        }
    }

    /// As [`Self::interrupt`], and the work stays stopped after a crash.
    pub fn abort(&self) {
        if let Some(work) = &*self.work.lock() {
            self.journal.abort_input(work.trigger);
            work.stopper.cancel();
        }
    }

    /// Whether a plugin has stopped the agent's current work, and nobody the run.
    fn is_aborted(&self) -> bool {
        !self.outer_stopper.is_cancelled() && self.work.lock().as_ref().is_some_and(|work| work.stopper.is_cancelled())
    }

    /// The one for whatever the run is doing now.
    pub fn stopper(&self) -> Stopper {
        self.work.lock().as_ref().map_or(&self.outer_stopper, |work| &work.stopper).clone()
    }

    pub fn current_loadout(&self) -> Option<Arc<Loadout>> {
        self.work.lock().as_ref()?.loadout.clone()
    }

    fn latest_step(&self) -> Option<Step> {
        self.state.history().branch.latest_step()
    }
}
