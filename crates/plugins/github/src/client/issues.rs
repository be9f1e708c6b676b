//! Issues, and the hidden marker by which Pier knows a post of its own after a lost reply.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Access, GithubError, Written, unreadable};

/// Of 100 issues each.
const PAGES_SEARCHED: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    /// Its page.
    pub url: String,
}

/// GitHub does not show it.
pub fn marker(id: &str) -> String {
    format!("<!-- pier:{id} -->")
}

pub fn marked(body: &str, id: &str) -> String {
    format!("{body}\n\n{}", marker(id))
}

impl Issue {
    fn of(reply: &Value) -> Option<Self> {
        Some(Self { number: reply["number"].as_u64()?, url: reply["html_url"].as_str()?.to_owned() })
    }
}

impl Access {
    pub async fn create_issue(&self, id: &str, title: &str, body: &str) -> Written<Issue> {
        match self.post::<Value>("/issues", &json!({ "title": title, "body": marked(body, id) })).await {
            Written::Done(reply) => Issue::of(&reply).map_or(Written::Unknown, Written::Done),
            Written::Refused(error) => {
                let code = match error.code {
                    "github_access_denied" | "github_not_found" => "github_issue_access_denied",
                    "github_gone" => "github_issues_disabled",
                    "github_rejected" => "github_issue_rejected",
                    code => code,
                };
                Written::Refused(GithubError { code, ..error })
            }
            Written::Unknown => Written::Unknown,
        }
    }

    /// Looks among the App's newest issues. It lists them, since GitHub's search lags behind. `None` proves nothing.
    pub async fn find_issue(&self, id: &str) -> Result<Option<Issue>, GithubError> {
        let bot = self.bot.as_deref().ok_or_else(GithubError::not_connected)?;
        let query = [("state", "all"), ("creator", bot), ("sort", "created"), ("direction", "desc")];
        let mut next = Some(self.api.first_page(&self.path("/issues"), &query)?);
        for _ in 0..PAGES_SEARCHED {
            let Some(url) = next else { break };
            let (page, following): (Vec<Value>, _) = self.api.page(url).await?;
            if let Some(issue) = page.iter().find(|it| it["pull_request"].is_null() && self.is_marked(it, id)) {
                return Issue::of(issue).map(Some).ok_or_else(|| unreadable("the issue has no number"));
            }
            next = following;
        }
        Ok(None)
    }

    /// Whether the App wrote this issue, comment, review or pull request for `id`. Anyone can copy a marker, and a
    /// model can put one in its text, so only the last words of the App's own bot count.
    pub fn is_marked(&self, item: &Value, id: &str) -> bool {
        let author = item["user"]["login"].as_str().zip(self.bot.as_deref());
        author.is_some_and(|(author, bot)| author.eq_ignore_ascii_case(bot))
            && item["body"].as_str().is_some_and(|body| body.trim_end().ends_with(&marker(id)))
    }
}
