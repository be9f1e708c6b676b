//! What a model request may cost, and how long a reply that buys.
//!
//! Prices are dollars per million tokens, so a price times a token count is in millionths of a dollar.

use std::sync::Arc;

use pier_model::{AssistantMessage, Model, Usage};
use pier_store::{Budget, Micros, Reservation};

use crate::engine::micros;
use crate::tokens::{self, Size};

/// A reply with less room than this is not worth paying for.
pub(super) const LEAST_OUTPUT: u64 = 1_024;
/// A request with an unknown outcome counts at its reservation. So that a run outlasts its retries,
/// output beyond `USUAL_OUTPUT` may take only this share of its budget.
const BUDGET_SHARES: f64 = 8.0;
const USUAL_OUTPUT: u64 = 16_384;

pub(super) struct Allowance {
    model: Arc<Model>,
    size: Size,
    budget: Budget,
    input_cost: f64,
    output_price: f64,
    wanted_tokens: u64,
}

impl Allowance {
    pub fn new(model: Arc<Model>, size: Size, limit: Option<u64>, budget: Budget) -> Self {
        let rates = model.cost.rates_for(size.at_most());
        let input_cost = size.at_most() as f64 * rates.input.max(rates.cache_write);
        // Some servers refuse a request whose input and allowance together pass the window.
        let room = model.context_window.saturating_sub(size.likely() + LEAST_OUTPUT).max(LEAST_OUTPUT);
        let mut wanted_tokens = model.max_tokens.min(room).min(limit.unwrap_or(u64::MAX));
        if rates.output > 0.0 {
            let share = budget.per_run as f64 / BUDGET_SHARES / rates.output;
            wanted_tokens = wanted_tokens.min(USUAL_OUTPUT.max(share as u64));
        }
        Self { model, size, budget, input_cost, output_price: rates.output, wanted_tokens }
    }

    pub fn reservation(&self) -> Reservation {
        Reservation {
            model: self.model.full_name(),
            wanted: self.cost_with(self.wanted_tokens),
            least: self.cost_with(self.wanted_tokens.min(LEAST_OUTPUT)),
            budget: self.budget,
            child: None,
        }
    }

    pub fn max_tokens(&self, reserved: Micros) -> u64 {
        if reserved >= self.cost_with(self.wanted_tokens) {
            return self.wanted_tokens;
        }
        ((reserved as f64 - self.input_cost) / self.output_price) as u64
    }

    /// Whether `reserved` buys nearly all that is wanted.
    pub fn fits(&self, reserved: Micros) -> bool {
        reserved >= self.cost_with(self.wanted_tokens - self.wanted_tokens / 10)
    }

    /// What a whole reply cost. Where the provider reported no cost or no usage, Pier works it out.
    pub fn cost_of(&self, reply: &AssistantMessage) -> Micros {
        let mut usage = reply.usage;
        if usage.cost.total > 0.0 {
            return micros(usage.cost.total);
        }
        if usage.context_tokens() == 0 {
            usage = Usage { input: self.size.likely(), output: tokens::of_blocks(&reply.content), ..usage };
        }
        micros(usage.priced(&self.model.cost).cost.total)
    }

    fn cost_with(&self, output_tokens: u64) -> Micros {
        (self.input_cost + output_tokens as f64 * self.output_price).ceil() as Micros
    }
}
