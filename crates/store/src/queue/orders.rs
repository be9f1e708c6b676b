//! Steering and stopping a run without its lease.

use super::turns;
use crate::lease::RunKey;
use crate::lease::change::PUT_INPUT;
use crate::{Durability, Row, Stage, Store, StoreError, Topic, Tx};

/// Steers are numbered from here, far from the inputs that a run numbers itself.
pub(crate) const FIRST_STEER: u32 = 1 << 31;

crate::statements! {
    LOCK_RUN = "SELECT state, owner, member_id, steers FROM runs WHERE workspace_id = $1 AND id = $2 FOR NO KEY UPDATE";
    COUNT_STEER = "UPDATE runs SET steers = steers + 1 WHERE workspace_id = $1 AND id = $2";
    STEERS_FROM = "SELECT seq, stage, body FROM inputs WHERE workspace_id = $1 AND run_id = $2 AND seq >= $3 ORDER BY seq";
    ASK_TO_STOP = "UPDATE runs SET cancelled = COALESCE(cancelled, $3) WHERE workspace_id = $1 AND id = $2";
}

/// An input that was sent from outside the lease. The run changes it by its number, like any other.
#[derive(Debug, PartialEq, Eq)]
pub struct Steer {
    pub seq: u32,
    pub stage: Stage,
    pub body: String,
}

pub struct Cancel {
    /// What the run's holder finds in its standing.
    pub reason: String,
    /// What the run ends with if it has not started.
    pub outcome: String,
    pub ending: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancelled {
    /// The run had not started, and is finished.
    Withdrawn,
    /// Whoever holds the run, now or next, is to stop it.
    Asked,
    TooLate,
}

struct Locked {
    state: String,
    owner: String,
    member: Option<String>,
    steers: u32,
}

impl Store {
    /// Stores one more input for a run of the service, which cannot finish without taking it.
    /// False if the run has finished or is a command line's.
    pub async fn steer_run(&self, workspace: &str, id: &str, body: String) -> Result<bool, StoreError> {
        let (workspace, id) = (workspace.to_owned(), id.to_owned());
        self.database.transact(Durability::Synced, move |tx| steer(tx, &workspace, &id, &body)).await
    }

    pub async fn cancel_run(&self, workspace: &str, id: &str, cancel: Cancel) -> Result<Cancelled, StoreError> {
        self.order(workspace, id, move |tx, workspace, id, run| match run.state.as_str() {
            "finished" => Ok(Cancelled::TooLate),
            "queued" => {
                turns::finish(tx, workspace, id, &cancel.outcome, Some(&cancel.ending)).map(|()| Cancelled::Withdrawn)
            }
            _ => {
                tx.announce(Topic::Orders(id.to_owned()));
                tx.execute(ASK_TO_STOP, &[&workspace, &id, &cancel.reason]).map(|_| Cancelled::Asked)
            }
        })
        .await
    }

    /// Finishes a run that this process admitted and nobody has claimed. Any other run is left alone.
    pub async fn withdraw(&self, workspace: &str, id: &str, outcome: String) -> Result<(), StoreError> {
        let me = self.owners.me.clone();
        self.order(workspace, id, move |tx, workspace, id, run| {
            if run.state == "queued" && run.owner == me {
                turns::finish(tx, workspace, id, &outcome, None)
            } else {
                Ok(())
            }
        })
        .await
    }

    async fn order<T: Send + 'static>(
        &self,
        workspace: &str,
        id: &str,
        give: impl Fn(&Tx, &str, &str, Locked) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (workspace, id) = (workspace.to_owned(), id.to_owned());
        let work = move |tx: &Tx| give(tx, &workspace, &id, lock(tx, &workspace, &id)?);
        self.database.transact(Durability::Synced, work).await
    }
}

fn lock(tx: &Tx, workspace: &str, id: &str) -> Result<Locked, StoreError> {
    let read =
        |row: &Row| Ok(Locked { state: row.get(0)?, owner: row.get(1)?, member: row.get(2)?, steers: row.get(3)? });
    tx.one(LOCK_RUN, &[&workspace, &id], read)?.ok_or_else(|| StoreError::NoSuchRun(id.to_owned()))
}

pub(crate) fn steer(tx: &Tx, workspace: &str, id: &str, body: &str) -> Result<bool, StoreError> {
    let run = lock(tx, workspace, id)?;
    if run.state == "finished" || run.member.is_none() {
        return Ok(false);
    }
    tx.execute(COUNT_STEER, &[&workspace, &id])?;
    tx.execute(PUT_INPUT, &[&workspace, &id, &(FIRST_STEER + run.steers), &body])?;
    tx.announce(Topic::Orders(id.to_owned()));
    Ok(true)
}

/// The steers from number `from` on, of a run that has been `sent` so many.
pub(crate) fn steers(tx: &Tx, run: &RunKey, from: u32, sent: u32) -> Result<Vec<Steer>, StoreError> {
    if from >= FIRST_STEER + sent {
        return Ok(Vec::new());
    }
    let read =
        |row: &Row| Ok(Steer { seq: row.get(0)?, stage: Stage::named(&row.get::<String>(1)?), body: row.get(2)? });
    tx.all(STEERS_FROM, &[&run.workspace, &run.id, &from], read)
}
