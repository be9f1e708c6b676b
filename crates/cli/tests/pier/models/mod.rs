//! Extensions that read, switch, call, provide and hook models.

mod calls;
#[cfg(target_os = "linux")]
mod grants;
mod hooks;
mod login;
mod providers;
mod switching;

use std::process::Command;

use pier_testkit::{ScriptedModel, Wire};
use serde_json::{Map, Value, json};

use crate::home::{Home, Ran, repository};

fn fixture(name: &str) -> String {
    repository(&format!("crates/cli/tests/pier/fixtures/models/{name}.ts"))
}

/// What the fixtures know of the scripted model.
fn scripted(home: &Home) -> String {
    let providers: Map<_, _> = Wire::ALL.iter().map(|wire| (wire.api().into(), wire.provider().into())).collect();
    json!({ "url": home.model.url(), "key": ScriptedModel::API_KEY, "providers": providers }).to_string()
}

/// `pier run` with a fixture.
fn with(home: &Home, name: &str, arguments: &[&str]) -> Command {
    let mut command = home.pier_run(&["-e", &fixture(name)]);
    command.args(arguments).env("SCRIPTED", scripted(home));
    command
}

/// The values that the fixture noted.
fn noted(ran: &Ran) -> Value {
    let notes = ran.stderr.lines().filter_map(|line| line.split_once("NOTE "));
    notes.map(|(_, note)| serde_json::from_str::<Value>(note).unwrap()).collect()
}

/// The notes of a run that succeeded.
#[track_caller]
fn notes(command: &mut Command) -> Value {
    let ran = crate::home::finish(command);
    assert_eq!(ran.status, Some(0), "{ran:#?}");
    noted(&ran)
}

#[track_caller]
fn assert_fails(command: &mut Command, words: &str) {
    let ran = crate::home::finish(command);
    assert!(ran.status == Some(1) && ran.stderr.contains(words), "{ran:#?}");
}

fn wires(home: &Home) -> Vec<Wire> {
    home.model.requests().iter().map(|seen| seen.wire).collect()
}

fn always_done() -> Home {
    Home::with_model(ScriptedModel::start(|_| pier_testkit::Answer::text("Done")))
}

fn list_files() -> pier_testkit::Answer {
    pier_testkit::Answer::call("bash", json!({ "command": "ls" }))
}
