use std::path::PathBuf;

use futures_util::future::join_all;
use pier_agent::{ErrorKind, Execution, Extension, Thread, Tool};
use pier_testkit::{Answer, ScriptedModel, Wire, until};
use serde_json::json;

use crate::Rig;

fn extension(rig: &Rig, name: &str, body: &str) -> PathBuf {
    let source = include_str!("../fixtures/extension.ts").replace("// BODY", body);
    rig.file(&format!("extensions/{name}.ts"), &source)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_runs_at_once_each_have_their_own_state() {
    let rig = Rig::with(ScriptedModel::start(|request| match &request.latest_results()[..] {
        [_, _, last] => Answer::text(*last),
        _ => Answer::call("count", json!({})),
    }));
    let body = r#"let calls = 0, prompt; pi.on("before_agent_start", (event) => { prompt = event.prompt; });
        tool("count", () => `${prompt}:${++calls}`);"#;
    let agent = rig.agent().extension(extension(&rig, "count", body)).build().unwrap();
    let answers = join_all((0..100).map(|number| agent.run(number.to_string()).into_future())).await;
    for (number, answer) in answers.into_iter().enumerate() {
        assert_eq!(answer.unwrap().text, format!("{number}:3"));
    }
}

#[tokio::test]
async fn the_last_tool_and_the_last_provider_win() {
    let rig = Rig::new([Answer::call("which", json!({})), Answer::text("Done")]);
    let provider = rig.model.models_json()["providers"][Wire::Completions.provider()].clone();
    let mut unreachable = provider.clone();
    unreachable["baseUrl"] = format!("{}/nothing", rig.model.url()).into();
    unreachable["api"] = "anthropic-messages".into();
    let one = |name, provider| {
        extension(&rig, name, &format!(r#"tool("which", () => "{name}"); pi.registerProvider("own", {provider});"#))
    };
    let agent = rig.agent_of("own/scripted", &[]).extension(one("first", unreachable)).extension(one("last", provider));
    agent.build().unwrap().run("Go").await.unwrap();
    assert_eq!((rig.results(), rig.model.requests()[0].wire), (vec!["last".into()], Wire::Completions));
}

#[tokio::test]
async fn a_failure_to_load_or_a_taken_name_comes_before_any_request() {
    let rig = Rig::new([]);
    let cases = [
        (r#"throw new Error("broken");"#, "broken"),
        (r#"tool("bash", () => "");"#, "\"bash\""),
        (r#"tool("own", () => "");"#, "\"own\""),
        (r#"pi.on("agent_start", () => tool("read", () => ""));"#, "\"read\""),
    ];
    for (number, (body, word)) in cases.into_iter().enumerate() {
        let agent = rig.agent().tool(Tool::new("own", "", |()| async { Ok(()) }));
        let error =
            agent.extension(extension(&rig, &number.to_string(), body)).build().unwrap().run("Go").await.unwrap_err();
        assert!(error.kind() == ErrorKind::Extension && error.to_string().contains(word), "{error}");
    }
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn session_shutdown_runs_after_success_failure_and_a_dropped_run() {
    let rig = Rig::with(ScriptedModel::start(|request| match request.prompts()[0] {
        "succeed" => Answer::text("Done"),
        "fail" => Answer::error(400, "No"),
        _ => Answer::text("Still going").hang(),
    }));
    let log = rig.file("log", "");
    let body = format!(
        r#"pi.on("session_shutdown", async () => {{ await new Promise((go) => setTimeout(go, 20)); fs.appendFileSync({log:?}, "x"); }});"#
    );
    let agent = rig.agent().extension(extension(&rig, "shutdown", &body)).build().unwrap();
    let shutdowns = || std::fs::read(&log).unwrap().len();
    assert!(agent.run("succeed").await.is_ok() && shutdowns() == 1);
    assert!(agent.run("fail").await.is_err() && shutdowns() == 2);
    let mut stream = agent.stream("hang");
    stream.next().await;
    drop(stream);
    until(async || shutdowns() == 3).await;
}

#[tokio::test]
async fn a_confined_extension_reads_only_what_it_was_granted() {
    let rig = Rig::new([Answer::call("open", json!({})).and_call("closed", json!({})), Answer::text("Done")]);
    let (open, closed) = (rig.file("open", "granted"), rig.file("closed", "classified"));
    let body = format!(
        r#"tool("open", () => fs.readFileSync({open:?}, "utf8")); tool("closed", () => fs.readFileSync({closed:?}, "utf8"));"#
    );
    let confined = Extension::new(extension(&rig, "reader", &body)).execution(Execution::Sandboxed);
    rig.agent().extension(confined.allow(format!("read={}", open.display()))).build().unwrap().run("Go").await.unwrap();
    let results = rig.results();
    assert!(results[0] == "granted" && results[1].starts_with("EACCES"), "{results:?}");
}

#[tokio::test]
async fn a_message_for_the_next_turn_stays_with_a_thread_that_is_in_memory() {
    let rig = Rig::new([Answer::text("one"), Answer::text("two")]);
    let body = r#"pi.on("agent_end", () => pi.sendMessage({ customType: "n", content: "noted" }, { deliverAs: "nextTurn" }));"#;
    let (agent, thread) = (rig.agent().extension(extension(&rig, "note", body)).build().unwrap(), Thread::new());

    agent.run("first").thread(&thread).await.unwrap();
    agent.run("second").thread(&thread).await.unwrap();

    assert!(format!("{:?}", rig.model.requests()[1].turns).contains("noted"));
}
