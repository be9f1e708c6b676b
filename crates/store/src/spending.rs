//! Cost is reserved before a model request and settled after it.

use crate::lease::RunKey;
use crate::owners::Owners;
use crate::{StoreError, Tx};

crate::statements! {
    ADD_REQUEST = "INSERT INTO model_requests
        (workspace_id, run_id, seq, model, month, reserved, created_at, member_id, child_id)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
    RUN_SPENDING = "SELECT COUNT(*), COUNT(*) - COUNT(cost), CAST(COALESCE(SUM(COALESCE(cost, reserved)), 0) AS BIGINT)
        FROM model_requests WHERE workspace_id = $1 AND run_id = $2";
    SETTLE_REQUEST = "UPDATE model_requests SET cost = $4, usage = $5
        WHERE workspace_id = $1 AND run_id = $2 AND seq = $3 AND cost IS NULL";
    CORRECT_MONTH = "INSERT INTO monthly_spending (workspace_id, month, committed)
        SELECT workspace_id, month, $4 - reserved FROM model_requests
        WHERE workspace_id = $1 AND run_id = $2 AND seq = $3 AND cost IS NULL AND reserved <> $4
        ON CONFLICT (workspace_id, month) DO UPDATE SET committed = monthly_spending.committed + excluded.committed";
    ABANDON_REQUESTS = "UPDATE model_requests SET cost = reserved
        WHERE workspace_id = $1 AND run_id = $2 AND cost IS NULL";
    RUNS_IN_FLIGHT = "SELECT r.id, r.owner FROM runs r
        WHERE r.workspace_id = $1 AND r.finished_at IS NULL AND r.state = 'running' AND EXISTS (SELECT 1
        FROM model_requests m WHERE m.workspace_id = $1 AND m.run_id = r.id AND m.cost IS NULL AND m.reserved > 0)";
    ADD_TO_MONTH = "INSERT INTO monthly_spending (workspace_id, month, committed) VALUES ($1, $2, $3)
        ON CONFLICT (workspace_id, month) DO UPDATE SET committed = monthly_spending.committed + excluded.committed";
    LOCK_MONTH = "SELECT committed FROM monthly_spending WHERE workspace_id = $1 AND month = $2 FOR UPDATE";
}

/// Millionths of a US dollar.
pub type Micros = i64;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub per_run: Micros,
    /// For the whole workspace, by UTC month.
    pub per_month: Option<Micros>,
    pub requests_per_run: u32,
}

pub struct Reservation {
    pub model: String,
    /// The most that the request could cost.
    pub wanted: Micros,
    /// Below this, the request is not worth making.
    pub least: Micros,
    pub budget: Budget,
    /// The child run that makes the request within this run's budget.
    pub child: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Grant {
    /// `amount` lies between the least and the wanted. `request` names the reservation when it is settled.
    Reserved {
        request: u32,
        amount: Micros,
    },
    /// Requests in flight may give back enough. Ask again.
    Wait,
    OverRunBudget,
    OverMonthBudget,
    TooManyRequests,
}

pub(crate) fn reserve(tx: &Tx, owners: &Owners, run: &RunKey, asked: &Reservation) -> Result<Grant, StoreError> {
    let (RunKey { workspace, id, member, .. }, Reservation { model, wanted, least, budget, child }) = (run, asked);
    let now = jiff::Timestamp::now();
    let month = month_of(now);

    let spending = tx.one(RUN_SPENDING, &[workspace, id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let (request, in_flight, committed): (u32, u32, Micros) = spending.unwrap_or_default();
    if request >= budget.requests_per_run {
        return Ok(Grant::TooManyRequests);
    }
    let left_in_run = (budget.per_run - committed).max(0);
    let left_in_month = match budget.per_month {
        Some(limit) => (limit - lock_month(tx, workspace, &month)?).max(0),
        None => Micros::MAX,
    };

    let amount = left_in_run.min(*wanted);
    if (amount < *wanted && in_flight > 0) || (left_in_month < amount && any_in_flight(tx, owners, workspace)?) {
        return Ok(Grant::Wait);
    }
    if left_in_run < *least {
        return Ok(Grant::OverRunBudget);
    }
    if left_in_month < *least {
        return Ok(Grant::OverMonthBudget);
    }
    let amount = amount.min(left_in_month);
    tx.execute(ADD_REQUEST, &[workspace, id, &request, model, &month, &amount, &now.as_millisecond(), member, child])?;
    add_to_month(tx, workspace, &month, amount)?;
    Ok(Grant::Reserved { request, amount })
}

pub(crate) fn settle(tx: &Tx, run: &RunKey, request: u32, cost: Micros, usage: &str) -> Result<(), StoreError> {
    tx.execute(CORRECT_MONTH, &[&run.workspace, &run.id, &request, &cost])?;
    tx.execute(SETTLE_REQUEST, &[&run.workspace, &run.id, &request, &cost, &usage]).map(drop)
}

/// Counts a run's requests in flight at their reservations.
pub(crate) fn abandon(tx: &Tx, workspace: &str, run_id: &str) -> Result<(), StoreError> {
    tx.execute(ABANDON_REQUESTS, &[&workspace, &run_id]).map(drop)
}

pub(crate) fn month_of(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m").to_string()
}

/// What the month has committed. No other transaction can change that until this one ends.
pub(crate) fn lock_month(tx: &Tx, workspace: &str, month: &str) -> Result<Micros, StoreError> {
    loop {
        if let Some(committed) = tx.one(LOCK_MONTH, &[&workspace, &month], |row| row.get(0))? {
            return Ok(committed);
        }
        tx.execute(ADD_TO_MONTH, &[&workspace, &month, &0])?;
    }
}

pub(crate) fn add_to_month(tx: &Tx, workspace: &str, month: &str, amount: Micros) -> Result<(), StoreError> {
    if amount != 0 {
        tx.execute(ADD_TO_MONTH, &[&workspace, &month, &amount])?;
    }
    Ok(())
}

/// A dead process's reservations will never be given back, so nobody waits for them.
fn any_in_flight(tx: &Tx, owners: &Owners, workspace: &str) -> Result<bool, StoreError> {
    let runs = tx.all(RUNS_IN_FLIGHT, &[&workspace], |row| Ok((row.get::<String>(0)?, row.get::<String>(1)?)))?;
    for (run_id, owner) in runs {
        if owners.is_executing(tx, &owner, &run_id)? {
            return Ok(true);
        }
    }
    Ok(false)
}
