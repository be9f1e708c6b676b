//! Service plugins, on both engines.

mod hooks;
mod lifetime;
mod loading;
mod tools;
mod wraps;

use std::process::Command;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::Value;

use crate::home::{Home, Ran, finish};

const ENGINES: [&str; 2] = ["embedded", "node"];

/// Comes before every plugin's source.
const PRELUDE: &str = "import { appendFileSync } from 'node:fs';
    const note = (value) => appendFileSync('notes', `${JSON.stringify(value ?? null)}\\n`);
    const says = (text) => ({ output: [{ type: 'text', text: String(text) }] });
    const tool = (name, execute, more) => ({ name, description: name, parameters: { type: 'object' }, execute, ...more });
    const failure = async (code) => { try { await code() } catch (error) { return error.message } };";

/// A model that makes these calls, one a turn, and then answers.
fn calling(calls: &[(&str, Value)]) -> Home {
    let calls: Vec<_> = calls.iter().map(|(name, arguments)| (name.to_string(), arguments.clone())).collect();
    Home::with_model(ScriptedModel::start(move |request: &Seen| {
        let made = request.turns.iter().filter(|turn| matches!(turn, Turn::ToolResult { .. })).count();
        calls.get(made).map_or(Answer::text("Done"), |(name, arguments)| Answer::call(name, arguments.clone()))
    }))
}

fn write_plugin(home: &Home, path: &str, factory: &str) {
    home.write(path, &format!("{PRELUDE}\nexport default {factory}"));
}

/// `pier run` with the factories as `a.mjs`, `b.mjs` and so on.
fn command(home: &Home, engine: &str, factories: &[&str]) -> Command {
    let mut command = home.pier_run(&["--engine", engine, "--thread", "chat"]);
    for (factory, name) in factories.iter().zip('a'..) {
        write_plugin(home, &format!("work/{name}.mjs"), factory);
        command.args(["-e", &format!("{name}.mjs")]);
    }
    command
}

#[track_caller]
fn run(home: &Home, engine: &str, factories: &[&str]) -> Ran {
    let ran = finish(command(home, engine, factories).arg("Go"));
    assert_eq!(ran.answer(), "Done", "{engine}");
    ran
}

fn notes(home: &Home) -> Value {
    home.read("work/notes").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

fn offered(request: &Seen) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

fn harness(line: &str) -> String {
    format!("<harness>\n{line}\n</harness>")
}
