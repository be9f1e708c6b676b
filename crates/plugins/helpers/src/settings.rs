//! A bad setting is a problem to report, and never a reason to go without helpers.

use pier_builtin::{Setting, SettingKind, Setup};
use pier_model::{Registry, ThinkingLevel};

const MODEL: &str = "PI_HELPER_MODEL";
const THINKING: &str = "PI_HELPER_THINKING";
const MOST: &str = "PI_HELPERS_MAX";
const DEFAULT_MOST: usize = 4;
const HIGHEST_MOST: usize = 999;

pub const DECLARED: &[Setting] = &[
    Setting {
        variable: MODEL,
        label: "Model",
        help: "The helpers' model, as provider/model. The main model if it is not set.",
        kind: SettingKind::Text,
    },
    Setting {
        variable: THINKING,
        label: "Thinking level",
        help: "If it is not set: the main level, or off when helpers have a model of their own.",
        kind: SettingKind::Choice { options: &["off", "minimal", "low", "medium", "high", "xhigh", "max"] },
    },
    Setting {
        variable: MOST,
        label: "Helpers at once",
        help: "How many helpers can run at once in one chat. 4 if it is not set.",
        kind: SettingKind::Integer { min: 1, max: HIGHEST_MOST as i64 },
    },
];

pub struct Settings {
    model: Option<String>,
    thinking: Option<ThinkingLevel>,
    pub most_at_once: usize,
}

impl Settings {
    pub fn read(Setup { env, engine, problem, .. }: &Setup) -> Self {
        let mut model = env.get(MODEL).map(|name| name.trim().to_owned());
        if let Some(Err(cause)) = model.as_deref().map(|name| usable_model(&engine.models, name)) {
            let stop = if cause.ends_with('?') { "" } else { "." };
            problem(format!(
                "{MODEL}: {cause}{stop} Helpers use the main model, unless an extension provides this one."
            ));
        }
        let thinking = env.parse(THINKING).unwrap_or_else(|error| {
            problem(format!("{error}. Helpers use the main model and its level."));
            model = None;
            None
        });
        let most_at_once = match env.parse(MOST) {
            Ok(None) => DEFAULT_MOST,
            Ok(Some(most @ 1..=HIGHEST_MOST)) => most,
            _ => {
                problem(format!("{MOST} must be a whole number from 1 to {HIGHEST_MOST}. {DEFAULT_MOST} applies."));
                DEFAULT_MOST
            }
        };
        Self { model, thinking, most_at_once }
    }

    /// Among a thread's models, which include its extensions'. `None` stands for the main agent's.
    pub fn choose(&self, models: &Registry) -> (Option<String>, Option<ThinkingLevel>) {
        let model = self.model.as_deref().and_then(|name| usable_model(models, name).ok());
        let thinking = self.thinking.or(model.as_ref().map(|_| ThinkingLevel::Off));
        (model, thinking)
    }
}

/// The model's full name.
fn usable_model(models: &Registry, name: &str) -> Result<String, String> {
    let model = models.find(name).map_err(|error| error.to_string())?;
    if !model.is_virtual() && !models.status(&model.provider).is_some_and(|status| status.configured) {
        return Err(format!("{0} has no key: run `pier login {0}`", model.provider));
    }
    Ok(model.full_name())
}
