//! The JSON that describes providers: in `models.json`, in a plugin's registration and in the catalog.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::setting::variables;
use crate::compat::Compat;
use crate::{Fence, Modality, Model, PriceTier, ThinkingLevel};

#[derive(Default, Deserialize)]
pub(super) struct ModelsFile {
    #[serde(deserialize_with = "in_order")]
    pub providers: Vec<(String, ProviderConfig)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ProviderConfig {
    pub base_url: Option<String>,
    pub api: Option<String>,
    pub api_key: Option<String>,
    pub auth_header: Option<bool>,
    pub headers: Headers,
    pub compat: CompatFlags,
    pub models: Option<Vec<ModelConfig>>,
    pub model_overrides: BTreeMap<String, ModelConfig>,
    // The rest are for plugins.
    pub default_model: Option<String>,
    /// The APIs that the plugin speaks itself.
    pub stream_apis: Vec<String>,
    pub has_login: bool,
    /// The plugin finds the key itself, and this is whether it has one.
    pub resolves_key: Option<bool>,
}

/// A model's definition, or changes to one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ModelConfig {
    pub id: String,
    r#type: ModelType,
    name: Option<String>,
    pub api: Option<String>,
    pub base_url: Option<String>,
    reasoning: Option<bool>,
    input: Option<Vec<Modality>>,
    cost: CostConfig,
    context_window: Option<NonZeroU64>,
    max_tokens: Option<NonZeroU64>,
    thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    sampling_params: Map<String, Value>,
    sampling_params_by_thinking_level: Map<String, Value>,
    compat: CompatFlags,
    pub headers: Headers,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ModelType {
    #[default]
    Chat,
    Image,
    Classifier,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CostConfig {
    input: Option<Price>,
    output: Option<Price>,
    cache_read: Option<Price>,
    cache_write: Option<Price>,
    tiers: Option<Vec<PriceTier>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Price(f64);

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct CompatFlags(pub Map<String, Value>);

/// Lowercase names, with values that are still to be resolved.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Headers(pub BTreeMap<String, String>);

impl ProviderConfig {
    pub fn chat_models(&self) -> impl DoubleEndedIterator<Item = &ModelConfig> {
        self.models.iter().flatten().filter(|model| model.r#type == ModelType::Chat)
    }

    /// The name and the setting of each header, the models' own included.
    pub fn all_headers(&self) -> impl Iterator<Item = (&String, &String)> {
        let of_models = self.chat_models().chain(self.model_overrides.values()).map(|model| &model.headers);
        of_models.chain([&self.headers]).flat_map(|headers| &headers.0)
    }

    /// Refuses settings through which the host would do more than their confined author could.
    pub fn check_within(&self, fence: &dyn Fence) -> Result<(), String> {
        let settings = || self.api_key.iter().chain(self.all_headers().map(|(_, setting)| setting));
        if settings().any(|setting| setting.starts_with('!')) {
            return Err("a confined extension cannot have a key or a header come from a !command".into());
        }
        let addresses = self.base_url.iter().chain(self.chat_models().filter_map(|model| model.base_url.as_ref()));
        let placeholders = addresses.flat_map(|url| url.split('{').skip(1).filter_map(|rest| rest.split('}').next()));
        let mut names = settings().flat_map(|setting| variables(setting)).chain(placeholders);
        names.find(|name| !fence.may_read(name)).map_or(Ok(()), |name| Err(format!("it needs the grant env={name}")))
    }

    pub fn definition(&self, id: &str) -> Option<&ModelConfig> {
        self.chat_models().rfind(|model| model.id == id)
    }
}

impl ModelConfig {
    /// Sets the fields that this has, apart from where the model is reached.
    pub fn apply_to(&self, model: &mut Model) {
        fn set<T>(field: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *field = value;
            }
        }
        let (cost, rates) = (&self.cost, &mut model.cost.rates);
        set(&mut rates.input, cost.input.map(|price| price.0));
        set(&mut rates.output, cost.output.map(|price| price.0));
        set(&mut rates.cache_read, cost.cache_read.map(|price| price.0));
        set(&mut rates.cache_write, cost.cache_write.map(|price| price.0));
        set(&mut model.cost.tiers, cost.tiers.clone());
        set(&mut model.name, self.name.clone());
        set(&mut model.reasoning, self.reasoning);
        set(&mut model.input, self.input.clone());
        set(&mut model.context_window, self.context_window.map(NonZeroU64::get));
        set(&mut model.max_tokens, self.max_tokens.map(NonZeroU64::get));
        let levels = self.thinking_level_map.iter().map(|(level, word)| (level.to_string(), word.clone().into()));
        model.thinking_level_map.extend(levels);
        model.sampling_params.extend(self.sampling_params.clone());
        merge(&mut model.sampling_params_by_thinking_level, &self.sampling_params_by_thinking_level);
        merge(&mut model.compat, &self.compat.0);
    }
}

/// Adds `changes` to `fields`. Where both have an object, its keys are added in turn.
pub(super) fn merge(fields: &mut Map<String, Value>, changes: &Map<String, Value>) {
    for (name, change) in changes {
        match (fields.entry(name).or_insert(Value::Null), change) {
            (Value::Object(inner), Value::Object(change)) => inner.extend(change.clone()),
            (field, _) => *field = change.clone(),
        }
    }
}

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        if price < 0.0 { Err("a price cannot be negative") } else { Ok(Self(price)) }
    }
}

impl TryFrom<Map<String, Value>> for CompatFlags {
    type Error = String;

    fn try_from(flags: Map<String, Value>) -> Result<Self, String> {
        Compat::parse(&flags).map(|_| Self(flags))
    }
}

/// Read by hand, because serde's errors quote the value, which may be a secret.
impl TryFrom<Value> for Headers {
    type Error = String;

    fn try_from(headers: Value) -> Result<Self, String> {
        let Value::Object(headers) = headers else { return Err("expected an object of names and values".into()) };
        let header = |(name, value): (String, Value)| match value {
            Value::String(value) => Ok((name.to_ascii_lowercase(), value)),
            _ => Err(format!("the value of {name} must be a string")),
        };
        headers.into_iter().map(header).collect::<Result<_, _>>().map(Self)
    }
}

fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, ProviderConfig)>, D::Error> {
    struct Entries;

    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, ProviderConfig)>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object of providers")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| entries.next_entry().transpose()).collect()
        }
    }

    deserializer.deserialize_map(Entries)
}
