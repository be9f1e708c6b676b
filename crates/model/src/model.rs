use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A chat model. Its JSON is Pi's `Model`, and holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub name: String,
    pub api: String,
    pub provider: String,
    pub base_url: String,
    pub reasoning: bool,
    pub input: Vec<Modality>,
    pub cost: Prices,
    pub context_window: u64,
    pub max_tokens: u64,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub thinking_level_map: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub compat: Map<String, Value>,
    /// Extra request fields for the OpenAI APIs, such as `temperature`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub sampling_params: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub sampling_params_by_thinking_level: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modality {
    Text,
    Image,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
}

/// Rates for the whole of a request whose input is larger than a threshold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PriceTier {
    pub input_tokens_above: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Model {
    /// Whether it only stands for the models that a plugin picks, request by request.
    pub fn is_virtual(&self) -> bool {
        self.api == "pi-virtual"
    }

    /// `provider/id`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

impl Prices {
    /// The rates of a request with this many input tokens, cached ones included.
    pub fn rates_for(&self, input_tokens: u64) -> Rates {
        let reached = self.tiers.iter().filter(|tier| input_tokens > tier.input_tokens_above);
        reached.max_by_key(|tier| tier.input_tokens_above).map_or(self.rates, |tier| tier.rates)
    }
}
