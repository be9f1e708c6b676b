use std::sync::Arc;

use pier_config::{CompactionSettings, ConfigError, Env, Paths, PiSettings, RetrySettings, Secrets};
use pier_model::Registry;
use pier_store::{Budget, Micros, Store};
use serde_json::{Map, Value};

const MICROS_PER_DOLLAR: f64 = 1e6;
const SMALLEST_CONTEXT_CAP: u64 = 1_000;

/// What all of a process's sessions share. Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    pub store: Store,
    pub models: Registry,
    pub secrets: Secrets,
    pub policy: Policy,
    /// Pi's `settings.json`, for plugins to read.
    pub settings: Arc<Map<String, Value>>,
}

impl Engine {
    /// With the models of Pi's files, and the limits that the variables and `settings` set.
    pub fn load(
        store: Store,
        paths: &Paths,
        env: &Arc<Env>,
        secrets: &Secrets,
        settings: &PiSettings,
    ) -> Result<Self, ConfigError> {
        let (models, policy) = (Registry::load(paths, env.clone(), secrets.clone())?, Policy::new(env, settings)?);
        Ok(Self { store, models, secrets: secrets.clone(), policy, settings: settings.all.clone() })
    }
}

/// The limits that runs work within.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub budget: Budget,
    pub retry: RetrySettings,
    pub compaction: CompactionSettings,
    /// Compacts at this many tokens even where the model could take more.
    pub context_cap: Option<u64>,
}

impl Policy {
    pub fn new(env: &Env, settings: &PiSettings) -> Result<Self, ConfigError> {
        let dollars = |name| match env.parse::<f64>(name)? {
            Some(amount) if !amount.is_finite() || amount < 0.0 => {
                Err(ConfigError::variable(name, "must be an amount in US dollars, such as 2.50"))
            }
            amount => Ok(amount.map(micros)),
        };
        let budget = Budget {
            per_run: dollars("PIER_RUN_BUDGET_USD")?.unwrap_or(micros(20.0)),
            per_month: dollars("PIER_MONTH_BUDGET_USD")?,
            requests_per_run: env.parse("PIER_RUN_REQUESTS")?.unwrap_or(200),
        };
        let context_cap = env.parse("PI_CONTEXT_CAP")?;
        if context_cap.is_some_and(|cap| cap < SMALLEST_CONTEXT_CAP) {
            return Err(ConfigError::variable("PI_CONTEXT_CAP", format!("must be at least {SMALLEST_CONTEXT_CAP}")));
        }
        Ok(Self { budget, retry: settings.retry, compaction: settings.compaction, context_cap })
    }
}

pub fn micros(dollars: f64) -> Micros {
    (dollars * MICROS_PER_DOLLAR).round() as Micros
}

pub(crate) fn dollars(micros: Micros) -> f64 {
    micros as f64 / MICROS_PER_DOLLAR
}
