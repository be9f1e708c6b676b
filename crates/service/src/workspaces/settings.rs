//! A workspace's limits, its model and its keys.

use std::collections::BTreeMap;

use pier_model::{ProviderRegistration, ThinkingLevel};
use pier_store::Budget;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::workspace::key_owner;
use super::{Actor, Workspace, Workspaces};
use crate::ServiceError;

pub(super) const GENERAL: &str = "general";
pub(super) const MODEL: &str = "model";
pub(super) const KEYS: &str = "keys";

/// A document with its revision. To save it, send the revision that you read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Revised<T> {
    pub revision: i64,
    pub value: T,
}

/// A limit that is not set is the deployment's.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GeneralSettings {
    /// Stops its runs, and refuses new ones.
    pub paused: bool,
    pub run_budget_usd: Option<f64>,
    pub month_budget_usd: Option<f64>,
    pub requests_per_run: Option<u32>,
    /// Queued or running.
    pub active_runs: u32,
    /// How long finished runs and idle threads are kept. Without it, for ever.
    pub retention_days: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ModelSettings {
    /// `provider/id`. Without it, the default of the first provider that has a key.
    pub model: Option<String>,
    #[schema(value_type = Option<String>)]
    pub thinking: Option<ThinkingLevel>,
    /// Further providers, as in Pi's `models.json`, without `apiKey` or `headers`: keys are set apart, and never read back.
    #[schema(value_type = Object)]
    pub providers: BTreeMap<String, Map<String, Value>>,
}

impl Default for GeneralSettings {
    fn default() -> Self {
        Self {
            paused: false,
            run_budget_usd: None,
            month_budget_usd: None,
            requests_per_run: None,
            active_runs: 2_000,
            retention_days: None,
        }
    }
}

impl GeneralSettings {
    pub(super) fn apply(&self, budget: &mut Budget) {
        budget.per_run = self.run_budget_usd.map_or(budget.per_run, pier_core::micros);
        budget.per_month = self.month_budget_usd.map(pier_core::micros).or(budget.per_month);
        budget.requests_per_run = self.requests_per_run.unwrap_or(budget.requests_per_run);
    }
}

impl ModelSettings {
    pub(super) fn registrations(&self, keys: impl Iterator<Item = (String, String)>) -> Vec<ProviderRegistration> {
        let mut providers = self.providers.clone();
        for (provider, key) in keys {
            // A key is text, where a setting could also be a variable or a command.
            let literal = key.replace('$', "$$");
            let literal = if literal.starts_with('!') { format!("${literal}") } else { literal };
            providers.entry(provider).or_default().insert("apiKey".into(), literal.into());
        }
        providers
            .into_iter()
            .map(|(name, config)| ProviderRegistration {
                name,
                config: config.into(),
                api: None,
                auth: None,
                fence: None,
            })
            .collect()
    }
}

impl Workspace {
    pub fn general_settings(&self) -> Result<Revised<GeneralSettings>, ServiceError> {
        self.section(GENERAL)
    }

    pub fn model_settings(&self) -> Result<Revised<ModelSettings>, ServiceError> {
        self.section(MODEL)
    }

    /// The providers that it has a key for.
    pub fn keyed_providers(&self) -> Result<Vec<String>, ServiceError> {
        Ok(self.section::<BTreeMap<String, String>>(KEYS)?.value.into_keys().collect())
    }
}

impl Workspaces {
    /// Saves a section with its audit entry, if it is still at the revision that the caller read.
    pub async fn save<T: Serialize>(
        &self,
        by: &Actor,
        section: &'static str,
        document: Revised<T>,
    ) -> Result<Revised<T>, ServiceError> {
        self.save_as(by, section, document, by.audit("settings.save", section)).await
    }

    pub async fn save_as<T: Serialize>(
        &self,
        by: &Actor,
        section: &'static str,
        Revised { revision, value }: Revised<T>,
        entry: pier_store::Audit,
    ) -> Result<Revised<T>, ServiceError> {
        let body = serde_json::to_string(&value).map_err(ServiceError::internal)?;
        let saved = self.store().save_settings(&by.workspace.id, section, revision, body, entry).await?;
        Ok(Revised { revision: saved.ok_or_else(ServiceError::version_conflict)?, value })
    }

    pub async fn save_general(
        &self,
        by: &Actor,
        document: Revised<GeneralSettings>,
    ) -> Result<Revised<GeneralSettings>, ServiceError> {
        let GeneralSettings { run_budget_usd, month_budget_usd, retention_days, .. } = &document.value;
        if run_budget_usd.iter().chain(month_budget_usd).any(|amount| !(0.0..=1e9).contains(amount)) {
            return Err(ServiceError::invalid("a budget must be from 0 to 1,000,000,000 US dollars"));
        }
        if *retention_days == Some(0) {
            return Err(ServiceError::invalid("retentionDays must be at least 1, or null to keep everything"));
        }
        self.save(by, GENERAL, document).await
    }

    pub async fn save_model(
        &self,
        by: &Actor,
        document: Revised<ModelSettings>,
    ) -> Result<Revised<ModelSettings>, ServiceError> {
        if document.value.providers.values().any(holds_credentials) {
            return Err(ServiceError::invalid(
                "a provider cannot have apiKey or headers here: set its key under /keys",
            ));
        }
        let base = if by.workspace.is_default() { self.engine.clone() } else { self.tenant_engine()? };
        let models = base
            .models
            .with_providers(document.value.registrations(std::iter::empty()))
            .map_err(ServiceError::invalid)?;
        if let Some(model) = &document.value.model {
            models.find(model).map_err(ServiceError::invalid)?;
        }
        self.save(by, MODEL, document).await
    }

    /// Without a key, removes the provider's.
    pub async fn set_key(&self, by: &Actor, provider: &str, key: Option<&str>) -> Result<(), ServiceError> {
        let mut keys: Revised<BTreeMap<String, String>> = by.workspace.section(KEYS)?;
        match key.map(str::trim) {
            Some(key) if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(ServiceError::invalid("that is not an API key: give the key alone, without spaces"));
            }
            Some(key) => {
                by.workspace.engine.models.check_provider(provider).map_err(ServiceError::invalid)?;
                keys.value.insert(provider.to_owned(), self.vault.seal(&key_owner(&by.workspace.id, provider), key)?);
            }
            None => _ = keys.value.remove(provider).ok_or_else(|| ServiceError::not_found("key"))?,
        }
        self.save_as(by, KEYS, keys, by.audit(if key.is_some() { "key.set" } else { "key.remove" }, provider))
            .await
            .map(drop)
    }
}

fn holds_credentials(fields: &Map<String, Value>) -> bool {
    fn within(value: &Value) -> bool {
        value.as_object().is_some_and(holds_credentials)
            || value.as_array().is_some_and(|items| items.iter().any(within))
    }
    fields.iter().any(|(name, value)| name == "apiKey" || name == "headers" || within(value))
}
