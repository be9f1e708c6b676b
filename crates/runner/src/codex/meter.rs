use std::collections::BTreeMap;

use async_trait::async_trait;
use pier_model::{Prices, Usage, is_credential};
use serde_json::Value;

/// The least allowance in which a model can reason and still answer.
const LEAST_OUTPUT: u64 = 1024;

/// A model behind OpenAI's Responses API.
#[derive(Clone)]
pub struct Provider {
    /// Such as `https://api.openai.com/v1`.
    pub base_url: String,
    /// Empty if there is none, or `headers` has it.
    pub key: String,
    pub headers: BTreeMap<String, String>,
    pub model: String,
    pub prices: Prices,
    pub max_output_tokens: u64,
    /// Of reasoning, such as `high`.
    pub effort: Option<String>,
}

/// The budget that a turn's model requests are charged to.
#[async_trait]
pub trait Meter: Send + Sync {
    /// Holds between `least` and `most` dollars for one request, or says why it cannot.
    async fn reserve(&self, least: f64, most: f64) -> Result<Reservation, String>;

    /// Follows every reservation, even once the turn is dropped. Without `usage` the outcome is unknown, and the
    /// reservation counts.
    async fn settle(&self, reservation: Reservation, usage: Option<Usage>);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reservation {
    pub id: String,
    pub dollars: f64,
}

impl Provider {
    /// The key, and what follows a scheme such as `Bearer` in the headers that are credentials.
    pub(super) fn secrets(&self) -> impl Iterator<Item = &str> {
        let headers = self.headers.iter().filter(|(name, _)| is_credential(name));
        headers.filter_map(|(_, value)| value.split_whitespace().next_back()).chain([self.key.trim()])
    }

    /// Reserves for a request, at a token a byte. Also gives the output tokens that the reservation covers.
    pub(super) async fn reserve(&self, meter: &dyn Meter, bytes: usize) -> Result<(Reservation, u64), String> {
        let rates = self.prices.rates_for(bytes as u64);
        let input = bytes as f64 * rates.input.max(rates.cache_write) / 1e6;
        let cost = |output: u64| input + output as f64 * rates.output / 1e6;
        let (least, most) = (LEAST_OUTPUT.min(self.max_output_tokens), self.max_output_tokens);
        let reservation = meter.reserve(cost(least), cost(most)).await?;
        let covered = match reservation.dollars >= cost(most) {
            true => most,
            false => ((reservation.dollars - input) * 1e6 / rates.output) as u64,
        };
        Ok((reservation, covered.clamp(least, most)))
    }

    /// Prices a response's `usage`.
    pub(super) fn usage(&self, reported: &Value) -> Option<Usage> {
        let cached = |name: &str| reported["input_tokens_details"][name].as_u64().unwrap_or(0);
        let (cache_read, cache_write) = (cached("cached_tokens"), cached("cache_write_tokens"));
        let usage = Usage {
            input: reported["input_tokens"].as_u64()?.saturating_sub(cache_read).saturating_sub(cache_write),
            output: reported["output_tokens"].as_u64()?,
            cache_read,
            cache_write,
            reasoning: reported["output_tokens_details"]["reasoning_tokens"].as_u64(),
            ..Usage::default()
        };
        Some(usage.priced(&self.prices))
    }
}
