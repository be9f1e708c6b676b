//! The events of a run's progress.

use std::mem::discriminant;
use std::sync::Arc;

use pier_core::{Boundary, BoundaryKind, EntryDraft, Event, Notice, Proposal, Verdict};
use pier_model::{Message, now_ms};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::guest::CallError;
use crate::thread::Thread;

pub async fn observe(thread: &Thread, event: &Event) {
    if let Event::AgentSettled { aborted } = event {
        thread.end_run(*aborted);
    }
    if matches!(event, Event::TurnStart { .. } | Event::ToolExecutionStart { .. } | Event::AgentSettled { .. }) {
        thread.state().update_session_file();
    }
    if let Some(name) = observed_name(thread, event) {
        pass_on(thread, name, event).await;
    }
    if let Event::AgentSettled { .. } = event {
        let_timers_fire(thread).await;
    }
}

/// Where no further prompt is known, what a timer of no delay in `agent_end` sends belongs to this run.
async fn let_timers_fire(thread: &Thread) {
    let state = thread.state();
    if state.control().is_ok_and(|control| !control.is_scripted()) && state.lull.end() {
        // A guest that is gone has no timers.
        thread.ask::<()>("fireDueTimers", ()).await.ok();
    }
}

async fn pass_on(thread: &Thread, name: &str, event: &Event) {
    if let Event::AgentEnd { .. } = event {
        thread.state().lull.begin();
    }
    let mut fields = json!(event);
    if let Value::Object(fields) = &mut fields {
        fields.shift_remove("type");
        if let Event::TurnStart { turn_index } = event {
            fields.extend([("turnIndex".into(), json!(turn_index)), ("timestamp".into(), json!(now_ms()))]);
        }
    }
    thread.attempt::<()>(name, fields).await;
}

/// Pi's name for the event, if the guest needs to see it.
fn observed_name(thread: &Thread, event: &Event) -> Option<&'static str> {
    let name = match event {
        Event::AgentStart => "agent_start",
        Event::AgentEnd { .. } => "agent_end",
        Event::AgentSettled { .. } => "agent_settled",
        Event::TurnStart { .. } => "turn_start",
        // The guest builds on this message with each update.
        Event::MessageStart { message } if message.as_assistant().is_some() && thread.handles("message_update") => {
            return Some("message_start");
        }
        Event::MessageStart { .. } => "message_start",
        Event::MessageUpdate { .. } => "message_update",
        Event::ToolExecutionStart { .. } => "tool_execution_start",
        Event::ToolExecutionUpdate { .. } => "tool_execution_update",
        Event::ToolExecutionEnd { .. } => "tool_execution_end",
        // The ends of messages and turns come through hooks. Pi shows extensions none of the rest.
        _ => return None,
    };
    thread.handles(name).then_some(name)
}

pub async fn consider(thread: &Thread, proposal: &Proposal) -> Option<Verdict> {
    let (name, fields) = split(proposal).filter(|(name, _)| thread.handles(name))?;
    thread.attempt(&name, fields).await?
}

pub async fn notice(thread: &Thread, notice: &Notice) {
    if let Notice::Broadcast { sender, channel, data } = notice {
        if *sender != thread.state().voice
            && let Err(error) = thread.ask::<()>("receive", (channel, data)).await
        {
            thread.report_for("extensions", &format!("events:{channel}"), &error.about("The handler"));
        }
    } else if let Some((name, fields)) = split(notice).filter(|(name, _)| thread.handles(name)) {
        thread.attempt::<()>(&name, fields).await;
    }
}

/// An event's type, and its other fields.
fn split(event: &impl Serialize) -> Option<(String, Value)> {
    let mut fields = json!(event);
    let name = fields.as_object_mut()?.shift_remove("type")?;
    Some((name.as_str()?.to_owned(), fields))
}

pub async fn finish_message(thread: &Thread, message: &mut Arc<Message>) {
    if !thread.handles("message_end") {
        return;
    }
    match thread.attempt::<Option<Message>>("message_end", json!({ "message": message })).await.flatten() {
        Some(edited) if discriminant(&edited) == discriminant(&**message) => *message = Arc::new(edited),
        Some(_) => thread.report("message_end", &CallError::Invalid("a message of another role".into())),
        None => {}
    }
}

pub async fn at_boundary(thread: &Thread, boundary: &mut Boundary<'_>) {
    #[derive(Deserialize)]
    struct Decision {
        entries: Vec<EntryDraft>,
        r#continue: bool,
    }

    let name = match boundary.kind {
        BoundaryKind::TurnEnd { .. } => "turn_end",
        BoundaryKind::BeforeSettle => "agent_before_settle",
    };
    if !thread.handles(name) {
        return;
    }
    let mut event = match boundary.kind {
        BoundaryKind::TurnEnd { turn_index, message, message_entry_id, tool_results, tool_result_entry_ids } => json!({
            "turnIndex": turn_index,
            "message": message,
            "messageEntryId": message_entry_id,
            "toolResults": tool_results,
            "toolResultEntryIds": tool_result_entry_ids,
        }),
        BoundaryKind::BeforeSettle => json!({}),
    };
    event["outcome"] = json!(boundary.outcome);
    event["entries"] = json!(boundary.entries);
    event["continue"] = json!(boundary.keep_going);
    if let Some(Some(Decision { entries, r#continue })) = thread.attempt(name, event).await {
        (boundary.entries, boundary.keep_going) = (entries, r#continue);
    }
}
