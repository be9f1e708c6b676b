//! Which model a new run asks, and how hard it thinks.

use pier_config::{ConfigError, PiSettings};
use pier_core::{ModelChoice, Selection};
use pier_model::ThinkingLevel;

use super::Arguments;
use crate::Context;

/// The flag, else the environment, else the thread's last run, else Pi's settings.
pub fn choose_model(
    context: &Context,
    arguments: &Arguments,
    last: Option<&Selection>,
    settings: &PiSettings,
) -> ModelChoice {
    let of_pair = |provider: Option<&str>, model: Option<&str>| match (provider, model) {
        (Some(provider), Some(model)) => Some(ModelChoice::Named(format!("{provider}/{model}"))),
        (None, Some(model)) => Some(ModelChoice::Named(model.into())),
        (provider, None) => provider.map(|provider| ModelChoice::Default { provider: Some(provider.into()) }),
    };
    of_pair(None, arguments.model.as_deref())
        .or_else(|| of_pair(context.env.get("PI_PROVIDER"), context.env.get("PI_MODEL")))
        .or_else(|| last?.model.clone().map(ModelChoice::Recorded))
        .or_else(|| of_pair(settings.default_provider.as_deref(), settings.default_model.as_deref()))
        .unwrap_or(ModelChoice::Default { provider: None })
}

/// In the same order as the model.
pub fn choose_thinking(
    context: &Context,
    arguments: &Arguments,
    last: Option<&Selection>,
    settings: &PiSettings,
) -> Result<ThinkingLevel, ConfigError> {
    let saved = settings.default_thinking_level.as_deref().map(str::parse).transpose();
    let saved = saved.map_err(|error| {
        ConfigError::file(&PiSettings::path(&context.paths), format!("defaultThinkingLevel: {error}"))
    })?;
    let chosen = arguments.thinking.or(context.env.parse("PI_THINKING")?).or(last.map(|last| last.thinking));
    Ok(chosen.or(saved).unwrap_or(ThinkingLevel::Medium))
}
