//! Sums of what model requests cost.

use crate::{Micros, Store, StoreError, Tx, spending};

crate::statements! {
    COSTS = "SELECT created_at / 86400000, model, member_id,
        CASE WHEN cost IS NULL THEN 0 WHEN usage IS NULL THEN 1 ELSE 2 END,
        COUNT(*), CAST(SUM(COALESCE(cost, reserved)) AS BIGINT) FROM model_requests
        WHERE workspace_id = $1 AND created_at >= $2 AND (member_id = $3 OR $3 IS NULL) GROUP BY 1, 2, 3, 4";
    MONTH = "SELECT committed FROM monthly_spending WHERE workspace_id = $1 AND month = $2";
}

/// The requests of one UTC day, model and member whose cost is equally certain.
pub struct CostGroup {
    /// Since the Unix epoch.
    pub day: i32,
    pub model: String,
    /// `None` for the command line.
    pub member: Option<String>,
    pub certainty: Certainty,
    pub requests: i64,
    pub cost: Micros,
}

#[derive(Clone, Copy)]
pub enum Certainty {
    /// In flight, and counted at its reservation.
    Reserved,
    /// Ended without a usage, and counted at its reservation.
    Unknown,
    Settled,
}

impl Store {
    /// With a `member`, only theirs.
    pub async fn costs(
        &self,
        workspace: &str,
        member: Option<String>,
        since_ms: i64,
    ) -> Result<Vec<CostGroup>, StoreError> {
        let workspace = workspace.to_owned();
        let sum = move |tx: &Tx| {
            tx.all(COSTS, &[&workspace, &since_ms, &member], |row| {
                let certainty = match row.get::<i64>(3)? {
                    0 => Certainty::Reserved,
                    1 => Certainty::Unknown,
                    _ => Certainty::Settled,
                };
                let (day, model, member) = (row.get(0)?, row.get(1)?, row.get(2)?);
                Ok(CostGroup { day, model, member, certainty, requests: row.get(4)?, cost: row.get(5)? })
            })
        };
        self.database.read(sum).await
    }

    /// What counts against the budget of the UTC month that holds `time`.
    pub async fn month_spending(&self, workspace: &str, time: jiff::Timestamp) -> Result<Micros, StoreError> {
        let (workspace, month) = (workspace.to_owned(), spending::month_of(time));
        let committed = self.database.read(move |tx| tx.one(MONTH, &[&workspace, &month], |row| row.get(0)));
        committed.await.map(Option::unwrap_or_default)
    }
}
