//! One model request, the agent's or a plugin's: reserved, streamed, then settled.
//!
//! A plugin's provider may hand its request on to a built-in API. That second request runs on the reservation of
//! the first where it fits, and otherwise has its own, whose cost is taken off the first's. Either way it is paid once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pier_model::{
    AssistantMessage, Client, Extras, ModelError, Reply, Request, StopReason, StreamEvent, ThinkingLevel, Usage,
};
use pier_store::{Grant, Micros};

use super::allowance::Allowance;
use crate::engine::dollars;
use crate::run::Run;
use crate::tokens::Size;
use crate::{Fault, FaultCode, ModelInput, Stopper};

/// How often a request asks whether others have given their reservations back.
const BUDGET_POLL: Duration = Duration::from_millis(50);

pub(super) enum Asker {
    Agent(Stopper),
    /// `within` is the request that the plugin is serving, as a provider, by making this one.
    Plugin {
        within: Option<u32>,
    },
}

/// The requests under way that may be waiting for a plugin, and so for that plugin's own requests.
#[derive(Default)]
pub(super) struct Tabs(Mutex<Vec<Arc<Tab>>>);

struct Tab {
    request: u32,
    reserved: Micros,
    /// Whether a plugin's provider serves the request.
    may_delegate: bool,
    delegated: Mutex<Delegated>,
}

#[derive(Clone, Copy, Default)]
struct Delegated {
    /// The cost of the request that ran on this one's reservation.
    covered: Option<Micros>,
    /// The cost of those that had their own.
    apart: Micros,
}

enum Account {
    Own { tab: Arc<Tab>, within: Option<Arc<Tab>> },
    Covered(Arc<Tab>),
}

/// Settles when it is dropped. A request that was sent and did not end counts at its reservation.
pub(super) struct Metered {
    run: Arc<Run>,
    client: Client,
    allowance: Allowance,
    account: Account,
    thinking: ThinkingLevel,
    began: Instant,
    reply: Option<Box<dyn Reply>>,
    cost: Micros,
    usage: Usage,
}

pub(super) enum Ending {
    Whole,
    Failed(ModelError),
    Cancelled(Fault),
}

impl Metered {
    /// `limit` bounds the reply's tokens, beside the model's limit and the budget.
    pub async fn reserve(
        run: Arc<Run>,
        client: Client,
        size: Size,
        limit: Option<u64>,
        asker: Asker,
    ) -> Result<Self, Fault> {
        let allowance = Allowance::new(client.model().clone(), size, limit, run.state.engine.policy.budget);
        let tabs = &run.state.models.tabs;
        let within = if let Asker::Plugin { within: Some(request) } = asker { tabs.serving(request) } else { None };
        let account = match within {
            Some(tab) if !client.is_plugins() && allowance.fits(tab.reserved) && tab.lend() => Account::Covered(tab),
            within => {
                let (request, reserved) = reserve(&run, &allowance, &asker).await?;
                let may_delegate = client.is_plugins();
                let tab = Arc::new(Tab { request, reserved, may_delegate, delegated: Mutex::default() });
                if may_delegate || matches!(asker, Asker::Agent(_)) {
                    tabs.0.lock().push(tab.clone());
                }
                Account::Own { tab, within }
            }
        };
        let (thinking, began, usage) = (ThinkingLevel::Off, Instant::now(), Usage::default());
        Ok(Self { run, client, allowance, account, thinking, began, reply: None, cost: 0, usage })
    }

    pub fn max_tokens(&self) -> u64 {
        self.allowance.max_tokens(self.tab().reserved)
    }

    /// Whether the provider accepted the request.
    pub fn has_begun(&self) -> bool {
        self.reply.is_some()
    }

    /// Gives the reply as it starts, with no content.
    pub async fn send(
        &mut self,
        ModelInput { system, tools, messages }: &ModelInput,
        thinking: ThinkingLevel,
        session_id: Option<&str>,
        mut extras: Extras,
    ) -> Result<AssistantMessage, ModelError> {
        (self.cost, self.thinking) = (self.tab().reserved, self.client.model().clamp_thinking(thinking));
        extras.origin.request = self.tab().request;
        let request = Request { system, messages, tools, thinking, max_tokens: self.max_tokens(), session_id };
        let reply = self.reply.insert(self.client.send_with(request, &extras).await?);
        Ok(AssistantMessage { content: Vec::new(), thinking_level: None, ..reply.message().clone() })
    }

    /// The next change, with the usage so far.
    pub async fn next(&mut self) -> Result<Option<(StreamEvent, Usage)>, ModelError> {
        let Some(reply) = &mut self.reply else { return Ok(None) };
        Ok(reply.next().await?.map(|event| (event, reply.message().usage)))
    }

    /// The reply is as far as it got. Its stop reason tells if it failed or was cancelled.
    pub fn finish(mut self, ending: Ending) -> (AssistantMessage, Option<ModelError>) {
        let arrived = self.reply.as_ref().map(|reply| reply.message().clone());
        let mut reply = arrived.unwrap_or_else(|| AssistantMessage::pending(self.client.model()));
        (reply.thinking_level, self.usage) = (Some(self.thinking), reply.usage);
        reply.duration_ms = self.began.elapsed().as_millis().try_into().ok();
        let mut failure = None;
        match ending {
            Ending::Whole => self.cost = self.allowance.cost_of(&reply),
            Ending::Failed(mut error) => {
                self.run.state.engine.secrets.redact_in_place(&mut error.message);
                (reply.stop_reason, reply.error_message) = (StopReason::Error, Some(error.message.clone()));
                // The request that a provider handed on knows better whether it was billed.
                let was_handed_on = self.client.is_plugins() && self.tab().delegated.lock().covered.is_some();
                if !error.may_be_billed || was_handed_on {
                    self.cost = 0;
                }
                failure = Some(error);
            }
            Ending::Cancelled(fault) => {
                (reply.stop_reason, reply.error_message) = (StopReason::Aborted, Some(fault.message));
            }
        }
        (reply, failure)
    }

    fn tab(&self) -> &Tab {
        let (Account::Own { tab, .. } | Account::Covered(tab)) = &self.account;
        tab
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        match &self.account {
            Account::Covered(tab) => tab.delegated.lock().covered = Some(self.cost),
            Account::Own { tab, within } => {
                self.run.state.models.tabs.0.lock().retain(|open| !Arc::ptr_eq(open, tab));
                let Delegated { covered, apart } = *tab.delegated.lock();
                let cost = (self.cost - apart).max(covered.unwrap_or(0));
                within.iter().for_each(|outer| outer.delegated.lock().apart += cost + apart);
                // The provider reports the tokens of what it handed on.
                let usage = if within.is_some() { Usage::default() } else { self.usage };
                self.run.principal().inspect(|payer| payer.journal.settle(tab.request, cost, usage));
                if self.run.state.parent.is_some() {
                    self.run.journal.count_usage(usage);
                }
            }
        }
    }
}

impl Tabs {
    fn serving(&self, request: u32) -> Option<Arc<Tab>> {
        self.0.lock().iter().rfind(|tab| tab.request == request && tab.may_delegate).cloned()
    }
}

impl Tab {
    /// A reservation covers one request, which counts in full until it has ended.
    fn lend(&self) -> bool {
        let covered = &mut self.delegated.lock().covered;
        let is_free = covered.is_none();
        covered.get_or_insert(self.reserved);
        is_free
    }
}

async fn reserve(run: &Arc<Run>, allowance: &Allowance, asker: &Asker) -> Result<(u32, Micros), Fault> {
    let budget = run.state.engine.policy.budget;
    let over = |code, period: &str, limit, variable: &str| {
        let limit = dollars(limit);
        Err(Fault::new(
            code,
            format!("the {period}'s budget of ${limit} does not cover another model request ({variable})"),
        ))
    };
    let payer = run.principal().ok_or_else(Fault::cancelled)?;
    let child = run.state.parent.as_ref().map(|_| run.journal.run_id().to_owned());
    let mut wanted = allowance.reservation().wanted;
    while !matches!(asker, Asker::Agent(stopper) if stopper.is_cancelled()) {
        let reservation = pier_store::Reservation { wanted, child: child.clone(), ..allowance.reservation() };
        let least = reservation.least;
        let grant = payer.journal.reserve(reservation).await?;
        // A request in flight may be waiting for this plugin, so the plugin makes do with what is left beside it.
        let may_wait = matches!(asker, Asker::Agent(_)) || run.state.models.tabs.0.lock().is_empty();
        match grant {
            Grant::Reserved { request, amount } => return Ok((request, amount)),
            Grant::Wait if may_wait => tokio::time::sleep(BUDGET_POLL).await,
            Grant::Wait if wanted > least => wanted = least.max(wanted / 2),
            Grant::Wait => {
                let cause =
                    "the budget does not cover another model request beside the one under way (PIER_RUN_BUDGET_USD)";
                return Err(Fault::new(FaultCode::RunBudgetExceeded, cause));
            }
            Grant::OverRunBudget => {
                return over(FaultCode::RunBudgetExceeded, "run", budget.per_run, "PIER_RUN_BUDGET_USD");
            }
            Grant::OverMonthBudget => {
                let limit = budget.per_month.unwrap_or_default();
                return over(FaultCode::MonthBudgetExceeded, "month", limit, "PIER_MONTH_BUDGET_USD");
            }
            Grant::TooManyRequests => {
                let cause = format!("the run has made {} model requests (PIER_RUN_REQUESTS)", budget.requests_per_run);
                return Err(Fault::new(FaultCode::RequestLimitReached, cause));
            }
        }
    }
    Err(Fault::cancelled())
}
