//! What the built-ins for teams stand on: settings, tools, durable records and their jobs, and a share of the budget.

mod caller;
mod handshake;
mod jobs;
mod notices;
mod outside;
mod plugin;
mod records;
mod settings;
mod spending;

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::RwLock;
use pier_core::ToolFault;
use pier_model::Tool;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

pub use caller::{Caller, Origin, Said};
pub use handshake::{Handshake, Returned};
pub use jobs::Job;
pub use notices::Notice;
pub use outside::{Outside, base_url, is_confidential, read_body};
pub(crate) use plugin::TeamsPlugin;
pub use records::{Batch, Record, Records, Stored};
pub(crate) use settings::Sections;
pub use settings::{SecretChanges, Settings};
pub use spending::{Charge, Provider};

use crate::actions::ActionKind;
use crate::{Service, ServiceError, Workspace};

pub struct Declaration {
    /// Names its settings and its page, and starts the kinds of its records.
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    /// All that it may offer, its actions' included. No loaded plugin may take one.
    pub tools: &'static [&'static str],
}

#[async_trait]
pub trait TeamPlugin: Any + Send + Sync {
    fn declaration(&self) -> &'static Declaration;

    /// Asked only once the workspace has saved its [`Settings`].
    fn is_enabled(&self, workspace: &Workspace) -> bool;

    /// For a workspace where it is enabled. The answer is kept until the settings of some team built-in change.
    fn tools(&self, _workspace: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        Vec::new()
    }

    /// A section of the system prompt, which is kept as the tools are.
    fn prompt(&self, _workspace: &Workspace) -> Option<String> {
        None
    }

    /// What the model reads after each prompt, and the person does not.
    async fn briefing(&self, _caller: &Caller) -> Result<Option<String>, ServiceError> {
        Ok(None)
    }

    /// Asked once, at the start.
    fn action_kinds(&self) -> Vec<Arc<dyn ActionKind>> {
        Vec::new()
    }

    /// Works on one of its records that is due, even if the built-in is off or the workspace is paused.
    ///
    /// It is called again for as long as the record is due: after a pause, if it failed or saved nothing.
    /// The future is dropped at shutdown, and when the record or the claim on it is gone.
    async fn work(&self, _job: &Job) -> Result<(), ServiceError> {
        Ok(())
    }

    /// Deletes what has been at rest since `before`, and counts it. Asked of workspaces that have its settings and
    /// `retentionDays`.
    async fn expire(&self, _service: &Service, _workspace: &str, _before: Timestamp) -> Result<usize, ServiceError> {
        Ok(0)
    }

    /// Removes this machine's files that are no longer needed. Asked with retention, and once a workspace is deleted.
    async fn tidy(&self, _service: &Service) {}
}

#[async_trait]
pub trait TeamTool: Send + Sync {
    fn tool(&self) -> Tool;

    /// The codes that the model may read, beside `access_denied`.
    fn faults(&self) -> Vec<&'static str>;

    /// Further codes, whose details the model reads too, so that it can mend its arguments.
    fn explained_faults(&self) -> &'static [&'static str] {
        &[]
    }

    /// Names the grant that it reads by. Once it has another, or is not offered, the model is not shown its old results.
    fn grant(&self) -> Option<String> {
        None
    }

    /// The model reads a string as it is, and anything else as JSON. A call that a crash cut off is run again.
    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault>;
}

#[derive(Serialize, ToSchema)]
pub struct TeamPluginView {
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub enabled: bool,
}

/// Those that this process has.
#[derive(Default)]
pub(crate) struct TeamPlugins(RwLock<Vec<Arc<dyn TeamPlugin>>>);

#[derive(Clone, Copy)]
pub struct Team<'a>(&'a Service);

impl Service {
    pub fn team(&self) -> Team<'_> {
        Team(self)
    }
}

impl Team<'_> {
    /// Every process must do so before it serves.
    pub fn register(self, plugin: Arc<dyn TeamPlugin>) {
        plugin.action_kinds().into_iter().for_each(|kind| self.0.actions().register(kind));
        self.0.team_plugins.0.write().push(plugin);
    }

    pub fn plugin<T: TeamPlugin>(self) -> Result<Arc<T>, ServiceError> {
        let found = self.all().into_iter().find_map(|plugin| (plugin as Arc<dyn Any + Send + Sync>).downcast().ok());
        found.ok_or_else(|| ServiceError::not_found("built-in"))
    }

    pub fn views(self, workspace: &Workspace) -> Vec<TeamPluginView> {
        let view = |plugin: Arc<dyn TeamPlugin>| {
            let Declaration { name, title, summary, .. } = *plugin.declaration();
            TeamPluginView { name, title, summary, enabled: is_on(&*plugin, workspace) }
        };
        self.all().into_iter().map(view).collect()
    }

    pub async fn tidy(self) {
        for plugin in self.all() {
            plugin.tidy(self.0).await;
        }
    }

    pub(crate) async fn expire(self, workspace: &Workspace, before: Timestamp) -> Result<usize, ServiceError> {
        let mut deleted = 0;
        for plugin in self.all().into_iter().filter(|plugin| workspace.team.has(plugin.declaration().name)) {
            deleted += plugin.expire(self.0, &workspace.id, before).await?;
        }
        Ok(deleted)
    }

    pub(crate) fn all(self) -> Vec<Arc<dyn TeamPlugin>> {
        self.0.team_plugins.0.read().clone()
    }
}

fn is_on(plugin: &dyn TeamPlugin, workspace: &Workspace) -> bool {
    workspace.team.has(plugin.declaration().name) && plugin.is_enabled(workspace)
}
