//! The tools that report on a task or cancel it.

use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::team::{Caller, TeamTool};
use serde_json::{Value, json};

use super::Coding;
use super::tools::{FAULTS, refusal};
use crate::{Policy, Target, Task, Tasks};

pub struct Status {
    pub policy: Policy,
    pub cancels: bool,
}

#[async_trait]
impl TeamTool for Status {
    fn tool(&self) -> Tool {
        let noun = if self.policy == Policy::Direct { "development" } else { "coding" };
        let (name, description) = match self.cancels {
            true => (format!("cancel_{noun}_task"), format!("Stop a {noun} task. What it has put on GitHub stays.")),
            false => {
                (format!("{noun}_task_status"), format!("Get a {noun} task's state, when the person asks for it."))
            }
        };
        let parameters = json!({
            "type": "object",
            "properties": { "taskId": { "type": "string" } },
            "required": ["taskId"],
            "additionalProperties": false,
        });
        Tool { name, description, parameters }
    }

    fn faults(&self) -> Vec<&'static str> {
        FAULTS.to_vec()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let id = arguments["taskId"].as_str().unwrap_or_default();
        let tasks = Tasks::<Coding>::of(&caller.service, &caller.actor.workspace.id);
        let task = visible(caller, &tasks, id, self.policy).await?;
        if !self.cancels {
            return Ok(shown(&task));
        }
        if !is_responsible(caller, &task) {
            return Err(refusal("coding_maintainer_required"));
        }
        Ok(shown(&tasks.cancel(&caller.actor, id).await?))
    }
}

/// A task is seen in its own conversation, and elsewhere by those who are responsible for it.
pub async fn visible(
    caller: &Caller,
    tasks: &Tasks<Coding>,
    id: &str,
    policy: Policy,
) -> Result<Task<Coding>, ToolFault> {
    let is_here = |task: &Task<Coding>| task.origin.as_ref().is_some_and(|origin| origin.thread == caller.thread);
    let task = tasks.get(id).await?.filter(|task| task.work.policy() == policy);
    task.filter(|task| is_here(task) || is_responsible(caller, task)).ok_or_else(|| refusal("coding_task_not_found"))
}

/// Whoever started it is, even without a grant any more.
fn is_responsible(Caller { actor, .. }: &Caller, task: &Task<Coding>) -> bool {
    task.member == actor.member
        || actor.is_admin()
        || Target::of(&actor.workspace, task.repository.id).is_some_and(|target| target.is_maintainer(&actor.member))
}

pub fn shown(task: &Task<Coding>) -> Value {
    let error = task.error.as_ref().map(|it| json!({ "code": it.code, "message": it.abridged() }));
    let mut shown = json!({
        "taskId": task.id,
        "state": task.state,
        "cancelRequested": task.cancel_requested,
        "pr": task.pull,
        "error": error,
    });
    match task.work.conversation() {
        Some(conversation) => {
            shown["revision"] = conversation.revision().into();
            shown["question"] = json!(task.question);
        }
        None => shown["issue"] = json!(task.issue),
    }
    shown
}
