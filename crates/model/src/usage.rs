use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::Prices;

/// Tokens and their cost. `input` leaves out the cached tokens, and `output` includes the reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `output` that was reasoning, where the API tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<u64>,
    pub total_tokens: u64,
    pub cost: Cost,
}

/// US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

impl Usage {
    /// These token counts with their total and their cost.
    pub fn priced(self, prices: &Prices) -> Self {
        let prompt = self.input.saturating_add(self.cache_read).saturating_add(self.cache_write);
        let rates = prices.rates_for(prompt);
        let dollars = |tokens: u64, rate: f64| tokens as f64 * rate / 1e6;
        let mut cost = Cost {
            input: dollars(self.input, rates.input),
            output: dollars(self.output, rates.output),
            cache_read: dollars(self.cache_read, rates.cache_read),
            cache_write: dollars(self.cache_write, rates.cache_write),
            total: 0.0,
        };
        cost.total = cost.input + cost.output + cost.cache_read + cost.cache_write;
        Self { total_tokens: prompt.saturating_add(self.output), cost, ..self }
    }

    /// The size of the context once the reply has joined it.
    pub fn context_tokens(&self) -> u64 {
        self.total_tokens.max(self.input + self.output + self.cache_read + self.cache_write)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.reasoning = other.reasoning.map(|more| self.reasoning.unwrap_or(0) + more).or(self.reasoning);
        self.total_tokens += other.total_tokens;
        self.cost.input += other.cost.input;
        self.cost.output += other.cost.output;
        self.cost.cache_read += other.cost.cache_read;
        self.cost.cache_write += other.cost.cache_write;
        self.cost.total += other.cost.total;
    }
}
