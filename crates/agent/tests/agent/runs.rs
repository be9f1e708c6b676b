use std::time::Duration;

use pier_agent::{CancellationToken, ErrorKind, Event, Thread, Tool};
use pier_testkit::{Answer, ScriptedModel};
use serde_json::json;

use crate::Rig;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pair {
    a: i64,
    /// Not zero.
    b: i64,
}

fn divide() -> Tool {
    Tool::new("divide", "Divides.", |Pair { a, b }| async move {
        assert!(a >= 0, "a test of a panic");
        Ok(json!({ "quotient": a.checked_div(b).ok_or("b is zero")? }))
    })
}

#[tokio::test]
async fn a_tool_gives_values_and_its_failures_reach_the_model() {
    let inputs = [
        json!({ "a": 6, "b": 3 }),
        json!({ "a": 1, "b": 0 }),
        json!({ "a": -1, "b": 1 }),
        json!({ "a": null, "b": 1 }),
    ];
    let calls = inputs.into_iter().fold(Answer::text("First. "), |calls, input| calls.and_call("divide", input));
    let rig = Rig::new([calls.and_call("now", json!({})), Answer::text("Second.")]);
    let now = Tool::new("now", "The time.", |()| async { Ok("noon") });
    let answer =
        rig.agent().tool(divide()).tool(now).system_prompt("Be brief.").build().unwrap().run("Go").await.unwrap();

    let results = rig.results();
    assert_eq!(results[..3], [r#"{"quotient":2}"#, "b is zero", "Tool divide panicked"]);
    assert!(results[3].starts_with("Invalid arguments: a: invalid type: null"), "{}", results[3]);
    assert_eq!(results[4], "noon");
    assert_eq!((answer.text.as_str(), answer.prose().as_str()), ("Second.", "First. Second."));
    let request = &rig.model.requests()[0];
    assert!(request.system.contains("Be brief."));
    let names: Vec<_> = request.tools.iter().map(|tool| tool.name.as_str()).collect();
    assert_eq!(names, ["read", "bash", "edit", "write", "divide", "now"]);
    assert_eq!(request.tools[4].schema["properties"]["b"]["description"], "Not zero.");
    assert_eq!(rig.events.lock().iter().filter(|event| matches!(event, Event::ToolResult { .. })).count(), 5);
}

#[tokio::test]
async fn bad_options_are_named() {
    let rig = Rig::new([]);
    let named = |name: &str| Tool::new(name, "", |()| async { Ok(()) });
    let builders = [
        (rig.agent().tool(named("bash")), "reserved"),
        (rig.agent().tool(divide()).tool(divide()), "given twice"),
        (rig.agent().tool(named("a b")), "letters"),
        (rig.agent().budget(f64::NAN), "US dollars"),
        (rig.agent().extension(pier_agent::Extension::new("a.ts").allow("exec")), "trusted"),
        (pier_agent::Agent::builder("a/b").env([("HOME", "/nowhere")]).extension("a.ts"), "PIER_BIN"),
    ];
    let mut errors: Vec<_> = builders.map(|(builder, word)| (builder.build().unwrap_err(), word)).into();
    let agent = rig.agent().build().unwrap();
    let runs = [
        (agent.run(" "), "blank"),
        (agent.run("Go").file("../a", ""), ".."),
        (agent.run("Go").file("a", "").file("./a", ""), "twice"),
        (agent.run("Go").request_id("a"), "durable"),
    ];
    for (run, word) in runs {
        errors.push((run.await.unwrap_err(), word));
    }
    for (error, word) in errors {
        assert!(error.kind() == ErrorKind::InvalidOption && error.to_string().contains(word), "{error}");
    }
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn a_thread_keeps_what_succeeded_and_survives_serde() {
    let call = Answer::call("divide", json!({ "a": 4, "b": 2 }));
    let rig = Rig::new([call, Answer::text("2"), Answer::error(400, "No"), Answer::text("b"), Answer::text("c")]);
    let (agent, thread) = (rig.agent().tool(divide()).build().unwrap(), Thread::new());
    agent.run("one").thread(&thread).await.unwrap();
    assert_eq!(agent.run("lost").thread(&thread).await.unwrap_err().kind(), ErrorKind::Model);

    let restored: Thread = serde_json::from_str(&serde_json::to_string(&thread).unwrap()).unwrap();
    let other = rig.agent().tool(divide()).build().unwrap();
    let (two, three) = tokio::join!(other.run("two").thread(&restored), other.run("three").thread(&restored));
    assert_eq!((two.unwrap().text, three.unwrap().text), ("b".into(), "c".into()));
    let requests = rig.model.requests();
    assert_eq!((requests[4].prompts(), requests[4].turns.len()), (vec!["one", "two", "three"], 7));
    assert_eq!(requests[4].system, requests[0].system);
    assert_eq!((thread.messages().len(), restored.messages().len()), (4, 8));
}

#[tokio::test]
async fn limits_end_a_run_and_its_error_has_the_usage() {
    let rig = Rig::with(ScriptedModel::start(|_| Answer::call("divide", json!({ "a": 1, "b": 1 })).usage(10, 20_000)));
    let agent = rig.agent().tool(divide()).build().unwrap();
    let error = agent.run("Go").max_requests(2).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.code(), error.usage().output),
        (ErrorKind::Budget, "request_limit_reached", 40_000)
    );
    let error = agent.run("Go").budget(1.0).await.unwrap_err();
    assert_eq!(error.code(), "run_budget_exceeded");
}

#[tokio::test]
async fn a_run_stops_for_its_token_and_for_its_time() {
    let rig = Rig::with(ScriptedModel::start(|_| Answer::text("Thinking").hang()));
    let (agent, stop) = (rig.agent().build().unwrap(), CancellationToken::new());
    stop.cancel();
    assert_eq!(agent.run("Go").cancel_on(&stop).await.unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(rig.model.requests().is_empty());
    assert_eq!(agent.run("Go").timeout(Duration::from_millis(100)).await.unwrap_err().kind(), ErrorKind::TimedOut);
}

#[tokio::test]
async fn a_cut_off_answer_and_an_outage_are_told_apart() {
    let rig =
        Rig::new([Answer::text("Half").truncated(), Answer::text("Half").truncated(), Answer::error(503, "Busy")]);
    let strict = rig.agent().max_retries(0).build().unwrap();
    let error = strict.run("Go").await.unwrap_err();
    assert_eq!((error.code(), error.is_transient()), ("answer_truncated", false));
    let answer = rig.agent().allow_truncation().build().unwrap().run("Go").await.unwrap();
    assert_eq!((answer.text.as_str(), answer.truncated), ("Half", true));
    assert!(strict.run("Go").await.unwrap_err().is_transient());
}
