//! Instructions that a workspace's admins write and publish, and the tools that these grant.

mod content;
mod plugin;

use jiff::Timestamp;
use pier_store::{Audit, Publication, SkillRecord, SkillVersionRecord};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use content::{SkillContent, SkillSettings};
pub(crate) use plugin::{LOAD_SKILL, SkillsPlugin};

use crate::builtins::granted_tools;
use crate::{Actor, ErrorKind, Service, ServiceError};

/// Every workspace has it, published and disabled.
const STARTER: &str = "model-costs";
/// Each one lengthens every model request.
const MOST_ENABLED: u32 = 100;

#[derive(Serialize, ToSchema)]
pub struct Skill {
    pub slug: String,
    /// To change the skill, send the revision that you read.
    pub revision: i64,
    pub state: SkillState,
    /// No run sees it until it is published.
    pub draft: SkillContent,
    /// The newest published version, which new runs get.
    pub version: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillState {
    Enabled,
    Disabled,
    /// Disabled, and put away with its versions.
    Archived,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillVersion {
    pub version: u32,
    pub content: SkillContent,
    #[schema(value_type = String, format = DateTime)]
    pub published_at: Timestamp,
}

pub enum SkillChange {
    Draft(SkillContent),
    Publish,
    /// Publishes an earlier version again, as the newest. The draft stays.
    RollBack(u32),
    /// Any state but `Enabled` stops the runs that have the skill.
    State(SkillState),
}

/// For a workspace's owners and admins.
#[derive(Clone, Copy)]
pub struct Skills<'a>(&'a Service);

impl Service {
    pub fn skills(&self) -> Skills<'_> {
        Skills(self)
    }
}

impl Skills<'_> {
    /// The names of the tools that a run has only if a skill grants them.
    pub fn grantable_tools(self) -> Vec<String> {
        granted_tools(self.0).iter().map(|tool| tool.spec().tool.name.clone()).collect()
    }

    pub async fn list(self, by: &Actor) -> Result<Vec<Skill>, ServiceError> {
        self.add_starter(by).await?;
        self.0.store.skills(&by.workspace.id).await?.into_iter().map(Skill::of).collect()
    }

    pub async fn get(self, by: &Actor, slug: &str) -> Result<Skill, ServiceError> {
        self.add_starter(by).await?;
        Skill::of(self.0.store.skill(&by.workspace.id, slug).await?.ok_or_else(|| ServiceError::not_found("skill"))?)
    }

    /// Newest first.
    pub async fn versions(
        self,
        by: &Actor,
        slug: &str,
        before: Option<u32>,
        limit: u32,
    ) -> Result<Vec<SkillVersion>, ServiceError> {
        self.get(by, slug).await?;
        let newest = before.unwrap_or(u32::MAX).saturating_sub(1);
        let versions = self.0.store.skill_versions(&by.workspace.id, slug, newest, limit).await?;
        versions.into_iter().map(SkillVersion::of).collect()
    }

    pub async fn create(self, by: &Actor, slug: String, draft: SkillContent) -> Result<Skill, ServiceError> {
        content::check_slug(&slug)?;
        self.check(by, &draft)?;
        self.add_starter(by).await?;
        let entry = by.audit("skill.create", &slug);
        let skill = Skill { slug, revision: 1, state: SkillState::Disabled, draft, version: None };
        self.save(by, &skill, None, Some(entry)).await?.then_some(skill).ok_or_else(ServiceError::name_taken)
    }

    pub async fn change(
        self,
        by: &Actor,
        slug: &str,
        revision: i64,
        change: SkillChange,
    ) -> Result<Skill, ServiceError> {
        let mut skill = self.get(by, slug).await?;
        if skill.revision != revision {
            return Err(ServiceError::version_conflict());
        }
        let (action, publication) = match change {
            SkillChange::Draft(draft) => {
                self.check(by, &draft)?;
                skill.draft = draft;
                ("save", None)
            }
            SkillChange::Publish => ("publish", Some(skill.draft.publication())),
            SkillChange::RollBack(version) => {
                let found = self.versions(by, slug, version.checked_add(1), 1).await?.pop();
                let found = found.filter(|found| found.version == version);
                ("rollback", Some(found.ok_or_else(|| ServiceError::not_found("version"))?.content.publication()))
            }
            SkillChange::State(state) => {
                if state == SkillState::Enabled && skill.state != state {
                    self.check_enabling(by, &skill).await?;
                }
                skill.state = state;
                (state.name(), None)
            }
        };
        skill.revision += 1;
        if publication.is_some() {
            skill.version = Some(skill.version.unwrap_or(0) + 1);
        }
        let entry = Audit { version: skill.version.map(i64::from), ..by.audit(&format!("skill.{action}"), slug) };
        let is_saved = self.save(by, &skill, publication, Some(entry)).await?;
        is_saved.then_some(skill).ok_or_else(ServiceError::version_conflict)
    }

    fn check(self, by: &Actor, content: &SkillContent) -> Result<(), ServiceError> {
        content.check(&self.grantable_tools(), &by.workspace.engine.secrets)
    }

    async fn check_enabling(self, by: &Actor, skill: &Skill) -> Result<(), ServiceError> {
        if skill.version.is_none() {
            return Err(ServiceError::new(
                ErrorKind::Conflict,
                "publish_first",
                "publish the skill before you enable it",
            ));
        }
        if self.0.store.count_skills(&by.workspace.id, SkillState::Enabled.name()).await? >= MOST_ENABLED {
            let rule = format!("a workspace can have at most {MOST_ENABLED} skills enabled");
            return Err(ServiceError::new(ErrorKind::Conflict, "too_many_skills", rule));
        }
        Ok(())
    }

    /// It is stored when an admin first looks. Until then no run can tell, since it starts disabled.
    async fn add_starter(self, by: &Actor) -> Result<(), ServiceError> {
        if self.0.store.skill(&by.workspace.id, STARTER).await?.is_none() {
            let (slug, draft) = (STARTER.into(), SkillContent::starter());
            let skill = Skill { slug, revision: 1, state: SkillState::Disabled, draft, version: Some(1) };
            self.save(by, &skill, Some(skill.draft.publication()), None).await?;
        }
        Ok(())
    }

    async fn save(
        self,
        by: &Actor,
        Skill { slug, revision, state, draft, version }: &Skill,
        publication: Option<Publication>,
        entry: Option<Audit>,
    ) -> Result<bool, ServiceError> {
        let (slug, state, draft) = (slug.clone(), state.name().into(), draft.to_stored());
        let record = SkillRecord { slug, revision: *revision, state, draft, version: *version };
        Ok(self.0.store.save_skill(&by.workspace.id, record, publication, entry).await?)
    }
}

impl Skill {
    fn of(SkillRecord { slug, revision, state, draft, version }: SkillRecord) -> Result<Self, ServiceError> {
        let state = serde_json::from_value(state.into()).map_err(ServiceError::internal)?;
        Ok(Self { slug, revision, state, draft: SkillContent::from_stored(&draft)?, version })
    }
}

impl SkillVersion {
    fn of(SkillVersionRecord { version, content, published_at }: SkillVersionRecord) -> Result<Self, ServiceError> {
        Ok(Self { version, content: SkillContent::from_stored(&content)?, published_at: crate::time(published_at) })
    }
}

impl SkillState {
    fn name(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::Archived => "archived",
        }
    }
}
