//! Model requests that no run makes. They count from the start as requests of unknown outcome, so a crash loses none.

use crate::spending::{add_to_month, lock_month, month_of};
use crate::usage::{Certainty, DAY_MS};
use crate::{Durability, Micros, Store, StoreError, Tx};

crate::statements! {
    ADD_TO_DAY = "INSERT INTO daily_costs (workspace_id, day, model, member_id, certainty, requests, cost)
        VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (workspace_id, day, model, member_id, certainty) DO UPDATE
        SET requests = daily_costs.requests + excluded.requests, cost = daily_costs.cost + excluded.cost";
    DROP_EMPTY = "DELETE FROM daily_costs WHERE workspace_id = $1 AND day = $2 AND requests = 0";
}

#[derive(Clone)]
pub struct Charge {
    pub workspace: String,
    pub member: String,
    pub model: String,
    pub amount: Micros,
    pub at: jiff::Timestamp,
}

impl Store {
    /// Charges as much of the amount as the month's `limit` leaves. `None` if that is below `least`.
    pub async fn charge(
        &self,
        wanted: Charge,
        least: Micros,
        limit: Option<Micros>,
    ) -> Result<Option<Charge>, StoreError> {
        let charge = move |tx: &Tx| {
            let committed = lock_month(tx, &wanted.workspace, &month_of(wanted.at))?;
            let amount = limit.map_or(wanted.amount, |limit| (limit - committed).max(0).min(wanted.amount));
            if amount < least {
                return Ok(None);
            }
            count(tx, &wanted, Certainty::Unknown, 1, amount)?;
            Ok(Some(Charge { amount, ..wanted.clone() }))
        };
        self.database.transact(Durability::Synced, charge).await
    }

    /// Puts the true cost in the place of a charge.
    pub async fn settle_charge(&self, charge: Charge, cost: Micros) -> Result<(), StoreError> {
        let settle = move |tx: &Tx| {
            count(tx, &charge, Certainty::Unknown, -1, -charge.amount)?;
            count(tx, &charge, Certainty::Settled, 1, cost)?;
            tx.execute(DROP_EMPTY, &[&charge.workspace, &day_of(&charge)]).map(drop)
        };
        self.database.transact(Durability::Written, settle).await
    }
}

fn count(tx: &Tx, charge: &Charge, certainty: Certainty, requests: i64, cost: Micros) -> Result<(), StoreError> {
    let Charge { workspace, member, model, at, .. } = charge;
    add_to_month(tx, workspace, &month_of(*at), cost)?;
    tx.execute(ADD_TO_DAY, &[workspace, &day_of(charge), model, member, &(certainty as i64), &requests, &cost])
        .map(drop)
}

fn day_of(charge: &Charge) -> i64 {
    charge.at.as_millisecond() / DAY_MS
}
