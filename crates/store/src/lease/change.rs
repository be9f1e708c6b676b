//! What a run writes.

use super::RunKey;
use crate::queue::waiting::{ADD_WAITING, TAKE_WAITING};
use crate::{Micros, StoreError, Topic, Tx, WaitingMessage, spending};

crate::statements! {
    ADD_ENTRY = "INSERT INTO entries (workspace_id, thread_id, seq, run_id, body) VALUES ($1, $2, $3, $4, $5)";
    PUT_INPUT = "INSERT INTO inputs (workspace_id, run_id, seq, stage, body) VALUES ($1, $2, $3, 'waiting', $4)
        ON CONFLICT (workspace_id, run_id, seq) DO UPDATE SET body = excluded.body";
    MOVE_INPUT = "UPDATE inputs SET stage = $4 WHERE workspace_id = $1 AND run_id = $2 AND seq = $3";
    ABORT_INPUT = "UPDATE runs SET aborted_input = $3 WHERE workspace_id = $1 AND id = $2";
    SELECT_MODEL = "UPDATE runs SET selection = $3 WHERE workspace_id = $1 AND id = $2";
    PIN_CATALOG = "UPDATE runs SET pinned = $3 WHERE workspace_id = $1 AND id = $2";
    RECORD_CALL = "INSERT INTO tool_calls (workspace_id, run_id, step, position, result) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (workspace_id, run_id, step, position) DO UPDATE SET result = excluded.result";
    FORGET_CALLS = "DELETE FROM tool_calls WHERE workspace_id = $1 AND run_id = $2 AND step = $3";
    RESET_CRASHES = "UPDATE runs SET crashes = 0 WHERE workspace_id = $1 AND id = $2";
    SUSPEND_RUN = "UPDATE runs SET state = 'suspended', due = $3 WHERE workspace_id = $1 AND id = $2";
}

/// One thing that a run writes.
#[derive(Debug)]
pub enum Change {
    /// The thread's entry number `seq`, counting from zero.
    Entry {
        seq: u32,
        body: String,
    },
    /// The run's input number `seq`. A new one is waiting.
    Input {
        seq: u32,
        body: String,
    },
    InputStage {
        seq: u32,
        stage: Stage,
    },
    /// A plugin has stopped the work on the input of this number.
    Aborted {
        seq: u32,
    },
    /// For the thread's next run.
    MessageLeft(WaitingMessage),
    /// A message that waited for this run has joined its inputs or the thread.
    MessageTaken {
        id: String,
    },
    /// The run's model and thinking level from now on.
    Selection(String),
    /// The digest of the catalog that the run must keep to.
    Pinned(String),
    /// Without a result, the call is about to run.
    Call {
        step: u32,
        position: u32,
        result: Option<String>,
    },
    /// The results of the step's calls have all joined the thread.
    StepClosed {
        step: u32,
    },
    /// The real cost of a model request.
    Settled {
        request: u32,
        cost: Micros,
        usage: String,
    },
    /// The run got somewhere, so its crashes so far are forgiven.
    Progress,
    /// The run is put down on purpose, for anyone to pick up. Requests in flight count at their reservations.
    Suspended,
}

/// How far a run has got with one of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Waiting,
    Active,
    Done,
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Active => "active",
            Self::Done => "done",
        }
    }

    pub(crate) fn named(name: &str) -> Self {
        [Self::Waiting, Self::Active].into_iter().find(|stage| stage.name() == name).unwrap_or(Self::Done)
    }
}

pub(super) fn apply(tx: &Tx, run: &RunKey, change: &Change) -> Result<(), StoreError> {
    let RunKey { workspace, thread_id, id, member } = run;
    match change {
        Change::Entry { seq, body } => tx.execute(ADD_ENTRY, &[workspace, thread_id, seq, id, body]),
        Change::Input { seq, body } => tx.execute(PUT_INPUT, &[workspace, id, seq, body]),
        Change::InputStage { seq, stage } => tx.execute(MOVE_INPUT, &[workspace, id, seq, &stage.name()]),
        Change::Aborted { seq } => tx.execute(ABORT_INPUT, &[workspace, id, seq]),
        Change::MessageLeft(message) => tx.execute(ADD_WAITING, &[workspace, thread_id, &message.id, &message.body]),
        Change::MessageTaken { id } => tx.execute(TAKE_WAITING, &[workspace, thread_id, id]),
        Change::Selection(selection) => tx.execute(SELECT_MODEL, &[workspace, id, selection]),
        Change::Pinned(digest) => tx.execute(PIN_CATALOG, &[workspace, id, digest]),
        Change::Call { step, position, result } => tx.execute(RECORD_CALL, &[workspace, id, step, position, result]),
        Change::StepClosed { step } => tx.execute(FORGET_CALLS, &[workspace, id, step]),
        Change::Settled { request, cost, usage } => return spending::settle(tx, run, *request, *cost, usage),
        Change::Progress => tx.execute(RESET_CRASHES, &[workspace, id]),
        Change::Suspended => {
            spending::abandon(tx, workspace, id)?;
            tx.announce(Topic::Work);
            tx.announce(Topic::Run(id.clone()));
            tx.execute(SUSPEND_RUN, &[workspace, id, &member.is_some()])
        }
    }
    .map(drop)
}
