//! Cost is reserved before a model request and settled after it.

use crate::lease::RunKey;
use crate::owners::Owners;
use crate::statements as sql;
use crate::{StoreError, Tx};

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
    let (RunKey { workspace, id, .. }, Reservation { model, wanted, least, budget }) = (run, asked);
    let now = jiff::Timestamp::now();
    let month = now.strftime("%Y-%m").to_string();

    let spending = tx.one(sql::RUN_SPENDING, &[workspace, id], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let (request, in_flight, committed): (u32, u32, Micros) = spending.unwrap_or_default();
    if request >= budget.requests_per_run {
        return Ok(Grant::TooManyRequests);
    }
    let left_in_run = (budget.per_run - committed).max(0);
    let left_in_month = match budget.per_month {
        Some(limit) => {
            (limit - tx.one(sql::MONTH_SPENDING, &[workspace, &month], |row| row.get(0))?.unwrap_or(0)).max(0)
        }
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
    tx.execute(sql::ADD_REQUEST, &[workspace, id, &request, model, &month, &amount, &now.as_millisecond()])?;
    add_to_month(tx, workspace, &month, amount)?;
    Ok(Grant::Reserved { request, amount })
}

pub(crate) fn settle(tx: &Tx, run: &RunKey, request: u32, cost: Micros, usage: &str) -> Result<(), StoreError> {
    let settled = tx.one(sql::SETTLE_REQUEST, &[&run.workspace, &run.id, &request, &cost, &usage], |row| {
        Ok((row.get::<String>(0)?, row.get::<Micros>(1)?))
    })?;
    settled.map_or(Ok(()), |(month, reserved)| add_to_month(tx, &run.workspace, &month, cost - reserved))
}

fn add_to_month(tx: &Tx, workspace: &str, month: &str, amount: Micros) -> Result<(), StoreError> {
    if amount != 0 {
        tx.execute(sql::ADD_TO_MONTH, &[&workspace, &month, &amount])?;
    }
    Ok(())
}

/// A dead process's reservations will never be given back, so nobody waits for them.
fn any_in_flight(tx: &Tx, owners: &Owners, workspace: &str) -> Result<bool, StoreError> {
    let runs = tx.all(sql::RUNS_IN_FLIGHT, &[&workspace], |row| Ok((row.get::<String>(0)?, row.get::<String>(1)?)))?;
    Ok(runs.iter().any(|(run_id, owner)| owners.is_executing(owner, run_id)))
}
