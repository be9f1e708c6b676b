//! A workspace's standing policy: which repositories the bot works in, and what it does there.

use pier_codex::{Policy, Target};
use pier_github::Connection;
use pier_service::team::Settings;
use pier_service::{ErrorKind, Service, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_REPOSITORIES: usize = 12;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    pub enabled: bool,
    pub repositories: Vec<ReviewRepository>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ReviewRepository {
    /// GitHub's id of one of Codex's repositories.
    pub id: u64,
    /// The member id of the maintainer who owns automatic reviews, and is charged for them.
    pub reviewer: String,
    /// Review each new commit of a pull request that is not a draft. On by default.
    #[serde(default = "on")]
    pub auto_review: bool,
    /// In a public repository, do that whoever opened it. Anyone can then spend the workspace's budget.
    #[serde(default)]
    pub review_strangers: bool,
    /// Act on maintainers' tags. On by default.
    #[serde(default = "on")]
    pub accept_requests: bool,
    /// Let a tag push a fix. It needs Codex's direct policy.
    #[serde(default)]
    pub allow_fixes: bool,
}

fn on() -> bool {
    true
}

impl Settings for ReviewSettings {
    const PLUGIN: &'static str = crate::NAME;
}

impl ReviewSettings {
    /// `None` where the bot is off.
    pub fn repository(&self, id: u64) -> Option<&ReviewRepository> {
        self.repositories.iter().find(|repository| self.enabled && repository.id == id)
    }

    /// Settings that are off may name what is gone, so that the bot can always be turned off.
    pub async fn check(&self, service: &Service, workspace: &Workspace) -> Result<(), ServiceError> {
        if self.repositories.len() > MOST_REPOSITORIES {
            return Err(ServiceError::invalid(format!("Review Bot takes at most {MOST_REPOSITORIES} repositories")));
        }
        if !self.enabled {
            return Ok(());
        }
        if Connection::of(workspace).is_none_or(|connection| connection.webhook_secret().is_none()) {
            return Err(ServiceError::invalid("connect a GitHub App that has a webhook secret first"));
        }
        let others = service.team().workspaces::<Self>().await?;
        for (at, repository) in self.repositories.iter().enumerate() {
            let target = repository.checked_target(workspace)?;
            let name = &target.repository.full_name;
            if self.repositories[..at].iter().any(|earlier| earlier.id == repository.id) {
                return Err(ServiceError::invalid(format!("{name} is listed twice")));
            }
            let mut siblings = others
                .iter()
                .filter(|other| other.id != workspace.id && other.operator_id() == workspace.operator_id());
            if let Some(other) = siblings.find(|other| claims(other, &target)) {
                let message = format!("the workspace {} already reviews {name}", other.name);
                return Err(ServiceError::new(ErrorKind::Conflict, "review_repository_claimed", message));
            }
        }
        Ok(())
    }
}

impl ReviewRepository {
    pub fn takes_fixes(&self, target: &Target) -> bool {
        self.allow_fixes && target.rules.policy == Policy::Direct
    }

    fn checked_target(&self, workspace: &Workspace) -> Result<Target, ServiceError> {
        let target = Target::of(workspace, self.id).ok_or_else(|| {
            ServiceError::invalid(format!("repository {} is not one of Codex's, or Codex is off", self.id))
        })?;
        let name = &target.repository.full_name;
        if !target.is_maintainer(&self.reviewer) {
            return Err(ServiceError::invalid(format!("the reviewer of {name} must be one of its maintainers")));
        }
        if self.allow_fixes && !(self.accept_requests && self.takes_fixes(&target)) {
            return Err(ServiceError::invalid(format!("fixes in {name} need tags, and Codex's direct policy")));
        }
        Ok(target)
    }
}

fn claims(workspace: &Workspace, target: &Target) -> bool {
    let id = target.repository.id;
    workspace.settings::<ReviewSettings>().is_ok_and(|settings| settings.value.repository(id).is_some())
        && Target::of(workspace, id).is_some_and(|theirs| theirs.connection.api_url == target.connection.api_url)
}
