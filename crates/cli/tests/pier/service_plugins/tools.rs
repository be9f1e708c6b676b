use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use pier_testkit::{Answer, ScriptedModel, Wire, block_until};
use serde_json::json;

use super::{ENGINES, calling, command, harness, notes, offered, run};
use crate::home::{Home, finish, repository};

/// Knows the weather in São Paulo, and nowhere else.
fn weather_service() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let status =
                if head[0].starts_with("GET /S%C3%A3o%20Paulo?format=3 ") { "200 OK" } else { "404 Not Found" };
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n☀️ +31°C").unwrap();
        }
    });
    url
}

#[test]
fn the_weather_example_answers_and_its_errors_reach_the_model() {
    let (url, plugin) = (weather_service(), repository("examples/weather.mjs"));
    for engine in ENGINES {
        let home = calling(&["São Paulo", "Atlantis"].map(|city| ("weather_now", json!({ "city": city }))));
        finish(home.pier_run(&["--engine", engine, "-e", &plugin, "Go"]).env("WEATHER_URL", &url)).answer();
        assert_eq!(home.results(), ["☀️ +31°C".into(), harness("[error] The weather service answered 404")]);
        assert!(home.model.requests()[0].system.ends_with("about the weather.\n</weather>"));
    }
}

#[test]
fn output_is_streamed_bounded_and_remarked_on() {
    let plugin = "() => ({ name: 'p', tools: [
        tool('tail', (_, api) => { for (let n = 0; n < 500; n++) api.output(`${n}\\n`); return {} },
            { outputLimits: { maxLines: 2, maxBytes: 100, retain: 'tail' } }),
        tool('head', () => says('aééé'), { outputLimits: { maxBytes: 4 } }),
        tool('lines', () => says('one\\ntwo\\nthree'), { outputLimits: { maxBytes: 9 } }),
        tool('remark', (_, api) => {
            api.output(new Uint8Array([0xc3])); api.output(new Uint8Array([0xa9]));
            api.diagnostic({ severity: 'info', message: 'cached' });
            throw new Error('broke') }),
        tool('old', () => ({ content: [] })),
        tool('park', () => ({ kind: 'sleep', until: 0 })),
        tool('commit', (_, api) => api.commit(() => {})),
        tool('shell', (_, api) => api.env.exec('ls')),
    ] })";
    for engine in ENGINES {
        let home = calling(
            &["tail", "head", "remark", "old", "park", "commit", "shell", "lines"].map(|name| (name, json!({}))),
        );
        run(&home, engine, &[plugin]);
        let results = home.results();
        assert_eq!(
            results[0],
            format!("498\n499\n\n{}", harness("[warn] Output truncated to its end: 498 lines, 1882 bytes dropped"))
        );
        assert_eq!(
            results[1],
            format!("aé\n{}", harness("[warn] Output truncated to its beginning: 0 lines, 4 bytes dropped"))
        );
        assert_eq!(results[2], format!("é\n{}", harness("[info] cached\n[error] broke")));
        assert!(results[7].starts_with("one\ntwo\n\n") && results[7].contains(": 1 lines, 5 bytes"), "{results:?}");
        let named = ["result has \"output\"", "support parking a call", "support api.commit()", "support env.exec"];
        assert!(results[3..].iter().zip(named).all(|(result, words)| result.contains(words)), "{results:?}");
    }
}

#[test]
fn a_tool_repairs_its_arguments_calls_others_loads_a_deferred_one_and_ends_the_run() {
    let plugin = "() => ({ name: 'p', tools: [
        tool('first', async ({ word }, api, context) => {
            const inner = await api.executeTool('inner', {}, context), { model, cwd } = await api.agent(context);
            note([word, inner.structuredOutput, api.conversationId, model.provider, cwd === api.env.cwd]);
            return { ...says('ok'), control: { addTools: ['last'] } };
        }, { prepareArguments: ({ words }) => ({ word: words[0] }) }),
        tool('inner', () => says('from inside'), { callers: ['tools'] }),
        tool('last', () => ({ ...says('bye'), control: { terminate: true } }), { deferred: true }),
    ] })";
    for engine in ENGINES {
        let home = calling(&[("first", json!({ "words": ["hi"] })), ("last", json!({}))]);
        assert_eq!(finish(command(&home, engine, &[plugin]).args(["--no-builtin-tools", "Go"])).status, Some(0));
        assert_eq!(notes(&home), json!([["hi", "from inside", "chat", Wire::Anthropic.provider(), true]]));
        let requests = home.model.requests();
        assert_eq!(requests.iter().map(offered).collect::<Vec<_>>(), [vec!["first"], vec!["first", "last"]]);
    }
}

#[test]
fn after_a_crash_only_a_safe_tool_runs_again_and_it_finds_its_memo() {
    let plugin = "(ctx) => ({ name: 'p', tools: [tool('pay', async (_, api, context) => {
        note(await api.memo('receipt', ctx.env.ATTEMPT, context));
        return ctx.env.ATTEMPT === 'one' ? new Promise(() => {}) : says('paid');
    }, { replay: ctx.env.REPLAY })] })";
    let cases = [("safe", "paid", json!(["one", "one"])), ("unsafe", "was interrupted", json!(["one"]))];
    for (engine, (replay, result, noted)) in
        ENGINES.into_iter().flat_map(|engine| cases.clone().map(|case| (engine, case)))
    {
        let home = calling(&[("pay", json!({}))]);
        let mut first =
            command(&home, engine, &[plugin]).arg("Go").envs([("ATTEMPT", "one"), ("REPLAY", replay)]).spawn().unwrap();
        block_until(|| home.read("work/notes").ends_with('\n'));
        first.kill().unwrap();
        first.wait().unwrap();
        finish(home.pier_run(&["--thread", "chat"]).envs([("ATTEMPT", "two"), ("REPLAY", replay)])).answer();
        assert!(home.results()[0].contains(result), "{:?}", home.results());
        assert_eq!(notes(&home), noted);
    }
}

#[test]
fn a_plugin_provides_the_model_and_asks_it_too() {
    let plugin = "async ({ env, models }) => {
        const { anthropicMessagesApi, createProvider, envApiKeyAuth } = await import('@earendil-works/pi-ai');
        const model = { id: 'm', name: 'M', provider: 'own', api: 'anthropic-messages', baseUrl: env.URL, reasoning: false,
            input: ['text'], cost: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 }, contextWindow: 1e5, maxTokens: 1e3 };
        const auth = { apiKey: envApiKeyAuth('Key', ['OWN_KEY']) };
        models.setProvider(createProvider({ id: 'own', auth, models: [model], api: anthropicMessagesApi() }));
        note([models.getModel('own', 'm').name, models.getModels('openai').length > 0, await failure(models.logout)]);
        const ask = async (models) => {
            const messages = [{ role: 'user', content: 'Why?', timestamp: 1 }];
            const reply = await models.completeSimple(models.getModel('own', 'm'), { messages });
            return reply.errorMessage ?? reply.content[0].text;
        };
        return { name: 'p', tools: [tool('ask', async (_, api) => says([await ask(models), await ask(api.models)]))] };
    }";
    for engine in ENGINES {
        let home =
            Home::new([Answer::call("ask", json!({})), Answer::text("So"), Answer::text("Thus"), Answer::text("Done")]);
        let mut pier = command(&home, engine, &[plugin]);
        finish(
            pier.args(["--model", "own/m", "Go"]).env("URL", home.model.url()).env("OWN_KEY", ScriptedModel::API_KEY),
        )
        .answer();
        assert_eq!(home.results(), ["So,Thus"]);
        assert_eq!(notes(&home), json!([["M", true, "Pier does not support models.logout()"]]));
    }
}
