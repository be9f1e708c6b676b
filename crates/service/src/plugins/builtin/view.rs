//! The built-ins' declarations, from which the panel makes its forms.

use pier_builtin::{Declaration, Setting, SettingKind};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Plugins, Workspace};

#[derive(Serialize, ToSchema)]
pub struct BuiltinView {
    name: &'static str,
    title: &'static str,
    summary: &'static str,
    tools: Vec<&'static str>,
    /// `PI_PLUGINS` names it, so it is on whatever is saved.
    listed: bool,
    /// Its variables that the service's environment sets for this workspace. A saved value wins.
    inherited: Vec<&'static str>,
    settings: Vec<SettingView>,
}

#[derive(Serialize, ToSchema)]
struct SettingView {
    variable: &'static str,
    label: &'static str,
    help: &'static str,
    #[serde(flatten)]
    kind: KindView,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum KindView {
    Text,
    Secret,
    Integer { min: i64, max: i64 },
    Choice { options: Vec<&'static str> },
    Json,
}

impl Plugins {
    pub fn builtin_declarations(&self, workspace: &Workspace) -> Vec<BuiltinView> {
        let is_inherited = |variable: &&str| workspace.is_default() && self.owner.env.get(variable).is_some();
        let view = |&Declaration { name, title, summary, tools, settings }: &Declaration| BuiltinView {
            name,
            title,
            summary,
            tools: tools.to_vec(),
            listed: self.listed_builtins(workspace).contains(&name),
            inherited: settings.iter().map(|setting| setting.variable).filter(is_inherited).collect(),
            settings: settings.iter().map(SettingView::of).collect(),
        };
        super::ALL.iter().map(|builtin| view(builtin.declaration())).collect()
    }
}

impl SettingView {
    fn of(&Setting { variable, label, help, ref kind }: &Setting) -> Self {
        let kind = match *kind {
            SettingKind::Text => KindView::Text,
            SettingKind::Secret => KindView::Secret,
            SettingKind::Integer { min, max } => KindView::Integer { min, max },
            SettingKind::Choice { options } => KindView::Choice { options: options.to_vec() },
            SettingKind::Json => KindView::Json,
        };
        Self { variable, label, help, kind }
    }
}
