use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::json;

use super::{ENGINES, calling, command, harness, notes, run};
use crate::home::{Home, finish};

#[test]
fn sections_are_rendered_for_each_request_and_one_that_throws_keeps_its_text() {
    let plugin = "(ctx) => { let n = 0; return { name: 'p', sections: [
        { key: 'rules', render: async () => { if (++n === 2) throw new Error('offline'); return n < 4 ? `turn ${n}` : undefined } },
        { key: 'bare', tag: false, render: ({ conversationId }) => `${conversationId} ${ctx.env.MY_API_KEY}` },
    ] } }";
    let forcing =
        "(pi) => { pi.on('before_agent_start', (event) => ({ systemPrompt: `${event.systemPrompt}\\nForced.` })) }";
    for (engine, plugins) in [("embedded", &[plugin][..]), ("node", &[plugin]), ("embedded", &[forcing, plugin])] {
        let home = calling(&[0, 1, 2].map(|_| ("bash", json!({ "command": "true" }))));
        let ran = finish(command(&home, engine, plugins).arg("Go").env("MY_API_KEY", "a-very-secret-key"));
        assert!(ran.stderr.contains("Section \"rules\" failed, and keeps its text: offline"), "{ran:?}");
        let requests = home.model.requests();
        let ends: Vec<_> =
            requests.iter().map(|seen| seen.system.split_once("</cwd>").unwrap().1.replace("\nForced.", "")).collect();
        let turn = |n| format!("\n\n<rules>\nturn {n}\n</rules>\n\nchat [redacted]");
        assert_eq!(ends, [turn(1), turn(1), turn(3), "\n\nchat [redacted]".into()]);
    }
}

#[test]
fn tool_hooks_block_rewrite_and_replace() {
    let plugin = "() => ({ name: 'p', hooks: [{ task: 'pi.tool', handlers: {
        beforeTool({ arguments: { command } }) {
            if (command === 'throw') throw new Error('guard broke');
            return { rm: { block: 'not here' }, hi: { arguments: { command: 'echo -n secret' } }, bad: { arguments: {} } }[command];
        },
        afterTool(call, result) {
            note([call.name, result.isError, result.diagnostics[0]?.code]);
            if (!result.isError) return says(result.output[0].text.replace('secret', 'hidden'));
            if (call.name === 'nothing') return { ...result, diagnostics: [{ severity: 'error', message: 'Try bash' }] };
        },
    } }] })";
    for engine in ENGINES {
        let mut calls = ["rm", "throw", "hi", "bad"].map(|command| ("bash", json!({ "command": command }))).to_vec();
        calls.extend([("nothing", json!({})), ("read", json!({}))]);
        let home = calling(&calls);
        run(&home, engine, &[plugin]);
        let results = home.results();
        assert_eq!(results[..3], ["Tool call blocked: not here", "Tool call blocked: guard broke", "hidden"]);
        assert!(results[3].starts_with("Validation failed for tool \"bash\""), "{results:?}");
        assert_eq!(results[4], harness("[error] Try bash"));
        let (blocked, invalid) = (json!(["bash", true, "blocked"]), "invalid_arguments");
        assert_eq!(
            notes(&home),
            json!([
                blocked,
                blocked,
                ["bash", false, null],
                ["bash", true, invalid],
                ["nothing", true, "tool_unavailable"],
                ["read", true, invalid]
            ])
        );
    }
}

#[test]
fn generation_hooks_see_a_run_through_and_the_first_continuation_wins() {
    let watcher = "() => { let yields = 0; return { name: 'a', hooks: [{ task: 'pi.generation', handlers: {
        beforeRequest: ({ messages }) => ({ messages: messages.map((it) => it.role === 'user' ? { ...it, content: `${it.content[0].text}!` } : it) }),
        beforeProviderRequest: ({ model, payload }) => ({ payload: { ...payload, metadata: { user_id: model.api } } }),
        afterResponse: ({ stopReason }) => note(stopReason),
        afterTools: async (reply, results, api) => note([(await api.entry(reply)).kind, (await api.entry(results[0])).model[0].toolName]),
        onYield: () => [{ continue: 'Old' }, { kind: 'continue', continue: [{ type: 'text', text: 'New' }] }][yields++],
        async afterRun({ reason, first, last }, api) {
            const page = await api.entries({ minEntryId: first, maxEntryId: last }, 6), rest = await api.entries({}, 6, page.next);
            note([reason, page.items.length, rest.items.map(({ kind }) => kind), rest.next]);
        },
    } }] } }";
    let second =
        "() => ({ name: 'b', hooks: [{ task: 'pi.generation', handlers: { onYield: () => ({ tasks: [{}] }) } }] })";
    for engine in ENGINES {
        let home = calling(&[("bash", json!({ "command": "true" }))]);
        let ran = run(&home, engine, &[watcher, second]);
        assert_eq!(ran.stderr.matches("Pier does not support tasks from onYield").count(), 1, "{ran:?}");
        let ended = json!(["answer", 6, ["pi.assistant", "pi.user"], null]);
        assert_eq!(notes(&home), json!(["toolUse", ["pi.assistant", "bash"], "stop", "stop", "stop", ended]));
        let last = home.model.requests().pop().unwrap();
        let said: Vec<_> = last.turns.into_iter().filter(|turn| matches!(turn, Turn::User(_))).collect();
        assert_eq!(said, ["Go!", "Old!", "New!"].map(|text| Turn::User(text.into())));
        assert_eq!(last.body["metadata"]["user_id"], "anthropic-messages");
    }
}

#[test]
fn a_compaction_is_declined_or_summarised_in_either_form() {
    let compacting = "(pi) => pi.registerCommand('squeeze', { handler: (_, ctx) =>
        new Promise((done) => ctx.compact({ customInstructions: 'Brief', onComplete: done, onError: done })) })";
    let deciding = |name: &str, decision: &str| {
        format!(
            "() => ({{ name: '{name}', hooks: [{{ task: 'pi.compaction', handlers: {{
                beforeCompact({{ reason, instructions, entries, messages }}) {{
                    note([reason, instructions, entries.length > 0, messages[0].content[0].text]); return {decision} }} }} }}] }})"
        )
    };
    let decisions =
        ["{ decline: true }", "{ kind: 'decline' }", "{ summary: 'Gist' }", "{ kind: 'summary', summary: 'Gist' }"];
    for (decision, engine) in decisions.into_iter().zip(ENGINES.into_iter().cycle()) {
        let home = Home::with_model(ScriptedModel::start(|_: &Seen| Answer::text("Done")));
        home.write(".pi/agent/settings.json", r#"{ "compaction": { "keepRecentTokens": 1 } }"#);
        let plugins = [compacting, &deciding("first", decision), &deciding("second", "{ summary: 'Late' }")];
        finish(
            command(&home, engine, &plugins).args(["One", "--then", "Two", "--then", "/squeeze", "--then", "Three"]),
        );
        assert_eq!(notes(&home), json!([["manual", "Brief", true, "One"]]));
        let requests = home.model.requests();
        let expected = if decision.contains("Gist") { "Gist" } else { "One" };
        assert!(matches!(&requests[2].turns[0], Turn::User(text) if text.contains(expected)), "{requests:?}");
    }
}
