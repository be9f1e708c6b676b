//! What a member or a workspace has spent on models.

mod tool;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::Offset;
use pier_store::{Certainty, CostGroup, Micros};
use serde::{Deserialize, Serialize, Serializer};
use utoipa::{IntoParams, ToSchema};

pub(crate) use tool::CostTool;

use crate::{Actor, Service, ServiceError};

const DAY_MS: i64 = 86_400_000;
const NOTE: &str = "Worked out from the models' listed prices. It is not an invoice.";

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    #[serde(default)]
    #[param(inline, required = false)]
    pub scope: UsageScope,
    #[serde(default)]
    #[param(inline, required = false)]
    pub period: UsagePeriod,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsageScope {
    #[default]
    #[serde(rename = "self")]
    Own,
    /// For owners and admins.
    Workspace,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum UsagePeriod {
    Today,
    #[default]
    Month,
    /// All that retention has left.
    Retained,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageReport {
    #[serde(flatten)]
    pub summary: UsageSummary,
    /// Named by date. Days without a request are left out.
    pub by_day: Vec<NamedCosts>,
    /// Named by member id. Runs from the command line have an empty name.
    pub by_member: Vec<NamedCosts>,
}

/// The part that a model is given.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageSummary {
    currency: &'static str,
    scope: UsageScope,
    period: UsagePeriod,
    timezone: &'static str,
    #[schema(value_type = Option<String>, format = DateTime)]
    start: Option<Timestamp>,
    #[schema(value_type = String, format = DateTime)]
    as_of: Timestamp,
    totals: Costs,
    by_model: Vec<NamedCosts>,
    /// For the workspace, and for this month whatever the period.
    #[serde(skip_serializing_if = "Option::is_none")]
    monthly_budget: Option<MonthlyBudget>,
    note: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct NamedCosts {
    name: String,
    #[serde(flatten)]
    costs: Costs,
}

/// Requests in flight, and those whose outcome is unknown, count at what was reserved for them.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    calls: i64,
    settled_calls: i64,
    reserved_calls: i64,
    unknown_calls: i64,
    settled_usd: Dollars,
    reserved_usd: Dollars,
    unknown_usd: Dollars,
    accounted_usd: Dollars,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MonthlyBudget {
    /// Null without a limit.
    limit_usd: Option<Dollars>,
    accounted_usd: Dollars,
    remaining_usd: Option<Dollars>,
}

/// US dollars, to a millionth.
#[derive(Default, ToSchema)]
#[schema(value_type = f64)]
pub struct Dollars(pub(crate) Micros);

impl Service {
    pub async fn usage(&self, by: &Actor, query: UsageQuery) -> Result<UsageReport, ServiceError> {
        query.authorize(by)?;
        let (UsageQuery { scope, period }, workspace, now) = (query, &by.workspace, Timestamp::now());
        let (member, start) = ((scope == UsageScope::Own).then(|| by.member.clone()), period.start_ms(now));
        let groups = self.store.costs(&workspace.id, member, start.unwrap_or(0)).await?;

        let mut totals = Costs::default();
        groups.iter().for_each(|group| totals.add(group));
        let monthly_budget = match scope {
            UsageScope::Own => None,
            UsageScope::Workspace => {
                let spent = self.store.month_spending(&workspace.id, now).await?;
                let limit = workspace.engine.policy.budget.per_month;
                let remaining_usd = limit.map(|limit| Dollars((limit - spent).max(0)));
                Some(MonthlyBudget { limit_usd: limit.map(Dollars), accounted_usd: Dollars(spent), remaining_usd })
            }
        };
        let summary = UsageSummary {
            currency: "USD",
            scope,
            period,
            timezone: "UTC",
            start: start.map(crate::time),
            as_of: now,
            totals,
            by_model: sum_by(&groups, |group| group.model.clone()),
            monthly_budget,
            note: NOTE,
        };
        let date = |group: &CostGroup| crate::time(i64::from(group.day) * DAY_MS).strftime("%Y-%m-%d").to_string();
        let by_member = sum_by(&groups, |group| group.member.clone().unwrap_or_default());
        Ok(UsageReport { summary, by_day: sum_by(&groups, date), by_member })
    }
}

impl UsageQuery {
    fn authorize(self, by: &Actor) -> Result<(), ServiceError> {
        if self.scope == UsageScope::Workspace && !by.is_admin() {
            return Err(ServiceError::forbidden("only an owner or an admin may see the workspace's costs"));
        }
        Ok(())
    }
}

impl UsagePeriod {
    fn start_ms(self, now: Timestamp) -> Option<i64> {
        let days_before = match self {
            Self::Today => 0,
            Self::Month => i64::from(Offset::UTC.to_datetime(now).day()) - 1,
            Self::Retained => return None,
        };
        Some((now.as_millisecond() / DAY_MS - days_before) * DAY_MS)
    }
}

impl Costs {
    fn add(&mut self, group: &CostGroup) {
        let (calls, cost) = match group.certainty {
            Certainty::Settled => (&mut self.settled_calls, &mut self.settled_usd),
            Certainty::Reserved => (&mut self.reserved_calls, &mut self.reserved_usd),
            Certainty::Unknown => (&mut self.unknown_calls, &mut self.unknown_usd),
        };
        *calls += group.requests;
        cost.0 += group.cost;
        self.calls += group.requests;
        self.accounted_usd.0 += group.cost;
    }
}

impl Serialize for Dollars {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0 as f64 / pier_core::micros(1.0) as f64)
    }
}

/// Sorted by name.
fn sum_by(groups: &[CostGroup], name: impl Fn(&CostGroup) -> String) -> Vec<NamedCosts> {
    let mut sums = BTreeMap::<_, Costs>::new();
    groups.iter().for_each(|group| sums.entry(name(group)).or_default().add(group));
    sums.into_iter().map(|(name, costs)| NamedCosts { name, costs }).collect()
}

#[cfg(test)]
mod tests {
    use super::UsagePeriod;

    #[test]
    fn periods_start_at_midnight_in_utc() {
        let now = "2028-02-29T23:59:59.999Z".parse().unwrap();
        let start = |period: UsagePeriod| period.start_ms(now).map(|start| crate::time(start).to_string());

        assert_eq!(start(UsagePeriod::Today).as_deref(), Some("2028-02-29T00:00:00Z"));
        assert_eq!(start(UsagePeriod::Month).as_deref(), Some("2028-02-01T00:00:00Z"));
        assert_eq!(start(UsagePeriod::Retained), None);
    }
}
