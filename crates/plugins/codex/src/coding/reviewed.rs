//! `propose_coding_task`. Its approval admits a task, whose driver makes the writes that were approved.

use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::actions::{ActionKind, Approved, Draft, Sent};
use pier_service::team::Caller;
use pier_service::{Actor, ErrorKind, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::briefing::listed;
use super::tools::{fault, maintained, refusal, repository_parameter};
use super::{Coding, Request};
use crate::driver::provider;
use crate::{CodexSettings, Policy, Target, Tasks, Workflow};

pub struct Proposal;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    repository_id: u64,
    title: String,
    body: String,
}

#[async_trait]
impl ActionKind for Proposal {
    fn tool(&self) -> Tool {
        tool(&[])
    }

    fn tool_in(&self, workspace: &Workspace) -> Tool {
        tool(&Target::with_policy(workspace, Policy::Reviewed))
    }

    fn explained_faults(&self) -> &'static [&'static str] {
        &["coding_model_unsupported"]
    }

    fn destination(&self, workspace: &Workspace) -> Option<String> {
        let connection = Target::with_policy(workspace, Policy::Reviewed).pop()?.connection;
        Some(format!("codex {}, github {}", workspace.settings::<CodexSettings>().ok()?.revision, connection.revision))
    }

    async fn draft(&self, caller: &Caller, arguments: Value) -> Result<Draft, ToolFault> {
        let Payload { repository_id, title, body } =
            serde_json::from_value(arguments).map_err(ServiceError::invalid)?;
        let (Actor { workspace, .. }, title, body) = (&caller.actor, title.trim(), body.trim());
        let target = maintained(caller, repository_id, Policy::Reviewed)?;
        if title.is_empty() || body.is_empty() || title.contains(char::is_control) {
            return Err(refusal("coding_input_invalid"));
        }
        provider(&caller.service, workspace)
            .await
            .map_err(|stop| ToolFault::new("coding_model_unsupported", stop.message))?;
        Tasks::<Coding>::of(&caller.service, &workspace.id).with_room(Coding::MOST_ACTIVE).await.map_err(fault)?;

        let (repository, base) = (&target.repository.full_name, target.base());
        let preview = format!(
            "In {repository}: create this issue, have Codex implement and check it, push a new branch, \
            and open a draft pull request into {base}.\n\n{title}\n\n{body}"
        );
        let payload = json!({ "repositoryId": repository_id, "repository": repository, "base": base, "title": title, "body": body });
        Ok(Draft { payload, preview })
    }

    async fn send(&self, action: &Approved) -> Sent {
        let Ok(payload) = Payload::deserialize(&action.payload) else { return Sent::Refused("coding_input_invalid") };
        let Some(target) = Target::of(&action.workspace, payload.repository_id) else {
            return Sent::Refused("coding_repository_unavailable");
        };
        match admit(action, &payload, &target).await {
            Ok(()) => Sent::Done(admitted(action)),
            Err(error) if error.kind == ErrorKind::TooMany => Sent::Refused("coding_capacity_reached"),
            Err(_) => Sent::Unknown,
        }
    }

    async fn find(&self, action: &Approved) -> Option<Value> {
        Tasks::<Coding>::of(&action.service, &action.workspace.id).get(&action.id).await.ok()??;
        Some(admitted(action))
    }
}

async fn admit(action: &Approved, Payload { title, body, .. }: &Payload, target: &Target) -> Result<(), ServiceError> {
    let tasks = Tasks::<Coding>::of(&action.service, &action.workspace.id);
    while tasks.get(&action.id).await?.is_none() {
        let request = Request::Issue { title: title.clone(), body: body.clone() };
        let task = Coding::task(action.id.clone(), title, action.origin.clone(), target, request);
        tasks.admit(task, listed(&tasks.records, &action.origin.thread, &action.id).await?).await?;
    }
    Ok(())
}

fn admitted(action: &Approved) -> Value {
    json!({ "taskId": action.id })
}

fn tool(targets: &[Target]) -> Tool {
    Tool {
        name: "propose_coding_task".into(),
        description: include_str!("../../prompts/propose_coding_task.md").trim().into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "repositoryId": repository_parameter(targets),
                "title": { "type": "string", "minLength": 1, "maxLength": 200 },
                "body": { "type": "string", "minLength": 1, "maxLength": 2_500 },
            },
            "required": ["repositoryId", "title", "body"],
            "additionalProperties": false,
        }),
    }
}
