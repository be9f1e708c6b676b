//! The embedded engine's built-ins and globals, compared with Node's by the suites in `fixtures/builtins`.

use std::fs;
use std::process::Command;

use serde_json::{Map, Value};

use crate::home::{Home, finish, repository};

fn outcomes(home: &Home, command: &mut Command) -> Map<String, Value> {
    let ran = finish(command.env("GREETING", "hello"));
    assert!(ran.status == Some(0) && !ran.stderr.contains("Extension error"), "{ran:#?}");
    let outcomes = serde_json::from_str(&home.read("work/outcomes.json")).unwrap();
    fs::remove_dir_all(home.path("work")).unwrap();
    fs::create_dir(home.path("work")).unwrap();
    outcomes
}

fn compare(suite: &str) {
    let home = Home::new([]);
    let observer = repository("crates/cli/tests/pier/fixtures/builtins/observe.mjs");
    let expected = outcomes(&home, home.command(repository("node_modules/.bin/node")).args([&observer, suite]));
    let arguments = ["--engine", "embedded", "-e", &observer, &format!("/observe {suite}")];
    let found = outcomes(&home, &mut home.pier_run(&arguments));

    assert!(!expected.is_empty());
    for (case, outcome) in &expected {
        assert!(outcome.get("value").is_some(), "{case} fails on Node: {outcome}");
        assert_same(&found[case], outcome, case);
    }
}

/// Fails at the innermost difference, since an outcome may be pages long.
fn assert_same(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert_same(found, expected, &format!("{place}[{index}]"));
            }
        }
        _ => match (found.get("value"), expected.get("value")) {
            (Some(found), Some(expected)) => assert_same(found, expected, place),
            _ => assert_eq!(found, expected, "{place}"),
        },
    }
}

#[test]
fn files_behave_as_on_node() {
    compare("fs");
}

#[test]
fn processes_behave_as_on_node() {
    compare("processes");
}

#[test]
fn buffers_encodings_and_hashes_behave_as_on_node() {
    compare("bytes");
}

#[test]
fn paths_streams_events_and_utilities_behave_as_on_node() {
    compare("libraries");
}

#[test]
fn web_globals_and_english_formats_behave_as_on_node() {
    compare("web");
}

#[test]
fn every_name_of_nodes_is_provided_or_listed_as_lacking() {
    compare("names");
}

#[test]
fn what_the_embedded_engine_lacks_is_named_and_output_goes_to_the_log() {
    let home = Home::new([]);
    home.write(
        "work/probe.ts",
        "import fs from 'node:fs';
        import { execSync } from 'node:child_process';
        const calls = [() => fs.globSync('*'), () => new Intl.ListFormat(), () => (1).toLocaleString('de'), process.exit];
        const handler = () => {
          for (const call of calls) try { call() } catch (error) { process.stdout.write(`${error.message}\\n`) }
          execSync('echo inherited', { stdio: 'inherit' });
        };
        export default (pi) => pi.registerCommand('probe', { handler });",
    );

    let ran = home.run(&["--engine", "embedded", "-e", "probe.ts", "/probe"]);

    let expected = [
        "Pier does not support fs.globSync on the embedded engine",
        "Pier does not support Intl.ListFormat on the embedded engine",
        "Pier does not support the locale de on the embedded engine",
        "An extension cannot end Pier with process.exit()",
        "inherited",
    ];
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().collect::<Vec<_>>()), ("", expected.into()));
}
