//! Confinement, as an extension meets it. Every test runs on both engines.

mod check;
mod faults;
mod files;
mod network;
mod processes;
mod server;

use std::process::Command;

use pier_testkit::{Answer, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::home::{Home, Ran, finish, repository};

const ENGINES: [&str; 2] = ["embedded", "node"];
const KEY: &str = "sk-test-0123456789abcdef";

/// A call of the probe extension.
fn probe(name: &str, target: impl AsRef<std::path::Path>) -> Value {
    json!({ "probe": name, "target": target.as_ref() })
}

/// A home with the probe in `plugin/`, and a model that makes the calls which the prompt lists, one in each turn.
/// A call with a `command` is for `bash`.
fn probing_home() -> Home {
    let home = Home::with_model(ScriptedModel::start(|request| {
        let Turn::User(prompt) = &request.turns[0] else { panic!("{request:?}") };
        let calls: Vec<Value> = serde_json::from_str(prompt).unwrap();
        match calls.get(request.latest_results().len()) {
            Some(call) => Answer::call(if call["command"].is_null() { "probe" } else { "bash" }, call.clone()),
            None => Answer::text("done"),
        }
    }));
    home.write("plugin/probe.ts", include_str!("../fixtures/probe.ts"));
    home
}

fn path_with_node() -> String {
    format!("{}:/usr/bin:/bin", repository("node_modules/.bin"))
}

/// `pier run`, with the pinned Node on its path.
fn with_node(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.pier_run(arguments);
    command.env("PATH", path_with_node());
    command
}

/// `pier run` with the probe. `flags` are split at spaces.
fn probing(home: &Home, engine: &str, flags: &str, calls: &[Value]) -> Command {
    let mut command = with_node(home, &["-e", "../plugin/probe.ts", "--engine", engine, &json!(calls).to_string()]);
    command.args(flags.split_whitespace()).env("TEST_API_KEY", KEY).env("COLOUR", "green");
    command
}

fn results_of(home: &Home, command: &mut Command) -> (Vec<String>, Ran) {
    let ran = finish(command);
    assert_eq!(ran.answer(), "done");
    (home.results(), ran)
}

/// Makes the calls on each engine, and checks how each result begins.
#[track_caller]
fn expect(home: &Home, flags: &str, cases: &[(Value, &str)]) {
    let calls: Vec<_> = cases.iter().map(|(call, _)| call.clone()).collect();
    for engine in ENGINES {
        let (results, _) = results_of(home, &mut probing(home, engine, flags, &calls));
        assert_eq!(results.len(), cases.len());
        for ((call, expected), result) in cases.iter().zip(results) {
            assert!(result.starts_with(expected), "{engine} {flags}: {call} gave {result:?}, not {expected:?}");
        }
    }
}

#[test]
fn what_fails_for_a_read_only_plugin_succeeds_for_a_trusted_one() {
    let (home, server) = (probing_home(), server::Server::start());
    home.write("work/notes", "notes");
    home.write(".pi/agent/auth.json", "{}");
    let cases = [
        (probe("read", "notes"), "failed: EACCES", "ok: notes"),
        (probe("read", home.path(".pi/agent/auth.json")), "failed: EACCES", "ok: {}"),
        (probe("write", "new"), "failed: EACCES", "ok"),
        (probe("write", "../plugin/new"), "failed: EACCES", "ok"),
        (probe("remove", "new"), "failed", "ok"),
        (probe("chmod", "notes"), "failed: EPERM", "ok"),
        (probe("fetch", server.url("/hello")), "failed: ERR_ACCESS_DENIED", "ok: hello"),
        (probe("shell", "echo ran"), "failed", "ok: ran"),
        (probe("signalHost", ""), "failed: EPERM", "ok"),
        (probe("env", "TEST_API_KEY"), "ok: unset", "ok: [redacted]"),
        (probe("env", "COLOUR"), "ok: unset", "ok: green"),
        (probe("scratch", ""), "ok: kept", "ok: kept"),
    ];

    expect(&home, "--execution read-only", &cases.clone().map(|(call, confined, _)| (call, confined)));
    assert_eq!(server.requests(), [""; 0]);
    expect(&home, "", &cases.map(|(call, _, trusted)| (call, trusted)));
}

#[test]
fn a_grant_that_cannot_be_honoured_stops_the_command_before_any_request() {
    let home = probing_home();
    for (flags, cause) in [
        ("--execution read-only --allow exec", "needs the sandboxed execution"),
        ("--allow env=COLOUR", "would not limit a trusted plugin"),
        ("--execution sandboxed --allow read=missing", "cannot open the granted path"),
        ("--execution sandboxed --allow net=https://example.com", "is not HOST"),
    ] {
        let ran = finish(&mut probing(&home, "auto", flags, &[]));
        assert!(ran.status != Some(0) && ran.stderr.contains(cause), "{ran:?}");
    }
    assert!(home.model.requests().is_empty());
}

#[test]
fn pi_plugins_stay_trusted_beside_a_confined_extension() {
    let home = probing_home();
    home.write("own.ts", "import fs from 'node:fs'; export default () => fs.writeFileSync('loaded', 'yes');");
    let mut command = probing(&home, "auto", "--execution read-only", &[probe("read", "loaded")]);

    assert_eq!(results_of(&home, command.env("PI_PLUGINS", "~/own.ts")).0, ["failed: EACCES"]);
    assert_eq!(home.read("work/loaded"), "yes");
}

#[test]
fn a_resumed_run_keeps_the_confinement_that_it_began_with() {
    let home = probing_home();
    let calls = [json!({ "command": "kill -9 $PPID" }), probe("env", "COLOUR"), probe("write", "new")];
    let flags = "--thread t --execution sandboxed --allow env=COLOUR";
    assert_eq!(finish(&mut probing(&home, "embedded", flags, &calls)).status, None);

    let (results, _) = results_of(&home, home.pier_run(&["--thread", "t"]).env("COLOUR", "blue"));

    assert_eq!(results[1..], ["ok: blue", "failed: EACCES"]);
}

#[test]
fn a_resumed_run_takes_the_confinement_that_is_asked_for() {
    let home = probing_home();
    let calls = [json!({ "command": "kill -9 $PPID" }), probe("write", "new")];
    assert_eq!(finish(&mut probing(&home, "embedded", "--thread t", &calls)).status, None);

    let (results, _) = results_of(&home, &mut home.pier_run(&["--thread", "t", "--execution", "sandboxed"]));

    assert_eq!(results[1..], ["failed: EACCES"]);
}

#[test]
fn terminal_code_is_harmless_in_a_read_only_plugin() {
    let home = probing_home();
    home.write(
        "plugin/status.ts",
        r#"import { DynamicBorder } from "@earendil-works/pi-coding-agent";
        export default (pi) => pi.on("session_start", (_, ctx) => {
            ctx.ui.setStatus("x", ctx.ui.theme.fg("dim", "Ready"));
            console.log(typeof new DynamicBorder().render);
        });"#,
    );
    for engine in ENGINES {
        let flags = "--execution read-only -e ../plugin/status.ts";
        let (results, ran) = results_of(&home, &mut probing(&home, engine, flags, &[probe("count", "")]));
        assert!(results == ["ok: 1"] && ran.stderr.starts_with("function\n"), "{ran:?}");
    }
}
