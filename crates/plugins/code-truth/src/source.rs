//! A repository together with the right by which it is read. Each has an index of its own.

use std::path::PathBuf;

use pier_github::{Access, Connection, Github, GithubError, Operation};
use pier_service::{ServiceError, Workspace};

use crate::settings::{CodeTruthRepository, CodeTruthSettings, name_at, short_hash};

/// In a workspace's data folder.
pub const CACHE: &str = "cache/code-truth";

#[derive(Clone)]
pub struct Source {
    pub workspace: String,
    pub id: String,
    /// `owner/name`, which is the tools' `target`.
    pub name: String,
    pub description: String,
    /// Changes with the right, so what an App read is out of reach once the App has lost the repository.
    pub key: String,
    pub folder: PathBuf,
    right: Right,
}

#[derive(Clone)]
enum Right {
    App {
        connection: Box<Connection>,
        repository: u64,
    },
    Public {
        api_url: String,
    },
    /// It is on the GitHub of a connection that has gone.
    Lost,
}

impl Source {
    pub fn all(workspace: &Workspace) -> Result<Vec<Self>, ServiceError> {
        let CodeTruthSettings { repositories, web_url, api_url, .. } = workspace.settings()?.value;
        let connection = Connection::of(workspace);
        let source = |CodeTruthRepository { id, url, description, .. }| {
            let right = match connection.as_ref().filter(|it| name_at(&it.web_url, &url).is_some()) {
                Some(connection) => Right::through(connection, &url),
                None if name_at(&web_url, &url).is_some() => Right::Public { api_url: api_url.clone() },
                None => Right::Lost,
            };
            let key = short_hash(&format!("{id} {}", right.identity()));
            let start = url.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
            let (name, folder) = (url[start..].to_owned(), folder_of(workspace).join(&key));
            Self { workspace: workspace.id.clone(), id, name, description, key, folder, right }
        };
        Ok(repositories.into_iter().map(source).collect())
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.right, Right::App { .. })
    }

    pub async fn access(&self, github: &Github) -> Result<Access, GithubError> {
        match &self.right {
            Right::App { connection, repository } => github.access(connection, *repository, Operation::Indexing).await,
            Right::Public { api_url } => github.anonymous(api_url, &self.name),
            Right::Lost => Err(GithubError {
                code: "github_not_connected",
                status: None,
                retry_after: None,
                message: "the workspace is no longer connected to this repository's GitHub".into(),
            }),
        }
    }
}

impl Right {
    fn through(connection: &Connection, url: &str) -> Self {
        match connection.repository_at(url) {
            Some(found) => Self::App { connection: Box::new(connection.clone()), repository: found.id },
            None => Self::Public { api_url: connection.api_url.clone() },
        }
    }

    fn identity(&self) -> String {
        match self {
            Self::App { connection, repository } => {
                format!("{} {} {repository}", connection.api_url, connection.installation)
            }
            Self::Public { api_url } => api_url.clone(),
            Self::Lost => String::new(),
        }
    }
}

/// It holds a folder for each source, and goes with the workspace. Backups leave a cache out.
pub fn folder_of(workspace: &Workspace) -> PathBuf {
    workspace.data.join(CACHE)
}
