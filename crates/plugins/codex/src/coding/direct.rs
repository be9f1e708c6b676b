//! The tools that pass a maintainer's messages to Codex. They take ids, so the model cannot put in words of its own.

use std::time::Duration;

use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::ServiceError;
use pier_service::chats::clip;
use pier_service::team::{Caller, Record, Said, Stored, TeamTool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::briefing::listed;
use super::conversation::Conversation;
use super::status::{shown, visible};
use super::tools::{FAULTS, fault, maintained, refusal};
use super::{Coding, Request};
use crate::{Policy, Task, TaskState, Tasks, Workflow};

/// In characters.
const TITLE: usize = 80;
const RECEIPTS_LAST: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Start {
    /// The parameter's schema, which names the repositories.
    pub repository_id: Value,
}

pub struct SendInput;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartArguments {
    repository_id: u64,
    source_ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputArguments {
    task_id: String,
    source_id: String,
}

/// By a message's id: the one task that it has started.
#[derive(Serialize, Deserialize)]
struct Receipt {
    task: String,
}

impl Stored for Receipt {
    const KIND: &'static str = "codex.receipt";
}

#[async_trait]
impl TeamTool for Start {
    fn tool(&self) -> Tool {
        let ids = json!({ "type": "array", "items": { "type": "string" }, "minItems": 1, "maxItems": 10 });
        Tool {
            name: "start_development_task".into(),
            description: include_str!("../../prompts/start_development_task.md").trim().into(),
            parameters: json!({
                "type": "object",
                "properties": { "repositoryId": self.repository_id, "sourceIds": ids },
                "required": ["repositoryId", "sourceIds"],
                "additionalProperties": false,
            }),
        }
    }

    fn faults(&self) -> Vec<&'static str> {
        FAULTS.to_vec()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let StartArguments { repository_id, source_ids } =
            serde_json::from_value(arguments).map_err(ServiceError::invalid)?;
        let target = maintained(caller, repository_id, Policy::Direct)?;
        let (messages, current) = sources(caller, &source_ids).await?;
        let tasks = Tasks::<Coding>::of(&caller.service, &caller.actor.workspace.id);
        loop {
            if let Some(receipt) = tasks.records.get::<Receipt>(&current.id).await? {
                let task = tasks.get(&receipt.value.task).await?.filter(|task| task.repository.id == repository_id);
                let mut result = shown(&task.ok_or_else(|| refusal("coding_source_used"))?);
                result["message"] = "Codex has the request. Its questions and its outcome will be posted here.".into();
                return Ok(result);
            }
            let mut conversation = Conversation::default();
            if !messages.iter().all(|message| conversation.add(message)) {
                return Err(refusal("coding_input_too_large"));
            }
            let id = uuid::Uuid::now_v7().to_string();
            let receipt = Record::new(current.id.clone(), Receipt { task: id.clone() }).lasting(RECEIPTS_LAST);
            let with = listed(&tasks.records, &caller.thread, &id).await?.save(&receipt);
            let with = with.audit(caller.actor.audit("codex.task.started", &id));
            let first_line = conversation.inputs().flat_map(str::lines).map(str::trim).find(|line| !line.is_empty());
            let title = clip(first_line.unwrap_or("Untitled"), TITLE);
            let task = Coding::task(id, &title, caller.origin(), &target, Request::Conversation(conversation));
            tasks.admit(task, with).await.map_err(fault)?;
        }
    }
}

#[async_trait]
impl TeamTool for SendInput {
    fn tool(&self) -> Tool {
        Tool {
            name: "send_development_input".into(),
            description: include_str!("../../prompts/send_development_input.md").trim().into(),
            parameters: json!({
                "type": "object",
                "properties": { "taskId": { "type": "string" }, "sourceId": { "type": "string" } },
                "required": ["taskId", "sourceId"],
                "additionalProperties": false,
            }),
        }
    }

    fn faults(&self) -> Vec<&'static str> {
        FAULTS.to_vec()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let InputArguments { task_id, source_id } = serde_json::from_value(arguments).map_err(ServiceError::invalid)?;
        let tasks = Tasks::<Coding>::of(&caller.service, &caller.actor.workspace.id);
        let task = visible(caller, &tasks, &task_id, Policy::Direct).await?;
        let target = maintained(caller, task.repository.id, Policy::Direct)?;
        if task.origin != Some(caller.origin()) {
            return Err(refusal("coding_initiator_required"));
        }
        Coding::permits(&task, &caller.actor.workspace, &target).map_err(|stop| fault(stop.into()))?;
        let (_, message) = sources(caller, &[source_id]).await?;
        if !task.state.is_active() {
            tasks.with_room(Coding::MOST_ACTIVE).await.map_err(fault)?;
        }
        let added = tasks.update(&task_id, |task| add_input(task, &message).map(|()| shown(task))).await?;
        added.unwrap_or_else(|| Err(refusal("coding_task_not_found")))
    }
}

fn add_input(task: &mut Task<Coding>, message: &Said) -> Result<(), ToolFault> {
    if task.work.conversation().is_some_and(|conversation| conversation.has(&message.id)) {
        return Ok(());
    }
    if task.cancel_requested || matches!(task.state, TaskState::Cancelled | TaskState::Unknown) {
        return Err(refusal("coding_task_stopped"));
    }
    let mut had_room = false;
    task.work.converse(|conversation| had_room = conversation.add(message));
    if !had_room {
        return Err(refusal("coding_input_too_large"));
    }
    task.resume();
    Ok(())
}

/// The caller's own messages with these ids, oldest first, and the one among them that the run is answering.
async fn sources(caller: &Caller, ids: &[String]) -> Result<(Vec<Said>, Said), ToolFault> {
    let mut messages = caller.messages().await?;
    messages.retain(|message| message.member == caller.actor.member && ids.contains(&message.id));
    if !ids.iter().all(|id| messages.iter().any(|message| message.id == *id)) {
        return Err(refusal("coding_source_required"));
    }
    let current = messages.iter().rfind(|message| caller.is_interactive && message.run == caller.run).cloned();
    Ok((messages, current.ok_or_else(|| refusal("coding_current_request_required"))?))
}
