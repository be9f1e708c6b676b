use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{Replay, ToolInvocation, ToolOutput};
use serde_json::json;

use crate::harness::{Project, call, invocation};

#[tokio::test]
async fn a_tools_options_reach_the_host() {
    let project = Project::of(&["tool('t', () => 1, { executionMode: 'sequential', replay: 'safe',
            promptSnippet: 'Does\\n it', promptGuidelines: ['Use it'], prepareArguments: ({ old }) => ({ now: old.length }) });
        tool('hidden', () => 2, { exposure: 'hidden' })"]);
    let thread = project.attach().await;
    assert_eq!(thread.instance.tools()[1].exposure, pier_core::Exposure::Hidden);
    let spec = &thread.instance.tools()[0];
    assert_eq!((spec.sequential, spec.replay, spec.prompt_snippet.as_deref()), (true, Replay::Safe, Some("Does it")));
    assert_eq!(spec.prompt_guidelines, ["Use it"]);
    assert_eq!(thread.instance.prepare_arguments("t", json!({ "old": "abc" })).await, Ok(json!({ "now": 3 })));
    assert!(thread.instance.prepare_arguments("t", json!({})).await.unwrap_err().contains("length"));
}

#[tokio::test]
async fn two_extensions_cannot_load_one_name_and_later_the_first_wins() {
    let error = Project::of(&["tool('t', () => 1)", "tool('t', () => 2)"]).load_error().await;
    assert_eq!(error, "Cannot load extension b.ts: Tool \"t\" conflicts with a.ts");

    let late =
        |value| format!("pi.on('session_start', () => tool('read', () => {value}, {{ description: '{value}' }}))");
    let thread = Project::of(&[&late(1), &late(2)]).attach().await;
    assert!(thread.tool_names().is_empty());
    thread.instance.start(pier_core::SessionReason::Startup).await;
    assert_eq!(thread.instance.tools().iter().map(|spec| &spec.tool.description).collect::<Vec<_>>(), ["1"]);
    assert_eq!(thread.value("read").await, 1);
}

#[tokio::test]
async fn a_tool_that_no_provider_accepts_fails_the_load() {
    for (snippet, expected) in [
        ("tool('two words')", "No provider accepts the tool name \"two words\""),
        ("tool('t', null, { parameters: { type: 'string' } })", "Tool \"t\" needs an object schema"),
        ("tool('t', null, { parameters: undefined })", "Tool \"t\" needs an object schema"),
        ("tool('t', null, { parameters: { maximum: 1n } })", "Tool \"t\" has parameters that cannot be sent"),
    ] {
        let error = Project::of(&[snippet]).load_error().await;
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_tool_reports_progress_and_hears_that_it_is_stopped() {
    let project = Project::of(&["tool('t', ({ signal, onUpdate }) => new Promise((resolve) => {
        signal.onabort = () => resolve('stopped');
        onUpdate({ content: [{ type: 'text', text: 'begun' }] });
    }))"]);
    let thread = project.attach().await;
    let (call, seen) = (invocation("t", json!({})), Arc::new(Mutex::new(Vec::new())));
    let (cancel, partials) = (call.cancel.clone(), seen.clone());
    let progress = Arc::new(move |partial| {
        partials.lock().push(partial);
        cancel.cancel();
    });
    assert_eq!(thread.instance.run_tool(ToolInvocation { progress, ..call }).await.details.unwrap(), "stopped");
    assert_eq!(*seen.lock(), [ToolOutput::text("begun")]);
}

#[tokio::test]
async fn odd_results_give_a_clean_value_or_an_error_and_the_pipe_lives() {
    let project =
        Project::of(&["pi.registerTool({ name: 't', parameters: {}, execute: (_, { code }) => eval(code) })"]);
    let thread = project.attach().await;
    let run = |code: &str| thread.run("t", json!({ "code": code }));
    for (code, expected) in [
        ("undefined", "Tool \"t\" must give an object"),
        ("({ content: 'text' })", "Tool \"t\" of a.ts gave an invalid value: content: invalid type: string"),
        ("({ content: [{ type: 'text' }] })", "content[0]: missing field `text`"),
        ("({ details: 1n })", "not JSON"),
        ("const a = {}; a.a = a; ({ details: a })", "not JSON"),
        ("let a = []; for (let i = 0; i < 200; i++) a = [a]; ({ details: a })", "nested"),
        ("({ details: 'x'.repeat(65 << 20) })", "more than 67108864 characters"),
        ("throw Object.create(null)", "has no text"),
        ("throw new Error('\\ud800 ' + process.env.TEST_API_KEY)", "\u{fffd} [redacted]"),
        ("(function deeper() { deeper() })()", "Maximum call stack size exceeded"),
    ] {
        let error = thread.error_of(&run(code).await);
        assert!(error.contains(expected), "{code}: {error}");
    }
    let odd =
        run(r"({ details: { '\udc00': ['\\ud800', '\\\ud800', '😀\n\0', undefined, NaN], gone: undefined } })").await;
    assert_eq!(odd.details.unwrap(), json!({ "\u{fffd}": ["\\ud800", "\\\u{fffd}", "😀\n\0", null, null] }));
}

#[tokio::test]
async fn ten_megabytes_cross_in_both_directions() {
    let thread = Project::of(&["tool('echo', ({ input }) => input)"]).attach().await;
    let input = json!({ "text": "é line\n".repeat(1_250_000) });
    assert!(thread.run("echo", input.clone()).await.details == Some(input));
}

#[tokio::test]
async fn tool_call_handlers_edit_in_place_until_one_blocks_or_throws() {
    let project = Project::of(&[
        "pi.on('tool_call', ({ input }) => { input.list.push('a') })",
        "pi.on('tool_call', ({ toolName, input }) => {
            if (toolName === 'throws') throw new Error('broken guard');
            return { block: toolName === 'blocked', reason: input.list.join() } })",
    ]);
    let thread = project.attach().await;
    let mut arguments = json!({ "list": [] });
    assert_eq!(
        thread.instance.before_tool(pier_core::CallRef { call: &call("fine"), parent: None }, &mut arguments).await,
        None
    );
    assert_eq!(arguments, json!({ "list": ["a"] }));
    assert_eq!(thread.veto("blocked", arguments.clone()).await.unwrap(), "a,a");
    assert_eq!(thread.veto("throws", arguments).await.unwrap(), "broken guard");
}

#[tokio::test]
async fn tool_result_handlers_chain_past_one_that_throws() {
    let project = Project::of(&[
        "pi.on('tool_result', ({ content, input }) => ({ content: [{ type: 'text', text: content[0].text + input.n }] }))",
        "pi.on('tool_result', () => { throw new Error('no') })",
        "pi.on('tool_result', (event) => { event.content[0].text += '!'; return { isError: event.isError === false } })",
    ]);
    let thread = project.attach().await;
    let mut output = ToolOutput { structured_content: Some(json!(1)), terminate: true, ..ToolOutput::text("n=") };
    thread
        .instance
        .after_tool(pier_core::CallRef { call: &call("t"), parent: None }, &json!({ "n": 1 }), &mut output)
        .await;
    assert_eq!(output, ToolOutput { is_error: true, terminate: true, ..ToolOutput::text("n=1!") });
    assert_eq!(thread.problems(), ["b.ts tool_result: no"]);
}
