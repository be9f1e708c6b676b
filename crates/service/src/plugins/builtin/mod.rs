//! The plugins that ship with Pier, and are off until `PI_PLUGINS` or an operator turns them on.

mod launch;
mod launches;
mod settings;
mod view;

use pier_builtin::Builtin;

pub use launch::{News, examine_builtin, launch_builtin};
pub(super) use launches::{Launch, Launches};
pub(super) use settings::saved;
pub use settings::{BuiltinChoice, BuiltinSettings};
pub use view::BuiltinView;

use super::Plugins;
use crate::{ServiceError, Workspace};

#[rustfmt::skip]
pub(super) const ALL: &[&dyn Builtin] = &[
    &pier_search::Search,
    &pier_mcp::Mcp,
    &pier_skills::Skills,
    &pier_helpers::Helpers,
    &pier_reminders::Reminders,
];

pub(super) fn find(name: &str) -> Option<&'static dyn Builtin> {
    ALL.iter().copied().find(|builtin| builtin.declaration().name == name)
}

impl Plugins {
    /// Those that are turned on: first those of `PI_PLUGINS`, in its order.
    pub(super) fn builtins_of(&self, workspace: &Workspace) -> Result<Vec<&'static dyn Builtin>, ServiceError> {
        let (listed, BuiltinSettings(saved)) = (self.listed_builtins(workspace), saved(workspace)?.value);
        let enabled = saved.iter().filter(|(_, choice)| choice.enabled).map(|(name, _)| name.as_str());
        Ok(listed.iter().copied().chain(enabled.filter(|name| !listed.contains(name))).filter_map(find).collect())
    }

    fn listed_builtins(&self, workspace: &Workspace) -> &[&'static str] {
        if workspace.is_default() { &self.listed.list.builtins } else { &[] }
    }
}
