//! GitHub's webhook payloads, reduced to what the bot acts on.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::pull::{Comment, Heading, Id, Place, Pull};

#[derive(Debug, PartialEq)]
pub struct Event {
    pub installation: Option<u64>,
    pub change: Change,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    /// Opened, or pushed to when it was at `before`. `is_renewed` if it was reopened or marked ready.
    Proposed {
        repository: u64,
        pull: Box<Pull>,
        before: Option<String>,
        is_renewed: bool,
    },
    Closed {
        repository: u64,
        number: u64,
    },
    Drafted {
        repository: u64,
        number: u64,
    },
    Commented {
        repository: u64,
        pull: Heading,
        place: Place,
        comment: Box<Comment>,
    },
    /// The App lost these repositories, or with `None` all of them.
    Withdrawn {
        repositories: Option<Vec<u64>>,
    },
}

#[derive(Deserialize)]
struct Envelope {
    action: Option<String>,
    installation: Option<Id>,
}

#[derive(Deserialize)]
struct OfPull {
    repository: Id,
    pull_request: Box<Pull>,
    before: Option<String>,
}

#[derive(Deserialize)]
struct OfComment {
    repository: Id,
    #[serde(alias = "pull_request")]
    issue: Issue,
    comment: Box<Comment>,
}

#[derive(Deserialize)]
struct Issue {
    #[serde(flatten)]
    heading: Heading,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct OfRemoval {
    repositories_removed: Vec<Id>,
}

impl Event {
    /// `name` is the `X-GitHub-Event` header. `None` is an event that means nothing to the bot.
    pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Option<Self>> {
        let Envelope { action, installation } = serde_json::from_slice(body)?;
        let change = match (name, action.as_deref().unwrap_or_default()) {
            ("pull_request", action @ ("opened" | "synchronize" | "reopened" | "ready_for_review")) => {
                let OfPull { repository, pull_request, before } = serde_json::from_slice(body)?;
                let is_renewed = matches!(action, "reopened" | "ready_for_review");
                Change::Proposed { repository: repository.id, pull: pull_request, before, is_renewed }
            }
            ("pull_request", action @ ("closed" | "converted_to_draft")) => {
                let event: OfPull = serde_json::from_slice(body)?;
                let (repository, number) = (event.repository.id, event.pull_request.heading.number);
                if action == "closed" {
                    Change::Closed { repository, number }
                } else {
                    Change::Drafted { repository, number }
                }
            }
            ("issue_comment" | "pull_request_review_comment", "created") => {
                let OfComment { repository, issue, comment } = serde_json::from_slice(body)?;
                let place = match name {
                    "issue_comment" if issue.pull_request.is_none() => return Ok(None),
                    "issue_comment" => Place::Conversation,
                    _ => Place::Diff,
                };
                Change::Commented { repository: repository.id, pull: issue.heading, place, comment }
            }
            ("installation", "deleted" | "suspend") => Change::Withdrawn { repositories: None },
            ("installation_repositories", "removed") => {
                let OfRemoval { repositories_removed } = serde_json::from_slice(body)?;
                Change::Withdrawn { repositories: Some(repositories_removed.iter().map(|lost| lost.id).collect()) }
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { installation: installation.map(|installation| installation.id), change }))
    }
}
