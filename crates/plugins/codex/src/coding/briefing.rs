//! The ids that the model needs for the tools: those of the maintainer's messages, and of the conversation's tasks.

use pier_service::ServiceError;
use pier_service::chats::clip;
use pier_service::team::{Batch, Caller, Record, Records, Said, Stored};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Coding;
use crate::{Policy, Target, Tasks};

const MESSAGES: usize = 10;
const TASKS: usize = 5;
/// In characters: enough to tell a message from the others.
const OPENING: usize = 60;

/// By a thread's name: its latest tasks, newest first.
#[derive(Default, Serialize, Deserialize)]
struct Latest {
    tasks: Vec<String>,
}

impl Stored for Latest {
    const KIND: &'static str = "codex.thread";
}

/// What makes a new task one of the thread's latest.
pub async fn listed(records: &Records, thread: &str, task: &str) -> Result<Batch, ServiceError> {
    let mut latest = records.get(thread).await?.unwrap_or_else(|| Record::new(thread, Latest::default()));
    latest.value.tasks.insert(0, task.into());
    latest.value.tasks.truncate(TASKS);
    Ok(Batch::default().save(&latest))
}

pub async fn briefing(caller: &Caller) -> Result<Option<String>, ServiceError> {
    let (workspace, member) = (&caller.actor.workspace, &caller.actor.member);
    let mut maintained = Target::all(workspace);
    maintained.retain(|target| target.is_maintainer(member));
    if maintained.is_empty() || !caller.is_interactive {
        return Ok(None);
    }
    let mut messages = Vec::new();
    if maintained.iter().any(|target| target.rules.policy == Policy::Direct) {
        let shown =
            |it: &Said| json!({ "id": it.id, "begins": clip(&it.text, OPENING), "current": it.run == caller.run });
        messages =
            caller.messages().await?.iter().rev().filter(|it| it.member == *member).take(MESSAGES).map(shown).collect();
    }

    let (tasks, mut latest) = (Tasks::<Coding>::of(&caller.service, &workspace.id), Vec::<Value>::new());
    let ids = tasks.records.get::<Latest>(&caller.thread).await?.map(|record| record.value).unwrap_or_default();
    for id in ids.tasks {
        let task = tasks.get(&id).await?;
        latest.extend(task.map(|it| json!({ "taskId": it.id, "kind": it.kind, "title": it.title, "state": it.state })));
    }
    if messages.is_empty() && latest.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "{}{}",
        include_str!("../../prompts/briefing.md"),
        json!({ "messages": messages, "tasks": latest })
    )))
}
