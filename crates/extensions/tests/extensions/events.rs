use std::sync::Arc;

use pier_core::{Boundary, BoundaryKind, Event, Outcome, ToolOutput};
use pier_model::{AssistantMessage, Message, Usage};
use serde_json::{from_value, json};

use crate::harness::Project;
use crate::host::{model, user};

fn boundary(kind: BoundaryKind<'_>) -> Boundary<'_> {
    Boundary { kind, outcome: Outcome::Completed, entries: Vec::new(), keep_going: false }
}

#[tokio::test]
async fn observers_get_pis_events_until_they_unsubscribe() {
    let project = Project::of(&["const seen = []; tool('seen', () => seen);
        for (const name of ['session_start', 'agent_end', 'agent_settled', 'tool_execution_end']) pi.on(name, (event) => seen.push(event));
        const off = pi.on('turn_start', ({ turnIndex }) => { seen.push(turnIndex); off() });
        pi.on('session_shutdown', async ({ reason }) => { await new Promise(setImmediate); throw reason })"]);
    let thread = project.attach().await;
    thread.instance.start(pier_core::SessionReason::Startup).await;
    let call = pier_core::CallLabel { tool_call_id: "c1".into(), tool_name: "t".into(), parent_tool_call_id: None };
    for event in [
        Event::AgentStart,
        Event::TurnStart { turn_index: 4 },
        Event::TurnStart { turn_index: 5 },
        Event::ToolExecutionEnd { call, result: ToolOutput::default(), is_error: false, duration_ms: None },
        Event::AgentSettled { aborted: false },
    ] {
        thread.instance.observe(&event).await;
    }
    let expected = json!([
        { "type": "session_start", "reason": "startup" },
        4,
        { "type": "tool_execution_end", "toolCallId": "c1", "toolName": "t", "result": { "content": [] }, "isError": false },
        { "type": "agent_settled", "aborted": false },
    ]);
    assert_eq!(thread.value("seen").await, expected);
    thread.instance.stop(pier_core::SessionReason::Quit).await;
    assert_eq!(thread.problems(), ["a.ts session_shutdown: quit"]);
}

#[tokio::test]
async fn message_update_builds_the_reply_from_its_deltas() {
    let project = Project::of(&["const seen = []; tool('seen', () => seen);
        pi.on('message_update', ({ message, assistantMessageEvent: { partial, contentIndex } }) =>
            seen.push(partial === message && (message.content[contentIndex].text ?? message.content[contentIndex].arguments)))"]);
    let thread = project.attach().await;
    let message = Arc::new(Message::Assistant(AssistantMessage::pending(&model())));
    thread.instance.observe(&Event::MessageStart { message }).await;
    for change in [
        json!({ "type": "text_start", "contentIndex": 0 }),
        json!({ "type": "text_delta", "contentIndex": 0, "delta": "a" }),
        json!({ "type": "text_delta", "contentIndex": 0, "delta": "b" }),
        json!({ "type": "toolcall_start", "contentIndex": 1, "id": "c1", "toolName": "t" }),
        json!({ "type": "toolcall_delta", "contentIndex": 1, "delta": "{\"path\":\"x" }),
    ] {
        let assistant_message_event = from_value(change).unwrap();
        thread.instance.observe(&Event::MessageUpdate { usage: Usage::default(), assistant_message_event }).await;
    }
    assert_eq!(thread.value("seen").await, json!(["", "a", "ab", {}, { "path": "x" }]));
}

#[tokio::test]
async fn message_end_may_replace_a_message_but_not_its_role() {
    let project = Project::of(&[
        "pi.on('message_end', ({ message }) => ({ message: { ...message, content: message.content + '1' } }))",
        "pi.on('message_end', () => ({ message: { role: 'assistant' } }))",
        "pi.on('message_end', ({ message }) => { message.content += '2' })",
    ]);
    let thread = project.attach().await;
    let mut message = user("0");
    thread.instance.finish_message(&mut message).await;
    assert_eq!(message, user("012"));
    assert_eq!(thread.problems(), ["b.ts message_end: message_end handlers must return a message with the same role"]);
}

#[tokio::test]
async fn a_boundary_handler_previews_the_entries_of_those_before_it() {
    let project = Project::of(&[
        "pi.on('turn_end', (event) => ({ entries: [{ type: 'custom_message', customType: 'n', content: event.messageEntryId, display: true }] }))",
        "pi.on('turn_end', ({ entries, context }) => {
            const data = [context.contextMessages.map((m) => m.role), context.llmMessages.map((m) => m.role), context.contextEntries[0].sourceEntry.id];
            return { entries: [...entries, { type: 'custom', customType: 'seen', data }], continue: context.canContinue } })",
    ]);
    let thread = project.attach().await;
    let message = &user("reply");
    let mut boundary = boundary(BoundaryKind::TurnEnd {
        turn_index: 0,
        message,
        message_entry_id: "e2",
        tool_results: &[],
        tool_result_entry_ids: &[],
    });
    thread.instance.at_boundary(&mut boundary).await;
    assert_eq!(thread.problems(), [""; 0]);
    let entries = json!(boundary.entries);
    assert_eq!(entries[0]["content"], "e2");
    assert_eq!(entries[1]["data"], json!([["user", "custom"], ["user", "user"], "e1"]));
    assert!(boundary.keep_going);
}

#[tokio::test]
async fn invalid_boundary_entries_are_reported_and_dropped() {
    let snippet =
        "pi.on('agent_before_settle', () => ({ entries: [{ type: 'context_edit', targetId: 'x' }], continue: true }))";
    let thread = Project::of(&[snippet]).attach().await;
    let mut boundary = boundary(BoundaryKind::BeforeSettle);
    thread.instance.at_boundary(&mut boundary).await;
    assert_eq!((boundary.entries, boundary.keep_going), (vec![], false));
    assert_eq!(thread.problems(), ["a.ts agent_before_settle: Invalid boundary entries: no entry x"]);
}
