//! Pi's `ExtensionAPI`, where Pier has promises of its own to keep. `conformance/` compares the rest with Pi.

mod edges;

use pier_testkit::{Answer, ScriptedModel, Turn, block_until};
use rustix::process::Signal;
use serde_json::json;

use crate::home::{Home, Ran, finish, stop};

/// A home whose `x.ts` has `body` as its factory, and whose model repeats the last thing that it was told.
fn echoing(body: &str) -> Home {
    let echo = ScriptedModel::start(|request| match request.turns.last().unwrap() {
        Turn::User(text) if text == "stall" => Answer::text("never ends").hang(),
        Turn::User(text) if text == "counted" => Answer::text("ok").usage(1000, 10),
        Turn::User(text) => match text.strip_prefix("call ") {
            Some(tool) => Answer::call(tool, json!({})),
            None => Answer::text(format!("<{text}>")),
        },
        Turn::ToolResult { text, .. } => Answer::text(format!("<{text}>")),
        Turn::Assistant { .. } => unreachable!(),
    });
    let home = Home::with_model(echo);
    let tool = "(name, run, more) => pi.registerTool({ name, parameters: { type: 'object' }, ...more, \
        execute: async (...given) => ({ content: [{ type: 'text', text: String(await run(given[4])) }] }) })";
    let command = "(name, handler) => pi.registerCommand(name, { handler })";
    home.write(
        "work/x.ts",
        &format!("export default (pi) => {{ const tool = {tool}, command = {command};\n{body}\n}}"),
    );
    home
}

fn run(home: &Home, arguments: &[&str]) -> Ran {
    finish(home.pier_run(&["-e", "x.ts", "--thread", "t"]).args(arguments))
}

/// What the extension logged.
#[track_caller]
fn logged(ran: &Ran) -> Vec<&str> {
    assert_eq!(ran.status, Some(0), "{ran:#?}");
    ran.stderr.lines().filter(|line| !line.starts_with('→')).collect()
}

fn prompts(home: &Home) -> Vec<String> {
    let text = |turn| if let Turn::User(text) = turn { Some(text) } else { None };
    home.model.requests().pop().unwrap().turns.into_iter().filter_map(text).collect()
}

#[test]
fn a_command_runs_with_its_flags_and_needs_no_key() {
    let home = echoing(
        "pi.registerFlag('loud', { type: 'boolean' }); pi.registerFlag('name', { type: 'string', default: 'nobody' });
         command('greet', (args) => console.log(args, pi.getFlag('name'), pi.getFlag('loud')))",
    );
    let keyless = |arguments: &[&str]| run(&home, &[&["--model", "openai/gpt-5.4"], arguments].concat());

    assert_eq!(logged(&keyless(&["/greet hi there"])), ["hi there nobody undefined"]);
    assert_eq!(logged(&keyless(&["--name", "you", "--loud", "/greet hi"])), ["hi you true"]);
    assert!(keyless(&["--lod", "/greet"]).refusal().contains("--lod"));
    assert!(keyless(&["--name", "/greet"]).refusal().contains("--name needs a value"));
    assert!(keyless(&["not a command"]).failure().starts_with("no API key"));
    assert_eq!(
        (run(&home, &["--model", "scripted-anthropic/scripted", "hi"]).answer(), prompts(&home).len()),
        ("<hi>", 1)
    );
}

#[test]
fn work_that_a_command_starts_is_finished_within_its_run() {
    let home = echoing(
        "command('twice', async (_, ctx) => { pi.sendUserMessage('one'); await null; await ctx.waitForIdle();
            pi.sendUserMessage('two'); pi.sendUserMessage('three', { deliverAs: 'followUp' }) })",
    );

    assert_eq!(run(&home, &["/twice"]).answer(), "<three>");
    assert_eq!(prompts(&home), ["one", "two", "three"]);
}

#[test]
fn a_command_that_a_crash_cut_off_is_not_run_again_and_its_messages_are_answered() {
    let home = echoing(
        "command('go', async (_, ctx) => { console.log('ran'); pi.sendUserMessage('call wait'); await new Promise(() => {}) });
         tool('wait', () => { console.log('waiting'); return new Promise(() => {}) })",
    );
    let log = std::fs::File::create(home.path("log")).unwrap();
    let child = home.pier_run(&["-e", "x.ts", "--thread", "t", "/go"]).stderr(log).spawn().unwrap();
    block_until(|| home.read("log").contains("waiting"));
    stop(child, Signal::KILL);

    let resumed = home.run(&["--thread", "t"]);

    assert!(resumed.answer().starts_with("<This call was interrupted."));
    assert!(
        resumed.stderr.starts_with("Extension error (/go): it was interrupted") && !resumed.stderr.contains("ran\n")
    );
}

#[test]
fn an_entry_from_a_tool_that_is_still_running_survives_a_kill() {
    let home = echoing(
        "tool('job', () => { pi.appendEntry('job', 'started-' + 123); return new Promise(() => {}) });
         pi.on('session_start', (_, ctx) => console.log(ctx.sessionManager.getEntries().findLast((it) => it.data)?.data))",
    );
    let child = home.pier_run(&["-e", "x.ts", "--thread", "t", "call job"]).spawn().unwrap();
    let stored = || std::fs::read(home.path(".local/state/pier/pier.sqlite-wal")).unwrap_or_default();
    block_until(|| String::from_utf8_lossy(&stored()).contains("started-123"));
    // The log shows a page before its transaction has ended. Another writer has to wait for that.
    home.run(&["--thread", "other", "hi"]).answer();
    stop(child, Signal::KILL);

    assert_eq!(logged(&home.run(&["--thread", "t"]))[0], "started-123");
}

#[test]
fn session_shutdown_comes_after_the_guest_has_died_and_never_without_a_start() {
    let home = echoing(
        "tool('die', () => process.kill(process.pid, 'SIGKILL'));
         pi.on('session_shutdown', () => { for (const letter of 'bye') process.stdout.write(letter) })",
    );

    assert_eq!(logged(&run(&home, &["call die"])).last(), Some(&"bye"));
    assert!(!run(&home, &["--unknown", "--", "hi"]).refusal().contains("bye"));
}

#[test]
fn session_shutdown_is_awaited_and_its_entries_are_kept_however_the_run_ends() {
    let home = echoing(
        "pi.on('session_start', (_, ctx) => console.log(ctx.sessionManager.getEntries().filter((e) => e.type === 'custom').length));
         pi.on('session_shutdown', async () => { await new Promise((done) => setTimeout(done, 20)); pi.appendEntry('bye') })",
    );

    run(&home, &["hi"]).answer();
    let failed = finish(home.pier_run(&["-e", "x.ts", "--thread", "t", "hi"]).env("PIER_RUN_BUDGET_USD", "0"));
    let child = home.pier_run(&["-e", "x.ts", "--thread", "t", "stall"]).spawn().unwrap();
    block_until(|| home.model.requests().len() == 2);
    let cancelled = stop(child, Signal::INT);

    assert_eq!((failed.status, cancelled.status), (Some(1), Some(130)));
    assert_eq!(logged(&run(&home, &["hi"])), ["3"]);
}

#[test]
fn messages_never_come_between_a_call_and_its_result() {
    let home = echoing(
        "const send = (content, options) => pi.sendMessage({ customType: 'note', content }, options);
         tool('chatty', () => { send('later', { deliverAs: 'nextTurn' }); send('last', { deliverAs: 'followUp' });
            send('steer'); send('aside', { triggerTurn: false }); return 'ok' })",
    );

    assert_eq!(run(&home, &["call chatty", "--then", "next"]).answer(), "<last>\n<later>");
    assert_eq!(prompts(&home).join("\n"), "call chatty\naside\nsteer\nlast\nnext\nlater");
}

#[test]
fn a_choice_of_tools_lasts_as_long_as_the_same_tools_are_there() {
    let home = echoing(
        "tool('extra', () => 1, { defaultActive: false }); command('only', () => pi.setActiveTools(['extra', 'read']))",
    );
    let offered = || home.model.requests().pop().unwrap().tools.into_iter().map(|tool| tool.name).collect::<Vec<_>>();

    run(&home, &["/only"]);
    run(&home, &["hi"]).answer();
    assert_eq!(offered(), ["read", "extra"]);

    home.run(&["--thread", "t", "hi"]).answer();
    assert_eq!(offered(), ["read", "bash", "edit", "write"]);
}

#[test]
fn a_nested_call_passes_the_same_guards() {
    let home = echoing(
        "pi.on('tool_call', (e) => e.parentToolCallId && e.input.command === 'touch x' ? { block: true, reason: 'no' } : undefined);
         tool('outer', async (ctx) => { const said = [];
            for (const command of ['echo -n hi', 'touch x']) said.push((await ctx.executeTool('bash', { command })).result.content[0].text);
            return said })",
    );

    assert_eq!(run(&home, &["call outer"]).answer(), "<hi,no>");
    assert!(!home.path("work/x").exists());
}

#[test]
fn moves_in_the_tree_and_new_sessions_outlast_the_process() {
    let home = echoing(
        "const prompt = (ctx, text) => ctx.sessionManager.getEntries().find((e) => e.message?.content[0]?.text === text).id;
         pi.on('session_start', (e) => e.reason !== 'startup' && console.log('start', e.reason));
         pi.on('session_before_fork', (e) => ({ cancel: e.position === 'at' }));
         command('back', (text, ctx) => ctx.navigateTree(prompt(ctx, text)));
         command('fork', async (text, ctx) => console.log(await ctx.fork(prompt(ctx, text), { position: 'at' }), await ctx.fork(prompt(ctx, text))));
         command('new', (_, ctx) => ctx.newSession({ setup: (manager) => manager.appendCustomMessageEntry('note', 'handed over'),
            withSession: (fresh) => fresh.sendUserMessage('fresh') }))",
    );
    run(&home, &["a", "--then", "b", "--then", "c"]).answer();

    run(&home, &["/back c"]);
    run(&home, &["d"]).answer();
    assert_eq!(prompts(&home), ["a", "b", "d"]);

    assert_eq!(logged(&run(&home, &["/fork b"])), ["start fork", "{ cancelled: true } { cancelled: false }"]);
    run(&home, &["e"]).answer();
    assert_eq!(prompts(&home), ["a", "e"]);

    assert_eq!(run(&home, &["/new"]).answer(), "<fresh>");
    run(&home, &["f"]).answer();
    assert_eq!(prompts(&home), ["handed over", "fresh", "f"]);
}

#[test]
fn a_move_in_the_tree_takes_up_the_tools_of_the_new_branch() {
    let home = echoing(
        "tool('early', () => 1); tool('late', () => 1); tool('optional', () => 1, { defaultActive: false });
         command('use', (names) => pi.setActiveTools(names.split(' ')));
         command('back', async (text, ctx) => {
            await ctx.navigateTree(ctx.sessionManager.getEntries().find((e) => e.message?.content[0]?.text === text).id);
            console.log(...pi.getActiveTools()) })",
    );
    let steps = ["/use read early", "a", "/use read optional", "b", "/use bash", "c"];
    assert_eq!(logged(&run(&home, &steps.join("\n--then\n").lines().collect::<Vec<_>>())), [""; 0]);

    // `late` was never offered, so it counts as new. `early` was withdrawn, and core tools are never new.
    assert_eq!(logged(&run(&home, &["/back <b>"])), ["read optional late"]);
    assert_eq!(logged(&run(&home, &["/back <a>"])), ["read early late"]);

    run(&home, &["d"]).answer();
    let offered: Vec<_> = home.model.requests().pop().unwrap().tools.into_iter().map(|tool| tool.name).collect();
    assert_eq!(offered, ["read", "early", "late"]);
}

#[test]
fn an_entry_holds_the_extensions_own_object_and_stores_it_as_it_was() {
    let home = echoing(
        "const show = (ctx) => console.log(ctx.sessionManager.getBranch().find((e) => e.type === 'custom').data.count);
         command('show', (_, ctx) => show(ctx));
         command('count', (_, ctx) => { const state = { count: 1 }; pi.appendEntry('state', state);
            state.count++; show(ctx); state.count++; show(ctx) })",
    );

    assert_eq!(logged(&run(&home, &["/count"])), ["2", "3"]);
    assert_eq!(logged(&run(&home, &["/show"])), ["1"]);
}

#[test]
fn the_contexts_usage_is_the_latest_count_and_a_quarter_of_the_characters_since() {
    let home = echoing(
        "pi.on('session_before_compact', ({ preparation }) => ({ compaction: { ...preparation, summary: 'gist' } }));
         command('shrink', (_, ctx) => new Promise((done) => ctx.compact({ onComplete: done, onError: done })));
         command('note', (text, ctx) => ctx.sessionManager.appendCustomMessageEntry('note', text));
         command('show', (_, ctx) => { const { tokens, percent, contextWindow } = ctx.getContextUsage();
            console.log(tokens, percent === (tokens === null ? null : tokens / contextWindow * 100)) })",
    );
    home.write(".pi/agent/settings.json", r#"{"compaction": {"keepRecentTokens": 1}}"#);
    let shown_after = |step: &str| logged(&run(&home, &[step, "--then", "/show"])).pop().unwrap().to_owned();

    assert_eq!(logged(&run(&home, &["/show"])), ["0 true"]);
    assert_eq!(shown_after("/note 12345"), "2 true");
    assert_eq!(shown_after("counted"), "1010 true");
    assert_eq!(shown_after("/note ééééééé😀"), "1013 true");
    assert_eq!(shown_after("counted"), "1010 true");
    assert_eq!(shown_after("/shrink"), "null true");
    assert_eq!(shown_after("counted"), "1010 true");
}

#[test]
fn a_setters_event_fires_once_before_the_setter_returns_and_its_handler_is_waited_for() {
    let home = echoing(
        "pi.on('thinking_level_select', (e) => console.log(e.previousLevel, e.level));
         pi.on('session_info_changed', async (e) => {
            console.log('named', e.name); await new Promise((done) => setTimeout(done, 50)); console.log('saved') });
         command('set', () => {
            for (const level of ['low', 'low', 'medium', 'low']) pi.setThinkingLevel(level);
            pi.setSessionName(' plan '); console.log('returned') })",
    );
    let expected = ["medium low", "low medium", "medium low", "named plan", "returned", "saved"];
    assert_eq!(logged(&run(&home, &["/set"])), expected);
}

#[test]
fn the_api_and_contexts_of_a_replaced_session_refuse_in_pis_words() {
    let home = echoing(
        "const attempt = (use) => { try { use(); return 'works' } catch (error) { return /ctx is stale/.test(error.message) ? 'stale' : error.message } };
         let first;
         pi.on('session_start', (_, ctx) => { first = ctx; console.log('start', attempt(() => ctx.cwd)) });
         command('again', async (_, ctx) => {
            const uses = [() => ctx.ui, () => ctx.isIdle(), () => first.cwd, () => pi.getActiveTools()];
            console.log(...uses.map(attempt)); await ctx.reload(); console.log(...uses.map(attempt)) })",
    );
    let expected = ["start works", "works works works works", "start works", "stale stale stale stale"];
    assert_eq!(logged(&run(&home, &["/again"])), expected);
}

#[test]
fn an_extension_compacts_with_its_own_summary_and_carries_on() {
    let home = echoing(
        "pi.on('session_before_compact', ({ preparation, customInstructions }) =>
            ({ compaction: { ...preparation, summary: `${customInstructions} of ${preparation.messagesToSummarize.length}` } }));
         tool('shrink', (ctx) => ctx.compact({ customInstructions: 'gist', onComplete: () => pi.sendUserMessage('go on') }))",
    );
    home.write(".pi/agent/settings.json", r#"{"compaction": {"keepRecentTokens": 1}}"#);

    assert_eq!(run(&home, &["first", "--then", "call shrink"]).answer(), "<first>\n<go on>");

    assert!(prompts(&home)[0].contains("gist of 2") && !prompts(&home).concat().contains("first"));
}

/// Two prompts, and then a command that compacts, with `handler` for `session_compact`.
fn compacted(handler: &str) -> Ran {
    let home = echoing(&format!(
        "pi.on('session_before_compact', ({{ preparation }}) => ({{ compaction: {{ ...preparation, summary: 'gist' }} }}));
         pi.on('session_compact', {handler});
         command('shrink', (_, ctx) => new Promise((done) =>
            ctx.compact({{ onComplete: () => done(console.log('after', ctx.isIdle())), onError: done }})))"
    ));
    home.write(".pi/agent/settings.json", r#"{"compaction": {"keepRecentTokens": 1}}"#);
    run(&home, &["a", "--then", "b", "--then", "/shrink"])
}

#[test]
fn a_session_is_not_idle_while_it_compacts() {
    let ran = compacted("(_, ctx) => console.log('during', ctx.isIdle())");
    assert!(ran.stderr.ends_with("during false\nafter true\n"), "{ran:#?}");
}

#[test]
fn a_message_that_is_put_off_until_after_a_compaction_is_answered() {
    let ran = compacted("() => void setTimeout(() => pi.sendUserMessage('go on'), 0)");
    assert_eq!(ran.answer(), "<a>\n<b>\n<go on>");
}

#[test]
fn an_input_guard_that_cannot_answer_lets_nothing_through() {
    let home = echoing(
        "pi.on('input', ({ text }) => text === 'spin' ? new Promise(() => {}) : { action: 'transform', text: text + '!' })",
    );

    let stuck = finish(home.pier_run(&["-e", "x.ts", "--thread", "t", "spin"]).env("PIER_TOOL_TIMEOUT", "1"));

    assert!(stuck.failure().starts_with("The input handler of"));
    assert_eq!((run(&home, &["hi"]).answer(), prompts(&home).len()), ("<hi!>", 1));
}

const READ_ONLY: [&str; 2] = ["--execution", "read-only"];

#[test]
fn a_read_only_plugin_is_refused_the_rest_of_the_api_by_name() {
    for (body, refusal) in [
        ("command('x', () => {})", "extension_api_unsupported: pi.registerCommand()"),
        ("pi.on('input', () => {})", "extension_event_unsupported: the \"input\" event"),
        ("pi.on('agent_start', () => pi.sendUserMessage('x'))", "extension_api_unsupported: pi.sendUserMessage()"),
        ("pi.on('before_agent_start', () => ({ message: { content: 'x' } }))", "extension_api_unsupported"),
        ("pi.on('context', () => { throw new Error('private words') })", "(extension_hook_failed)"),
    ] {
        let home = echoing(body);

        let ran = run(&home, &[READ_ONLY[0], READ_ONLY[1], "hi"]);

        assert!(ran.failure().contains(refusal) && !ran.stderr.contains("private words"), "{ran:?}");
        assert!(home.model.requests().is_empty());
    }
}

#[test]
fn a_read_only_plugin_vetoes_and_never_edits_and_its_errors_stay_private() {
    let home = echoing(
        "let runs = 0; tool('count', () => ++runs); tool('broken', () => { throw new Error('private words') });
         tool('vetoed', () => 1); tool('edited', () => console.log('it ran'));
         pi.on('tool_call', ({ toolName, input }) => { if (toolName === 'edited') input.x = 1; return { block: toolName === 'vetoed', reason: 'no' } })",
    );
    let run = |prompts: &[&str]| run(&home, &[&READ_ONLY, prompts].concat());

    let ran = run(&["call count", "--then", "call count", "--then", "call broken", "--then", "call vetoed"]);
    let edited = run(&["call edited"]);

    assert_eq!(ran.answer(), "<1>\n<1>\n<extension_tool_failed>\n<no>");
    assert!(!ran.stderr.contains("private words"));
    assert!(
        edited.status == Some(1)
            && edited.stderr.contains("editing a call's input")
            && !edited.stderr.contains("it ran")
    );
}

#[test]
fn guests_of_different_trust_share_the_event_bus_as_json() {
    let home = echoing("pi.on('agent_start', () => pi.events.emit('ping', { at: new Date(0) }))");
    home.write(
        "work/other.ts",
        "export default (pi) => pi.events.on('ping', (data) => console.log(typeof data.at, data.at))",
    );

    let ran = finish(home.pier_run(&["-e", "x.ts", READ_ONLY[0], READ_ONLY[1], "hi"]).env("PI_PLUGINS", "./other.ts"));

    assert_eq!(logged(&ran), ["string 1970-01-01T00:00:00.000Z"]);
}
