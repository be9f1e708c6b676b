//! An issue, as an action: a model drafts it, the member approves it, and it is posted at most once.

use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::Workspace;
use pier_service::actions::{ActionKind, Approved, Draft, Sent};
use pier_service::team::Caller;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{FIND_REPOSITORY, MOST_SHOWN, PROPOSE_ISSUE, tool};
use crate::{Access, Connection, Github, GithubError, Operation, Permission, Written, account_of};

const DESCRIPTION: &str = include_str!("../../prompts/propose_github_issue.md");

pub(crate) struct ProposeIssue(pub Github);

/// The name and the visibility are part of what the member approves.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    repository_id: u64,
    repository: String,
    private: bool,
    title: String,
    body: String,
}

#[async_trait]
impl ActionKind for ProposeIssue {
    fn tool(&self) -> Tool {
        let properties = json!({
            "repositoryId": { "type": "integer", "minimum": 1 },
            "title": { "type": "string", "minLength": 1, "maxLength": 256 },
            "body": { "type": "string", "maxLength": 3000, "description": "Markdown" },
        });
        tool(PROPOSE_ISSUE, DESCRIPTION, properties, &["repositoryId", "title", "body"])
    }

    fn tool_in(&self, workspace: &Workspace) -> Tool {
        let repositories = Connection::of(workspace).map(|connection| connection.repositories).unwrap_or_default();
        let choices = match repositories.len() {
            1..=MOST_SHOWN => {
                let named: Vec<_> = repositories.iter().map(|it| format!("{} for {}", it.id, it.full_name)).collect();
                named.join(", ")
            }
            _ => format!("From {FIND_REPOSITORY}"),
        };
        let mut tool = self.tool();
        tool.parameters["properties"]["repositoryId"]["description"] = choices.into();
        tool
    }

    fn destination(&self, workspace: &Workspace) -> Option<String> {
        Connection::of(workspace).map(|connection| format!("github {}", connection.revision))
    }

    async fn draft(&self, caller: &Caller, arguments: Value) -> Result<Draft, ToolFault> {
        let workspace = &caller.actor.workspace;
        let text = |name: &str| workspace.engine.secrets.redact(arguments[name].as_str().unwrap_or_default());
        // GitHub would make one line of it, and then it would not be what was approved.
        let title = text("title").split_whitespace().collect::<Vec<_>>().join(" ");
        let body = text("body").trim().replace("\r\n", "\n");
        if title.is_empty() || [&title, &body].iter().any(|text| text.contains(misleads)) {
            return Err(ToolFault::new("github_issue_text_invalid", "a blank title, or a control or hidden character"));
        }
        let id = arguments["repositoryId"].as_u64().unwrap_or_default();
        let repository = self.access(workspace, &caller.actor.member, id, Operation::Metadata).await?.repository;

        let (name, private) = (repository.full_name, repository.private);
        let readers = if private { "private" } else { "public: anyone can read it" };
        let preview = format!("Open an issue in {name} ({readers})\n\nTitle: {title}\n\n{body}").trim_end().to_owned();
        Ok(Draft { payload: json!(Payload { repository_id: id, repository: name, private, title, body }), preview })
    }

    async fn send(&self, action: &Approved) -> Sent {
        let (access, payload) = match self.authorise(action).await {
            Ok(authorised) => authorised,
            Err(error) => return Sent::Refused(error.code),
        };
        match access.create_issue(&action.id, &payload.title, &payload.body).await {
            Written::Done(issue) => Sent::Done(json!(issue)),
            Written::Refused(error) => Sent::Refused(error.code),
            Written::Unknown => Sent::Unknown,
        }
    }

    async fn find(&self, action: &Approved) -> Option<Value> {
        let (connection, payload) = (Connection::of(&action.workspace)?, Payload::deserialize(&action.payload).ok()?);
        let access = self.0.access(&connection, payload.repository_id, Operation::IssueSearch).await.ok()?;
        Some(json!(access.find_issue(&action.id).await.ok()??))
    }
}

impl ProposeIssue {
    /// A member who has linked an account is held to what GitHub lets that account see.
    async fn access(
        &self,
        workspace: &Workspace,
        member: &str,
        repository: u64,
        operation: Operation,
    ) -> Result<Access, GithubError> {
        let access = self.0.access(&Connection::required(workspace)?, repository, operation).await?;
        if access.repository.private
            && let Some(account) = account_of(workspace, member)
            && access.permission_of(&account).await? == Permission::None
        {
            return Err(GithubError::new("github_member_access_denied", "their account cannot read the repository"));
        }
        Ok(access)
    }

    /// GitHub may take seconds to give a token, so the workspace is read once more after that.
    async fn authorise(&self, action: &Approved) -> Result<(Access, Payload), GithubError> {
        let unreadable = |_| GithubError::new("storage_failed", "the action or its workspace cannot be read");
        let payload = Payload::deserialize(&action.payload).map_err(drop).map_err(unreadable)?;
        let (workspace, member) = (&action.workspace, &action.origin.member);
        let access = self.access(workspace, member, payload.repository_id, Operation::Issue).await?;
        if access.repository.full_name != payload.repository || access.repository.private != payload.private {
            return Err(GithubError::new("github_repository_changed", "it has another name or visibility now"));
        }
        let now = action.service.workspaces.snapshot(&workspace.id).await.map_err(drop).map_err(unreadable)?;
        if self.destination(&now) != self.destination(workspace) || now.member(member).is_none() {
            return Err(GithubError::new("approval_stale", "the connection or the member has gone"));
        }
        if now.check_pauses().is_err() {
            let code = if now.deployment_paused { "deployment_paused" } else { "workspace_paused" };
            return Err(GithubError::new(code, "it was paused after the approval"));
        }
        Ok((access, payload))
    }
}

/// Whether it could make a preview read otherwise than the text is: by hiding, or by changing the direction of writing.
/// Joiners and the common variation selectors pass, since emoji and several scripts need them.
fn misleads(character: char) -> bool {
    let turns = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let hides = matches!(character, '\u{2061}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}');
    turns || hides || (character.is_control() && !matches!(character, '\n' | '\t'))
}
