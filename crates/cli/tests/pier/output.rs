use std::fs::File;

use pier_testkit::{Answer, ScriptedModel, Turn, Wire};
use serde_json::{Value, json};

use crate::home::{Home, Ran, finish, finish_with_input, repository};

fn records(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A record's field names, and the values that do not depend on the time or the host.
fn outline(record: &Value) -> Value {
    let mut fields: Vec<_> = record.as_object().unwrap().keys().collect();
    fields.sort();
    let stable =
        ["/type", "/message/role", "/assistantMessageEvent/type", "/assistantMessageEvent/delta", "/args", "/result"];
    json!([fields, stable.map(|pointer| record.pointer(pointer))])
}

#[test]
fn json_mode_prints_the_events_that_pi_prints() {
    let home = Home::with_model(ScriptedModel::start(|request| match request.latest_results().len() {
        0 => Answer::text("Counting.").thinking("Hmm.").and_call("word_count", json!({ "text": "a b" })),
        _ => Answer::text("Two words."),
    }));
    let (extension, model) = (repository("examples/word-count.ts"), Wire::Anthropic.model());
    let arguments = ["--mode", "json", "-e", &extension, "--model", &model, "Count."];

    let ours = home.run(&arguments);
    let mut pi = home.command(repository("node_modules/.bin/node"));
    let theirs = finish(pi.arg(repository("node_modules/.bin/pi")).arg("-p").args(arguments).env("PI_OFFLINE", "1"));

    assert_eq!((ours.status, theirs.status), (Some(0), Some(0)), "{ours:?} {theirs:?}");
    let (ours, theirs) = (records(&ours), records(&theirs));
    assert_eq!(ours.iter().map(outline).collect::<Vec<_>>(), theirs.iter().map(outline).collect::<Vec<_>>());
    let answer = |records: &[Value]| {
        let message = &records.iter().rfind(|record| record["type"] == "turn_end").unwrap()["message"];
        ["content", "api", "provider", "model", "stopReason"].map(|field| message[field].clone())
    };
    assert_eq!(answer(&ours), answer(&theirs));
}

#[test]
fn json_mode_ends_a_failed_run_with_its_fault_code() {
    let home = Home::new([Answer::error(401, "invalid x-api-key")]);

    let ran = home.run(&["--mode", "json", "go"]);

    assert_eq!(ran.status, Some(1));
    assert_eq!(records(&ran).last().unwrap()["run"]["error"]["code"], "model_key_refused");
}

#[test]
fn a_pipe_gets_the_answer_alone_and_never_the_reasoning() {
    let first =
        Answer::text("Let me\nlook.\x1b[2J").thinking("private").and_call("bash", json!({ "command": "exit 3" }));
    let home = Home::new([first, Answer::text("It failed.").thinking("private")]);

    let ran = home.run(&["--model", &Wire::Completions.model(), "go"]);

    assert_eq!(ran.answer(), "It failed.");
    assert_eq!(ran.stderr, "Let me look. [2J\n→ bash exit 3\n✗ bash: (no output)  Command exited with code 3\n");
    assert_eq!(home.model.requests()[1].body["messages"][2]["reasoning_content"], "private");
}

#[test]
fn piped_input_goes_before_the_prompt_or_is_the_prompt() {
    let home = Home::with_model(ScriptedModel::start(|_| Answer::text("done")));

    for (arguments, expected) in
        [(&["Review."][..], "a diff\n\nReview."), (&[], "a diff\n"), (&["--thread", "t"], "a diff\n")]
    {
        finish_with_input(&mut home.pier_run(arguments), "a diff\n").answer();

        assert_eq!(home.model.requests().pop().unwrap().turns, [Turn::User(expected.into())]);
    }
}

#[test]
fn an_answer_that_cannot_be_printed_is_kept() {
    let home = Home::new([Answer::text("precious")]);

    let full = finish(home.pier_run(&["--thread", "my thread", "go"]).stdout(File::create("/dev/full").unwrap()));

    assert!(full.failure().contains("No space left") && full.failure().ends_with("pier run --thread 'my thread'"));
    assert_eq!(home.run(&["--thread", "my thread"]).answer(), "precious");
}
