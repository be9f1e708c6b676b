//! A token for one repository and one operation, and the requests that it makes.

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Api, Github, GithubError, Written, segment, unreadable};
use crate::{Account, Connection, Repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Metadata,
    Indexing,
    Checkout,
    Issue,
    IssueSearch,
    Review,
    Publication,
}

/// What a person may do in a repository, in order of rights. Triage counts as `Read`, and maintain as `Write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    Read,
    Write,
    Admin,
}

/// Its token lasts an hour. Paths are under `/repos/{owner}/{name}`.
#[derive(Clone)]
pub struct Access {
    /// As GitHub has it now, which is not as it was chosen if it has been renamed since.
    pub repository: Repository,
    pub(super) api: Api,
    web_url: String,
    /// `None` without a token.
    pub(super) bot: Option<String>,
}

impl Operation {
    pub(super) fn permissions(self) -> Value {
        match self {
            Self::Metadata => json!({ "metadata": "read" }),
            Self::Indexing => json!({ "contents": "read" }),
            Self::Checkout => json!({ "contents": "read", "pull_requests": "read" }),
            Self::Issue => json!({ "issues": "write" }),
            Self::IssueSearch => json!({ "issues": "read" }),
            Self::Review => json!({ "issues": "write", "pull_requests": "write" }),
            Self::Publication => json!({ "contents": "write", "pull_requests": "write" }),
        }
    }
}

impl Github {
    /// Mints a token that reaches this one connected repository, with no more than the operation needs.
    pub async fn access(
        &self,
        connection: &Connection,
        repository: u64,
        operation: Operation,
    ) -> Result<Access, GithubError> {
        if connection.repository(repository).is_none() {
            return Err(GithubError::new("github_repository_not_connected", "the repository is not connected"));
        }
        let app = self.as_app(&connection.api_url, &connection.key)?;
        let (api, reached) = app.mint(connection.installation, &[repository], operation).await?;
        let current = reached.into_iter().find(|it| it.id == repository);
        Ok(Access {
            repository: current.ok_or_else(|| unreadable("the token is for another repository"))?,
            api,
            web_url: connection.web_url.clone(),
            bot: Some(connection.bot_login()),
        })
    }

    /// For reading a public repository without a token. Of [`Access::repository`], only the name is known.
    pub fn anonymous(&self, api_url: &str, full_name: &str) -> Result<Access, GithubError> {
        let is_name = |part: &str| !matches!(part, "" | "." | "..") && segment(part) == part;
        if !full_name.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
            return Err(GithubError::new("github_not_found", "a repository's name has the form owner/name"));
        }
        Ok(Access {
            repository: Repository {
                id: 0,
                full_name: full_name.into(),
                default_branch: String::new(),
                private: false,
            },
            api: self.api(api_url, None),
            web_url: api_url.trim_end_matches("/api/v3").replacen("://api.", "://", 1),
            bot: None,
        })
    }
}

impl Access {
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T, GithubError> {
        self.api.get(&self.path(path), query).await
    }

    /// Reads page after page, up to `most` items.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        most: usize,
    ) -> Result<Vec<T>, GithubError> {
        self.api.list(&self.path(path), query, None, most).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Written<T> {
        self.write(Method::POST, path, body).await
    }

    pub async fn patch<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Written<T> {
        self.write(Method::PATCH, path, body).await
    }

    pub async fn default_branch(&self) -> Result<String, GithubError> {
        match self.bot {
            Some(_) => Ok(self.repository.default_branch.clone()),
            None => Ok(self.get::<Repository>("", &[]).await?.default_branch),
        }
    }

    /// The commit that a branch is at.
    pub async fn head(&self, branch: &str) -> Result<String, GithubError> {
        let reply: Value = self.get(&format!("/branches/{}", segment(branch)), &[]).await?;
        let is_commit = |sha: &&str| sha.len() >= 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
        let sha = reply["commit"]["sha"].as_str().filter(is_commit);
        sha.map(str::to_owned).ok_or_else(|| unreadable("it names no commit"))
    }

    /// An account that has been renamed has none, whoever holds its old login now.
    pub async fn permission_of(&self, account: &Account) -> Result<Permission, GithubError> {
        let reply = match self.get(&format!("/collaborators/{}/permission", segment(&account.login)), &[]).await {
            Err(error) if error.status == Some(404) => Value::Null,
            reply => reply?,
        };
        Ok(match reply["permission"].as_str().filter(|_| reply["user"]["id"] == account.id) {
            Some("admin") => Permission::Admin,
            Some("write") => Permission::Write,
            Some("read") => Permission::Read,
            _ => Permission::None,
        })
    }

    pub fn git_url(&self) -> String {
        format!("{}/{}.git", self.web_url, self.repository.full_name)
    }

    /// Git takes it as the password of `x-access-token`.
    pub fn token(&self) -> &str {
        self.api.token.as_deref().unwrap_or_default()
    }

    pub(super) fn path(&self, path: &str) -> String {
        format!("/repos/{}{path}", self.repository.full_name)
    }

    async fn write<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Value) -> Written<T> {
        match self.api.send(method, &self.path(path), Some(body)).await {
            Ok(reply) => Written::Done(reply),
            Err(error) if error.is_harmless() => Written::Refused(error),
            Err(error) => {
                tracing::warn!(code = "github_outcome_unknown", cause = error.code, status = error.status);
                Written::Unknown
            }
        }
    }
}
