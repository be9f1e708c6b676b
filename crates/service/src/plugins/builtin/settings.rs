//! What an operator says about a workspace's built-ins, and the rules for it.

use std::collections::BTreeMap;

use pier_builtin::{Declaration, SettingKind};
use pier_config::{Env, Secrets};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::plugins::settings::{collision, invalid};
use crate::{Actor, Revised, Service, ServiceError, Workspace};

const SECTION: &str = "builtins";
/// In bytes.
const LONGEST_VALUE: usize = 256 << 10;

/// By name. One that is left out is off, unless `PI_PLUGINS` names it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct BuiltinSettings(pub BTreeMap<String, BuiltinChoice>);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltinChoice {
    pub enabled: bool,
    /// By variable. A secret one is not among them: it is the workspace's secret of that name.
    pub settings: BTreeMap<String, String>,
}

pub(in crate::plugins) fn saved(workspace: &Workspace) -> Result<Revised<BuiltinSettings>, ServiceError> {
    workspace.section(SECTION)
}

impl Workspace {
    pub fn builtin_settings(&self) -> Result<Revised<BuiltinSettings>, ServiceError> {
        saved(self)
    }
}

impl Service {
    pub async fn save_builtins(
        &self,
        by: &Actor,
        mut document: Revised<BuiltinSettings>,
    ) -> Result<Revised<BuiltinSettings>, ServiceError> {
        let registry = self.plugins.registry(&by.workspace)?.value;
        for (name, BuiltinChoice { enabled, settings }) in &mut document.value.0 {
            let builtin = super::find(name).ok_or_else(|| invalid(format!("there is no built-in {name:.64}")))?;
            settings.retain(|_, value| !value.trim().is_empty());
            for (variable, value) in &*settings {
                check(builtin.declaration(), variable, value)
                    .map_err(|rule| invalid(format!("{name}: {variable:.64} {rule}")))?;
            }
            if *enabled && let Some((_, tool)) = registry.holder_of(builtin.declaration().tools) {
                return Err(collision(name, tool));
            }
        }
        // A workspace's admins read the audit, so the entry names no plugin.
        let saved = self.workspaces.save_as(by, SECTION, document, by.audit("builtins.save", SECTION)).await?;
        self.start_builtins(&by.workspace.id).await;
        Ok(saved)
    }

    /// So that the operator sees in the status how they fare, without having to start a run.
    async fn start_builtins(&self, workspace: &str) {
        if self.worker.is_working()
            && let Ok(workspace) = self.workspaces.snapshot(workspace).await
        {
            self.plugins.launch_builtins(self, &workspace).ok();
        }
    }
}

/// The error does not quote the value, which may be a secret in the wrong place.
fn check(declaration: &Declaration, variable: &str, value: &str) -> Result<(), String> {
    let setting = declaration.settings.iter().find(|setting| setting.variable == variable);
    match setting.ok_or("is not one of its settings")?.kind {
        SettingKind::Secret => Err(format!("is a secret: set it under /secrets/{variable}")),
        _ if value.len() > LONGEST_VALUE => Err(format!("may have at most {} KiB", LONGEST_VALUE >> 10)),
        SettingKind::Text if value.contains(char::is_control) => Err("must be text on one line".into()),
        SettingKind::Integer { min, max } if !value.trim().parse().is_ok_and(|it: i64| (min..=max).contains(&it)) => {
            Err(format!("must be a whole number from {min} to {max}"))
        }
        SettingKind::Choice { options } if !options.contains(&value) => {
            Err(format!("must be one of {}", options.join(", ")))
        }
        SettingKind::Json => match pier_config::parse_json(value).map_err(|error| format!("is not JSON: {error}"))? {
            Some(document) if holds_credential("", &document) => {
                Err("holds a credential: set it under /secrets/NAME, and write ${NAME} in its place".into())
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

/// Settings are stored and shown as they are, and only secrets are sealed.
fn holds_credential(name: &str, value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(name, value)| name != "toolExposure" && holds_credential(name, value))
        }
        Value::Array(items) => items.iter().any(|item| holds_credential("", item)),
        Value::String(text) if !text.contains("${") => {
            let alone = Env::from_iter([(name.replace('-', "_"), text.as_str())]);
            ["authorization", "cookie"].contains(&&*name.to_ascii_lowercase())
                || Secrets::from_env(&alone).longest() > 0
        }
        _ => false,
    }
}
