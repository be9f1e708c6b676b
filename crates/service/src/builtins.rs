//! The plugins that act with the service's own authority: skills, actions and the built-ins for teams.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use pier_core::{BuiltinTool, Fault, Host, Plugin, TOOL_FAILED, ToolFault};

use crate::actions::ActionsPlugin;
use crate::skills::{self, SkillsPlugin};
use crate::team::TeamsPlugin;
use crate::usage::CostTool;
use crate::{Actor, ErrorKind, Parts, Service, ServiceError, Workspace, Workspaces};

pub(crate) struct Builtins {
    /// While it stays the same, so do the plugins. A change is no reason to stop a run.
    pub key: String,
    pub plugins: Vec<Arc<dyn Plugin>>,
}

/// For what the service owns, and so must not keep it alive.
#[derive(Clone)]
pub struct WeakService(Weak<Parts>);

impl Builtins {
    /// Reads the database. The answer holds for the workspace's revision.
    pub async fn of(service: &Service, workspace: &Arc<Workspace>) -> Result<Self, Fault> {
        let has_skills = service.store.count_skills(&workspace.id, "enabled").await? > 0;
        let mut plugins: Vec<Arc<dyn Plugin>> = vec![Arc::new(SkillsPlugin::new(service, has_skills))];

        let actions = ActionsPlugin::of(service, workspace);
        let names: Vec<_> = actions.iter().flat_map(|it| &it.tools).map(|(spec, _)| spec.tool.name.clone()).collect();
        plugins.extend(actions.map(|plugin| Arc::new(plugin) as _));
        plugins.extend(TeamsPlugin::of(service, workspace).map(|plugin| Arc::new(plugin) as _));
        Ok(Self { key: format!("{has_skills} {}", names.join(" ")), plugins })
    }
}

/// The tools that a run has only if one of its skills lists them.
pub(crate) fn granted_tools(service: &Service) -> Vec<Arc<dyn BuiltinTool>> {
    vec![Arc::new(CostTool(WeakService::of(service)))]
}

/// No loaded plugin may take one of these.
pub(crate) fn tool_names(service: &Service) -> Vec<String> {
    let granted = granted_tools(service).into_iter().map(|tool| tool.spec().tool.name.clone());
    let proposing = service.actions().kinds().into_iter().map(|kind| kind.tool().name);
    let declared =
        service.team().all().into_iter().flat_map(|plugin| plugin.declaration().tools).map(|&tool| tool.into());
    // A built-in declares its tools that propose too.
    let names: BTreeSet<_> = granted.chain(proposing).chain(declared).chain([skills::LOAD_SKILL.into()]).collect();
    names.into_iter().collect()
}

pub(crate) fn run_id(host: &dyn Host) -> Option<String> {
    Some(host.control()?.current_run()?.id)
}

/// The member whose run is under way, with the role that they have now.
pub(crate) async fn caller(service: &WeakService, host: &dyn Host) -> Result<(Service, Actor), ToolFault> {
    let service = service.upgrade()?;
    let member = host.control().and_then(|control| control.current_run()?.member).unwrap_or_default();
    let actor = service.workspaces.member_now(&host.thread().workspace, &member).await?;
    Ok((service, actor))
}

impl Workspaces {
    pub(crate) async fn member_now(&self, workspace: &str, member: &str) -> Result<Actor, ServiceError> {
        let actor = Actor::of_member(self.snapshot(workspace).await?, member);
        actor.ok_or_else(|| ServiceError::forbidden("only a member may do that"))
    }
}

impl WeakService {
    pub fn of(service: &Service) -> Self {
        Self(Arc::downgrade(&service.0))
    }

    pub fn upgrade(&self) -> Result<Service, ServiceError> {
        self.0.upgrade().map(Service).ok_or_else(|| ServiceError::internal("the service has closed"))
    }
}

impl From<ServiceError> for ToolFault {
    fn from(error: ServiceError) -> Self {
        Self::new(if error.kind == ErrorKind::Forbidden { "access_denied" } else { TOOL_FAILED }, error)
    }
}
