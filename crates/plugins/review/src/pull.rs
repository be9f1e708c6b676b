//! Pull requests and comments, which GitHub's API and its webhooks shape alike.

use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Deserialize)]
pub struct Id {
    pub id: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Heading {
    pub number: u64,
    pub title: String,
    pub html_url: String,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Pull {
    #[serde(flatten)]
    pub heading: Heading,
    pub body: Option<String>,
    /// `None` once the account is deleted.
    pub user: Option<User>,
    #[serde(default)]
    pub author_association: String,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub head: Tip,
    pub base: Tip,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Tip {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// `None` once a fork is deleted.
    pub repo: Option<Repository>,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Repository {
    pub id: u64,
    #[serde(default)]
    pub private: bool,
}

/// Where a comment is. Each place numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Conversation,
    Diff,
}

/// A comment in either place, or a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub html_url: String,
    /// `None` once the account is deleted.
    pub user: Option<User>,
    pub body: String,
    #[serde(alias = "submitted_at")]
    pub created_at: Option<String>,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub diff_hunk: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: u64,
    pub login: String,
    #[serde(rename = "type")]
    pub kind: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Whether the repository's owner has let its author in. A branch of the repository proves that only for an App,
    /// since anyone may open a pull request between two branches that are there.
    pub fn is_by_insider(&self) -> bool {
        let is_by_app = self.user.as_ref().is_some_and(|user| user.kind == "Bot");
        let (head, base) = (self.head.repo.as_ref(), self.base.repo.as_ref());
        matches!(&*self.author_association, "OWNER" | "MEMBER" | "COLLABORATOR")
            || base.is_some_and(|base| base.private || (is_by_app && head.is_some_and(|head| head.id == base.id)))
    }
}

impl Place {
    /// The path of one comment, below its repository's.
    pub(crate) fn path(self, id: u64) -> String {
        match self {
            Self::Conversation => format!("/issues/comments/{id}"),
            Self::Diff => format!("/pulls/comments/{id}"),
        }
    }
}

impl Comment {
    /// The author, unless that is an App.
    pub fn person(&self) -> Option<&User> {
        self.user.as_ref().filter(|user| user.kind == "User")
    }
}
