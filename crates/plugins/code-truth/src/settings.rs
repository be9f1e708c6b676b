//! What an operator says about a workspace's repositories, and the rules for it.

use pier_github::Connection;
use pier_index::MAX_TARGETS;
use pier_service::team::{Settings, base_url};
use pier_service::{ServiceError, Workspace, token};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// In characters.
const LONGEST_DESCRIPTION: usize = 2_000;
const LONGEST_NAME: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CodeTruthSettings {
    pub enabled: bool,
    pub repositories: Vec<CodeTruthRepository>,
    /// The GitHub whose public repositories are read without the workspace's App.
    pub web_url: String,
    pub api_url: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeTruthRepository {
    /// Made from the URL, whatever is sent.
    #[serde(default)]
    pub id: String,
    /// Such as `https://github.com/owner/name`.
    pub url: String,
    /// Tells the model what it is for.
    #[serde(default)]
    pub description: String,
    /// If it is sent, it must hold exactly the workspace's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspaces: Option<Vec<String>>,
}

impl Settings for CodeTruthSettings {
    const PLUGIN: &'static str = "code-truth";
}

impl Default for CodeTruthSettings {
    fn default() -> Self {
        let (web_url, api_url) = ("https://github.com".into(), "https://api.github.com".into());
        Self { enabled: false, repositories: Vec::new(), web_url, api_url }
    }
}

impl CodeTruthSettings {
    /// Also gives each URL its plain form, and each repository its id.
    pub fn check(&mut self, workspace: &Workspace) -> Result<(), ServiceError> {
        for (field, url) in [("webUrl", &mut self.web_url), ("apiUrl", &mut self.api_url)] {
            *url = base_url(field, url.trim())?;
        }
        if self.repositories.len() > MAX_TARGETS {
            return Err(ServiceError::invalid(format!("a workspace can index at most {MAX_TARGETS} repositories")));
        }
        if self.enabled && self.repositories.is_empty() {
            return Err(ServiceError::invalid("add a repository before you enable Code Truth"));
        }
        let hosts: Vec<_> =
            Connection::of(workspace).map(|it| it.web_url).into_iter().chain([self.web_url.clone()]).collect();
        let mut names = Vec::new();
        for (at, CodeTruthRepository { id, url, description, workspaces }) in self.repositories.iter_mut().enumerate() {
            let invalid = |rule: &str| ServiceError::invalid(format!("repository {}: {rule}", at + 1));
            // The URL is not quoted, since it may hold a token.
            let found = hosts.iter().find_map(|host| Some((host, name_at(host, url)?.to_owned())));
            let (host, name) = found.ok_or_else(|| invalid(&format!("the URL must be {}/OWNER/NAME", hosts[0])))?;
            if names.contains(&name.to_lowercase()) {
                return Err(invalid(&format!("{name} is listed twice")));
            }
            if description.chars().count() > LONGEST_DESCRIPTION {
                return Err(invalid(&format!("the description may have at most {LONGEST_DESCRIPTION} characters")));
            }
            if workspaces.as_ref().is_some_and(|ids| *ids != [workspace.id.as_str()]) {
                return Err(invalid("workspaces must hold exactly this workspace's id"));
            }
            names.push(name.to_lowercase());
            (*url, *description) = (format!("{host}/{name}"), description.trim().to_owned());
            *id = short_hash(&url.to_lowercase());
        }
        Ok(())
    }
}

/// `owner/name`, from the URL of a repository's page or the one that it is cloned from.
pub fn name_at<'a>(host: &str, url: &'a str) -> Option<&'a str> {
    let (start, path) = url.trim().trim_end_matches('/').split_at_checked(host.len())?;
    let name = path.strip_prefix('/').filter(|_| start.eq_ignore_ascii_case(host))?;
    let name = name.strip_suffix(".git").unwrap_or(name);
    let is_part = |part: &str| {
        (1..=LONGEST_NAME).contains(&part.len())
            && !matches!(part, "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    };
    name.split_once('/').is_some_and(|(owner, own)| is_part(owner) && is_part(own)).then_some(name)
}

/// It can name a file.
pub fn short_hash(text: &str) -> String {
    token::hash(text).chars().filter(char::is_ascii_alphanumeric).take(20).collect()
}
