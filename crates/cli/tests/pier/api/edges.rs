//! What extensions do around the edges of a run: between two, while one stops, and as the process ends.

use pier_testkit::block_until;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::{echoing, logged, prompts, run};
use crate::home::{Home, finish, stop};
use crate::serve::Server;

/// The database's bytes.
fn stored(home: &Home) -> String {
    let read = |end| std::fs::read(home.path(&format!(".local/state/pier/pier.sqlite{end}"))).unwrap_or_default();
    String::from_utf8_lossy(&["", "-wal"].map(read).concat()).into_owned()
}

#[test]
fn what_a_timer_does_between_two_runs_belongs_to_the_second() {
    // The command returns while the guest is still busy, so the host has ended the run before the changes come.
    let home = echoing(
        "let done; const sent = new Promise((resolve) => { done = resolve });
         command('later', () => void process.nextTick(() => {
            for (const end = Date.now() + 20; Date.now() < end; );
            pi.appendEntry('note'); pi.setThinkingLevel('low'); pi.sendUserMessage('late'); done() }));
         command('wait', async (_, ctx) => { await sent; console.log(ctx.sessionManager.getEntries().some((it) => it.customType)) })",
    );

    assert_eq!(logged(&run(&home, &["/later", "--then", "/wait"])), ["true"]);
    assert_eq!(prompts(&home), ["late"]);
}

#[test]
fn a_message_for_the_next_turn_follows_the_next_prompt_in_any_process() {
    let home = echoing(
        "command('note', (content) => pi.sendMessage({ customType: 'note', content }, { deliverAs: 'nextTurn' }))",
    );

    run(&home, &["/note one", "--then", "/note two", "--then", "first", "--then", "/note three"]).answer();
    run(&home, &["second"]).answer();

    assert_eq!(prompts(&home).join("\n"), "first\none\ntwo\nsecond\nthree");
}

#[tokio::test]
async fn a_message_from_between_two_runs_of_the_service_outlasts_a_kill_and_holds_no_secret() {
    let home = echoing(
        "pi.on('agent_end', () => { const timer = setInterval(() => {
            if (!require('fs').existsSync('go')) return;
            clearInterval(timer); require('fs').rmSync('go');
            pi.sendUserMessage(`late ${require('fs').readFileSync('key')}`); require('fs').writeFileSync('sent', '') }, 5) })",
    );
    home.write("work/key", "a-key-that-must-stay-unseen");
    let variables = [("PI_PLUGINS", "./x.ts"), ("OPENAI_API_KEY", "a-key-that-must-stay-unseen")];
    let server = Server::start(&home, "all", &variables);
    server.count_in("t").await;

    home.write("work/go", "");
    block_until(|| home.path("work/sent").exists());
    server.stop(Signal::KILL);
    assert!(stored(&home).contains("late [redacted]") && !stored(&home).contains("stay-unseen"));
    Server::start(&home, "all", &variables).count_in("t").await;

    assert_eq!(prompts(&home), ["a private prompt", "late [redacted]", "a private prompt"]);
}

#[tokio::test]
async fn a_factory_that_fails_at_a_new_session_does_not_cost_the_thread_a_later_guard() {
    let home = echoing(
        "if (require('fs').existsSync('broken')) throw new Error('not now');
         tool('risky', () => 'ran');
         command('new', (_, ctx) => { require('fs').writeFileSync('broken', ''); return ctx.newSession() })",
    );
    home.write(
        "work/guard.ts",
        "export default (pi) => pi.on('tool_call', () => ({ block: true, reason: 'guarded' }))",
    );
    let server = Server::start(&home, "all", &[("PI_PLUGINS", "./x.ts,./guard.ts")]);
    let ask = async |prompt: &str| {
        let request = json!({ "prompt": prompt, "thread": "t", "wait": true });
        server.send(Method::POST, "/api/v1/runs", request).await.1
    };

    assert_eq!(ask("/new").await["error"]["code"], "plugin_failed");
    let while_broken = ask("call risky").await;
    std::fs::remove_file(home.path("work/broken")).unwrap();

    assert!(while_broken.to_string().contains("not now"), "{while_broken}");
    assert_eq!(ask("call risky").await["text"], "<guarded>");
}

#[test]
fn what_is_sent_as_the_process_ends_joins_the_next_run() {
    let home = echoing("pi.on('session_shutdown', () => pi.sendUserMessage('bye'))");

    assert_eq!(logged(&run(&home, &["one"])), [""; 0]);
    run(&home, &["two"]).answer();

    assert_eq!(prompts(&home).join("\n"), "one\nbye\ntwo");
}

#[test]
fn work_that_was_stopped_for_a_compaction_goes_on_after_a_kill() {
    let home = echoing(
        "const fs = require('fs'); tool('step', () => 'stepped');
         pi.on('turn_end', async (_, ctx) => { if (fs.existsSync('stopped')) return;
            ctx.compact(); pi.appendEntry('compacting'); fs.writeFileSync('stopped', ''); await new Promise(() => {}) })",
    );
    let process = home.pier_run(&["-e", "x.ts", "--thread", "t", "call step"]).spawn().unwrap();
    block_until(|| stored(&home).contains("\"compacting\""));
    stop(process, Signal::KILL);

    assert_eq!(run(&home, &[]).answer(), "<stepped>");
}

#[test]
fn a_timer_that_comes_due_as_the_agent_ends_fires_once_a_handler_waits_for_it() {
    let home = echoing(
        "let fired;
         pi.on('agent_end', () => { fired ??= new Promise((done) => setTimeout(() => done(pi.sendUserMessage('more')))) });
         pi.on('agent_before_settle', () => {});
         command('wait', () => fired)",
    );

    assert_eq!(logged(&run(&home, &["hi", "--then", "/wait"])), [""; 0]);
    assert_eq!(prompts(&home), ["hi", "more"]);
}

#[test]
fn an_extension_that_stops_the_agent_leaves_an_aborted_reply_and_the_next_prompt_runs() {
    let home = echoing(
        "tool('risky', () => console.log('ran'));
         pi.on('tool_call', (_, ctx) => ctx.abort());
         pi.on('agent_end', ({ messages }) => console.log(messages.at(-2).content[0].text, messages.at(-1).stopReason))",
    );

    let ran = run(&home, &["call risky", "--then", "next"]);

    assert_eq!((ran.answer(), home.model.requests().len()), ("<next>", 2));
    assert!(ran.stderr.contains("Operation aborted aborted\n") && !ran.stderr.contains("ran\n"), "{ran:#?}");
    let last = run(&home, &["call risky"]);
    assert!(last.status == Some(1) && last.stderr.ends_with("an extension stopped the run\n"), "{last:#?}");
}

#[test]
fn wait_for_idle_does_not_wait_for_a_message_that_was_just_sent() {
    let home = echoing(
        "pi.on('agent_start', () => console.log('started'));
         command('go', async (_, ctx) => { pi.sendUserMessage('one'); await ctx.waitForIdle(); console.log('at once');
            await ctx.waitForIdle(); console.log('idle') })",
    );

    assert_eq!(logged(&run(&home, &["/go"])), ["at once", "started", "idle"]);
}

#[test]
fn the_session_manager_moves_the_leaf_and_adds_entries_without_events() {
    let home = echoing(
        "pi.on('session_info_changed', () => console.log('told'));
         command('undo', (_, { sessionManager: session }) => {
            session.branch(session.getBranch().findLast((it) => it.message?.role === 'user').parentId);
            session.appendSessionInfo('shorter');
            try { session.branch('none') } catch (error) { console.log(error.message, session.leafId === session.getLeafId()) } })",
    );

    let ran = run(&home, &["one", "--then", "two", "--then", "/undo", "--then", "three"]);

    assert_eq!(logged(&ran), ["Entry none not found true"]);
    assert_eq!(prompts(&home), ["one", "three"]);
}

#[test]
fn a_message_from_before_the_first_prompt_comes_before_the_system_message() {
    let home = echoing(
        "pi.on('session_start', () => pi.sendMessage({ customType: 'note', content: 'early' }));
         pi.on('context_with_system', ({ messages }) => console.log(messages.map(({ role }) => role).join()))",
    );

    assert_eq!(logged(&run(&home, &["hi"])), ["custom,system,user"]);
}

#[test]
fn exit_listeners_run_before_pier_exits() {
    let home = echoing("for (const event of ['exit', 'beforeExit']) process.on(event, () => console.error(event))");

    for engine in ["embedded", "node"] {
        assert_eq!(logged(&run(&home, &["--engine", engine, "hi"])), ["beforeExit", "exit"]);
    }
}

#[test]
fn the_registry_speaks_of_providers_as_pi_does() {
    let home = echoing(
        "const models = [{ id: 'm' }], baseUrl = 'http://127.0.0.1:1', api = 'openai-completions';
         pi.registerProvider('keyless', { baseUrl, api, models, refreshModels() { throw new Error('offline') } });
         command('look', async (_, { model, modelRegistry: registry }) => {
            const keyless = registry.find('keyless', 'm'), context = { messages: [{ role: 'user', content: 'hi', timestamp: 0 }] };
            const codex = registry.getAll().find((it) => it.provider === 'openai-codex');
            console.log(registry.getAvailable().some((it) => ['keyless', 'openai-codex'].includes(it.provider)), await pi.setModel(keyless));
            console.log((await registry.complete(keyless, context)).errorMessage);
            console.log(registry.getProviderDisplayName('openai'), registry.find('openai-codex', codex.id).api);
            console.log((await registry.runtime.completeSimple({ ...model, maxTokens: 50 }, context, { maxTokens: 60 })).content[0].text) })",
    );

    assert_eq!(
        logged(&run(&home, &["/look"])),
        ["false false", "Provider is not configured: keyless", "OpenAI openai-codex-responses", "<hi>"]
    );
    assert_eq!(home.model.requests()[0].max_tokens, Some(60));
}

#[test]
fn a_provider_may_name_a_variable_that_its_extension_has_set() {
    let home = echoing(
        "process.env.OWN_KEY = '!a key with $ in it';
         for (const [name, apiKey] of [['own', '$OWN_KEY'], ['empty', ''], ['unset', '$NO_KEY']])
            pi.registerProvider(name, { baseUrl: 'http://127.0.0.1:1', api: 'openai-completions', apiKey, models: [{ id: 'm' }] });
         pi.registerProvider('nowhere', { baseUrl: '', models: [] });
         command('look', async (_, { modelRegistry: registry }) => {
            console.log(registry.getAvailable().filter(({ id }) => id === 'm').map(({ provider }) => provider).join());
            console.log(await registry.getApiKeyForProvider('own') === process.env.OWN_KEY) })",
    );

    assert_eq!(logged(&run(&home, &["/look"])), ["own,empty", "true"]);
}

#[test]
fn an_edit_of_the_current_model_takes_effect_and_choosing_it_again_is_recorded() {
    let home = echoing(
        "pi.on('context', ({ messages }) => ({ messages: [...messages, { role: 'unheard-of' }] }));
         command('shrink', async (_, ctx) => {
            await pi.setModel(ctx.model);
            ctx.model.maxTokens = 2000; ctx.model.contextWindow = 50000;
            console.log(ctx.getContextUsage().contextWindow, ctx.sessionManager.getEntries().filter((it) => it.modelId).length) })",
    );

    assert_eq!(logged(&run(&home, &["/shrink", "--then", "hi"])), ["50000 2"]);
    assert_eq!(home.model.requests()[0].max_tokens, Some(2000));
}

#[test]
fn dates_and_errors_read_as_in_node() {
    let home = echoing(
        "command('look', async () => {
            console.log(String(new Date(0)));
            try { require('node:path').join(1) } catch (error) { console.log(String(error).split(':')[0]) }
            await fetch('http://127.0.0.1:1').catch(({ cause }) => console.log(cause.message)) })",
    );

    assert_eq!(
        logged(&finish(home.pier_run(&["-e", "x.ts", "--engine", "embedded", "/look"]).env("TZ", "UTC"))),
        [
            "Thu Jan 01 1970 00:00:00 GMT+0000 (Coordinated Universal Time)",
            "TypeError [ERR_INVALID_ARG_TYPE]",
            "connect ECONNREFUSED 127.0.0.1:1"
        ]
    );
}

#[test]
fn the_methods_of_the_terminal_front_end_can_be_wrapped_and_throw() {
    let home = echoing(
        "const { prototype } = require('@earendil-works/pi-coding-agent').InteractiveMode;
         try { prototype.showStatus() } catch (error) { console.log(error.message) }",
    );

    assert_eq!(logged(&run(&home, &["hi"])), ["Pier does not support Pi's InteractiveMode.showStatus()"]);
}

#[test]
fn a_handler_of_the_agent_s_settling_may_wait_for_a_compaction() {
    let home = echoing(
        "let over;
         pi.on('turn_end', (_, ctx) => { over ??= new Promise((done) => ctx.compact({ onComplete: done, onError: done })) });
         pi.on('agent_settled', async () => { await over; console.log('over') })",
    );

    assert!(run(&home, &["hi"]).stderr.ends_with("over\n"));
}

#[test]
fn a_secret_in_an_edit_of_the_context_is_kept_from_the_model() {
    let home = echoing(&format!(
        "command('edit', (_, {{ sessionManager }}) => sessionManager.appendContextEdit(
            sessionManager.getEntries().find((it) => it.message?.role === 'user').id, {{ content: 'key {}' }}))",
        pier_testkit::ScriptedModel::API_KEY
    ));

    run(&home, &["hi", "--then", "/edit", "--then", "again"]).answer();

    let turns = format!("{:?}", home.model.requests().last().unwrap().turns);
    assert!(turns.contains("key [redacted]"), "{turns}");
}
