//! What an operator decides: the repositories, who maintains them, the model and the limits.

use std::ops::RangeInclusive;

use pier_github::Connection;
use pier_service::team::Settings;
use pier_service::{ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_REPOSITORIES: usize = 12;
const MAINTAINERS: RangeInclusive<usize> = 1..=100;
const REPAIR_ROUNDS: RangeInclusive<u32> = 0..=10;
const SECONDS: RangeInclusive<u64> = 1..=4 * 60 * 60;
const MOST_COMMANDS: usize = 8;
/// In characters.
const LONGEST_COMMAND: usize = 2_000;
const EFFORTS: [&str; 5] = ["minimal", "low", "medium", "high", "xhigh"];

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CodexSettings {
    pub enabled: bool,
    /// `provider/id`, of a provider that speaks OpenAI's Responses API. Without it, the workspace's model.
    pub model: Option<String>,
    /// How hard the model reasons. Without it, as Codex decides.
    pub effort: Option<String>,
    /// How often Codex may try again after a failed check.
    pub repair_rounds: u32,
    /// For the phases that one request causes, all together.
    pub time_limit_seconds: u64,
    pub repositories: Vec<CodexRepository>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CodexRepository {
    /// GitHub's.
    pub id: u64,
    /// Without it, the repository's default branch.
    #[serde(default)]
    pub base_branch: Option<String>,
    /// Members' ids.
    pub maintainers: Vec<String>,
    #[serde(default)]
    pub policy: Policy,
    /// A direct task opens its pull request without being asked to.
    #[serde(default)]
    pub publish_by_default: bool,
    /// Shell commands that run before Codex does.
    #[serde(default)]
    pub setup: Vec<String>,
    /// Shell commands that a change must pass. Without any, Codex chooses.
    #[serde(default)]
    pub checks: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = CodexPolicy)]
pub enum Policy {
    /// The maintainer approves a proposal first.
    #[default]
    Reviewed,
    /// The maintainer's own message is the authority.
    Direct,
}

impl Settings for CodexSettings {
    const PLUGIN: &'static str = "codex";
}

impl Default for CodexSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            model: None,
            effort: None,
            repair_rounds: 2,
            time_limit_seconds: 45 * 60,
            repositories: Vec::new(),
        }
    }
}

impl CodexSettings {
    /// A repository or a member that has gone since it was saved may stay, so that it never blocks a revocation.
    pub(crate) fn validate(&self, workspace: &Workspace) -> Result<(), ServiceError> {
        let saved = workspace.settings::<Self>()?.value.repositories;
        self.check(workspace, &saved).map_err(ServiceError::invalid)
    }

    fn check(&self, workspace: &Workspace, saved: &[CodexRepository]) -> Result<(), String> {
        within("repairRounds", self.repair_rounds, REPAIR_ROUNDS)?;
        within("timeLimitSeconds", self.time_limit_seconds, SECONDS)?;
        within("the number of repositories", self.repositories.len(), 0..=MOST_REPOSITORIES)?;
        if self.model.as_ref().is_some_and(|model| !model.contains('/') || model.len() > 200) {
            return Err("the model must have the form provider/id".into());
        }
        if self.effort.as_deref().is_some_and(|effort| !EFFORTS.contains(&effort)) {
            return Err(format!("the effort must be one of {}", EFFORTS.join(", ")));
        }
        let connection = Connection::of(workspace);
        for (at, rules) in self.repositories.iter().enumerate() {
            let connected = connection.as_ref().and_then(|connection| connection.repository(rules.id));
            let name = connected.map_or_else(|| format!("repository {}", rules.id), |it| it.full_name.clone());
            let before = saved.iter().find(|it| it.id == rules.id);
            if connected.is_none() && before.is_none() {
                return Err(format!("{name} is not among the GitHub connection's repositories"));
            }
            if self.repositories[..at].iter().any(|other| other.id == rules.id) {
                return Err(format!("{name} is listed twice"));
            }
            rules.check(workspace, before).map_err(|problem| format!("{name}: {problem}"))?;
        }
        Ok(())
    }
}

impl CodexRepository {
    fn check(&self, workspace: &Workspace, before: Option<&Self>) -> Result<(), String> {
        within("the number of maintainers", self.maintainers.len(), MAINTAINERS)?;
        let is_known =
            |id: &String| workspace.member(id).is_some() || before.is_some_and(|it| it.maintainers.contains(id));
        if !self.maintainers.iter().all(is_known) {
            return Err("each maintainer must be a member of the workspace".into());
        }
        if self.base_branch.as_deref().is_some_and(|branch| !is_base_branch(branch)) {
            return Err("the base branch is not a name that git allows".into());
        }
        check_commands("setup", &self.setup)?;
        check_commands("check", &self.checks)
    }
}

pub fn check_commands(purpose: &str, commands: &[String]) -> Result<(), String> {
    within(&format!("the number of {purpose} commands"), commands.len(), 0..=MOST_COMMANDS)?;
    let is_valid = |it: &String| !it.trim().is_empty() && !it.contains('\0') && it.chars().count() <= LONGEST_COMMAND;
    if commands.iter().all(is_valid) {
        return Ok(());
    }
    Err(format!("each {purpose} command must have 1 to {LONGEST_COMMAND} characters, and no NUL"))
}

pub fn within<T: PartialOrd + std::fmt::Display>(what: &str, value: T, range: RangeInclusive<T>) -> Result<(), String> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(format!("{what} must be from {} to {}", range.start(), range.end()))
    }
}

/// As `git check-ref-format --branch`, which refuses what a command would take for something else.
fn is_base_branch(name: &str) -> bool {
    name.len() <= 200 && pier_runner::is_branch_name(name) && !name.starts_with('-') && !matches!(name, "@" | "HEAD")
}
