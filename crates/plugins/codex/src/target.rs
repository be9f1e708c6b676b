use pier_github::{Connection, Repository};
use pier_service::Workspace;

use crate::{CodexRepository, CodexSettings, Policy};

/// A repository that Codex may work on: the built-in is on, and the repository is both configured and connected.
#[derive(Clone)]
pub struct Target {
    pub connection: Connection,
    pub repository: Repository,
    pub rules: CodexRepository,
}

impl Target {
    pub fn all(workspace: &Workspace) -> Vec<Self> {
        let settings = workspace.settings::<CodexSettings>().ok().map(|saved| saved.value).filter(|it| it.enabled);
        let Some((settings, connection)) = settings.zip(Connection::of(workspace)) else { return Vec::new() };
        let target = |rules: CodexRepository| {
            Some(Self { repository: connection.repository(rules.id)?.clone(), connection: connection.clone(), rules })
        };
        settings.repositories.into_iter().filter_map(target).collect()
    }

    pub fn of(workspace: &Workspace, repository: u64) -> Option<Self> {
        Self::all(workspace).into_iter().find(|target| target.repository.id == repository)
    }

    pub(crate) fn with_policy(workspace: &Workspace, policy: Policy) -> Vec<Self> {
        Self::all(workspace).into_iter().filter(|target| target.rules.policy == policy).collect()
    }

    pub fn base(&self) -> &str {
        self.rules.base_branch.as_deref().unwrap_or(&self.repository.default_branch)
    }

    pub fn is_maintainer(&self, member: &str) -> bool {
        self.rules.maintainers.iter().any(|maintainer| maintainer == member)
    }
}
