//! Sums of what model requests cost.

use crate::{Micros, Row, Store, StoreError, Tx, spending};

pub(crate) const DAY_MS: i64 = 86_400_000;

/// A request's [`Certainty`], by its number. One that a live process saw cut off was settled at its reservation.
macro_rules! certainty {
    () => {
        "CASE WHEN cost IS NULL THEN 0 WHEN usage IS NULL OR (cost = reserved AND cost > 0) THEN 1 ELSE 2 END"
    };
}

crate::statements! {
    // One statement, so that a run which finishes meanwhile is counted once.
    COSTS = concat!("SELECT day, model, NULLIF(member_id, ''), certainty, requests, cost FROM daily_costs
        WHERE workspace_id = $1 AND day >= $2 AND (member_id = $3 OR $3 IS NULL)
        UNION ALL SELECT created_at / 86400000, model, member_id, ", certainty!(), ", 1, COALESCE(cost, reserved)
        FROM model_requests WHERE workspace_id = $1 AND created_at / 86400000 >= $2 AND (member_id = $3 OR $3 IS NULL)
        AND run_id IN (SELECT id FROM runs WHERE workspace_id = $1 AND finished_at IS NULL)");
    ROLL_UP = concat!("INSERT INTO daily_costs (workspace_id, day, model, member_id, certainty, requests, cost)
        SELECT workspace_id, created_at / 86400000, model, COALESCE(member_id, ''), ", certainty!(), ",
        COUNT(*), SUM(cost) FROM model_requests WHERE workspace_id = $1 AND run_id = $2 GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (workspace_id, day, model, member_id, certainty) DO UPDATE
        SET requests = daily_costs.requests + excluded.requests, cost = daily_costs.cost + excluded.cost");
    FORGET_DAYS = "DELETE FROM daily_costs WHERE workspace_id = $1 AND day < $2";
    RUN_REQUESTS = concat!("SELECT created_at, model, ", certainty!(), ",
        COALESCE(cost, reserved), usage FROM model_requests WHERE workspace_id = $1 AND $2 IN (run_id, child_id)
        AND run_id = (SELECT COALESCE(parent_id, id) FROM runs WHERE workspace_id = $1 AND id = $2) ORDER BY seq");
    MONTH = "SELECT committed FROM monthly_spending WHERE workspace_id = $1 AND month = $2";
}

/// Requests of one UTC day, model and member whose cost is equally certain.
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
    Reserved = 0,
    /// Cut off, and counted at its reservation.
    Unknown = 1,
    Settled = 2,
}

pub struct RequestRecord {
    pub created_at: i64,
    pub model: String,
    pub certainty: Certainty,
    pub cost: Micros,
    pub usage: Option<String>,
}

impl Certainty {
    fn numbered(number: i64) -> Self {
        match number {
            0 => Self::Reserved,
            1 => Self::Unknown,
            _ => Self::Settled,
        }
    }
}

/// Adds a run's requests to their days, as it finishes. None of them may be in flight.
pub(crate) fn roll_up(tx: &Tx, workspace: &str, run_id: &str) -> Result<(), StoreError> {
    tx.execute(ROLL_UP, &[&workspace, &run_id]).map(drop)
}

/// Deletes the days that had ended by `before_ms`, except this month's.
pub(crate) fn forget_days(tx: &Tx, workspace: &str, before_ms: i64) -> Result<usize, StoreError> {
    let now = jiff::Timestamp::now();
    let first_of_month = now.as_millisecond() / DAY_MS - i64::from(jiff::tz::Offset::UTC.to_datetime(now).day() - 1);
    tx.execute(FORGET_DAYS, &[&workspace, &first_of_month.min(before_ms / DAY_MS)])
}

impl Store {
    /// In the order in which they were made, with those of the run's children.
    pub async fn run_requests(&self, workspace: &str, run_id: &str) -> Result<Vec<RequestRecord>, StoreError> {
        let (workspace, run_id) = (workspace.to_owned(), run_id.to_owned());
        let read = |row: &Row| {
            let (created_at, model, certainty) = (row.get(0)?, row.get(1)?, Certainty::numbered(row.get(2)?));
            Ok(RequestRecord { created_at, model, certainty, cost: row.get(3)?, usage: row.get(4)? })
        };
        self.database.read(move |tx| tx.all(RUN_REQUESTS, &[&workspace, &run_id], read)).await
    }

    /// From the UTC day that holds `since_ms`. With a `member`, only theirs.
    pub async fn costs(
        &self,
        workspace: &str,
        member: Option<String>,
        since_ms: i64,
    ) -> Result<Vec<CostGroup>, StoreError> {
        let workspace = workspace.to_owned();
        let sum = move |tx: &Tx| {
            tx.all(COSTS, &[&workspace, &(since_ms / DAY_MS), &member], |row| {
                let certainty = Certainty::numbered(row.get(3)?);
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
