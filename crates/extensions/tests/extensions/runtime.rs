//! What an extension finds around it: libraries, globals and its context.

use std::sync::atomic::Ordering;

use pier_core::Event;
use serde_json::json;

use crate::harness::{Project, fixture};

#[tokio::test]
async fn the_basic_globals_behave_as_in_node() {
    let project = Project::new().load(fixture("globals.ts"));
    let expected = json!({
        "timers": ["microtask", "timeout", "tick", "tick"],
        "signals": ["AbortError", "TimeoutError"],
        "text": [["é", "😀", "\u{fffd}"], { "read": 1, "written": 1 }],
        "clone": [true, true, 5],
        "url": "https://example.com/x/b?q=a+b",
        "process": ["hello", project.root, true, true],
    });
    assert_eq!(project.attach().await.value("report").await, expected);
}

#[tokio::test]
async fn the_context_answers_synchronously_from_the_host() {
    let project = Project::of(&[
        "tool('ask', ({ ctx }) => [ctx.mode, ctx.cwd, ctx.model.id, ctx.thinkingLevel, ctx.isIdle(),
            ctx.hasPendingMessages(), ctx.getContextUsage().percent, ctx.getSystemPrompt(), pi.getThinkingLevel(),
            pi.getActiveTools(), pi.getAllTools().map((tool) => tool.name)])",
        "tool('ui', async ({ ctx: { ui, hasUI } }) => [hasUI, await ui.confirm(), ui.setStatus('x', ui.theme.fg('dim', 'y'))]);
         pi.registerShortcut('ctrl+x', {}); pi.on('session_switch', () => {})",
    ]);
    let thread = project.attach().await;
    let answers =
        json!(["print", project.root, "small", "low", false, false, 25, "Be brief.", "low", ["read"], ["read"]]);
    // Each call's frame arrives while another is blocked on the host.
    let (first, second, ui) = tokio::join!(thread.value("ask"), thread.value("ask"), thread.value("ui"));
    assert_eq!([first, second, ui], [answers.clone(), answers, json!([false, false, null])]);
}

#[tokio::test]
async fn the_signal_of_a_run_fires_when_the_run_is_aborted() {
    let project = Project::of(&["let signal;
        tool('keep', ({ ctx }) => (signal = ctx.signal).aborted);
        tool('kept', () => signal.aborted);
        tool('abort', ({ ctx }) => ctx.abort())"]);
    let thread = project.attach().await;
    for aborted in [false, true] {
        assert_eq!(thread.value("keep").await, false);
        thread.instance.observe(&Event::AgentSettled { aborted }).await;
        assert_eq!(thread.value("kept").await, aborted);
    }
    thread.value("keep").await;
    thread.value("abort").await;
    assert!(thread.host.aborted.load(Ordering::Relaxed));
    assert_eq!(thread.value("kept").await, true);
}

#[tokio::test]
async fn the_event_bus_is_synchronous_among_a_threads_extensions() {
    let project = Project::of(&[
        "const off = pi.events.on('add', (list) => { list.push('a'); off() })",
        "pi.events.on('add', () => { throw new Error('no') })",
        "tool('emit', () => { const list = []; pi.events.emit('add', list); pi.events.emit('add', list); return list })",
    ]);
    let thread = project.attach().await;
    assert_eq!(thread.value("emit").await, json!(["a"]));
    assert_eq!(thread.problems(), ["b.ts events:add: no"; 2]);
}
