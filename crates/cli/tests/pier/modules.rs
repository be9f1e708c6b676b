//! The modules that Pi's loader supplies. Each fixture's tool `probe` reports a line for each of its checks.

use std::process::Command;

use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

use crate::home::{Home, finish, repository};

const ENGINES: [&str; 2] = ["embedded", "node"];

/// Its model calls `probe` whenever that is offered and has not been called.
fn home() -> Home {
    Home::with_model(ScriptedModel::start(|request| {
        let offered = request.tools.iter().any(|tool| tool.name == "probe");
        if offered && request.latest_results().is_empty() {
            Answer::call("probe", json!({}))
        } else {
            Answer::text("done")
        }
    }))
}

fn probe(home: &Home, command: &mut Command, fixture: &str) -> Vec<String> {
    let fixture = repository(&format!("crates/cli/tests/pier/fixtures/modules/{fixture}"));
    let ran = finish(command.args(["--model", &Wire::Anthropic.model(), "-e", &fixture, "go"]));
    assert_eq!(ran.answer(), "done");
    let folder = home.path("").canonicalize().unwrap();
    let report = home.results().concat().replace(folder.to_str().unwrap(), "~");
    assert!(!report.contains(" THREW "), "{report}");
    report.lines().map(str::to_owned).collect()
}

fn pier(home: &Home, engine: &str) -> Command {
    let mut command = home.pier_run(&["--engine", engine]);
    command.env("PATH", format!("{}:/usr/bin:/bin", repository("node_modules/.bin")));
    command
}

fn assert_matches_pi(fixture: &str, engines: &[&str]) {
    let reference = home();
    let mut pi = reference.command(repository("node_modules/.bin/node"));
    pi.args([&repository("node_modules/.bin/pi"), "--print", "--no-session"]).env("PI_OFFLINE", "1");
    let expected = probe(&reference, &mut pi, fixture);

    for engine in engines {
        let home = home();
        let lines = probe(&home, &mut pier(&home, engine), fixture);
        assert_eq!(lines.len(), expected.len(), "on {engine}: {lines:#?}");
        for (line, expected) in lines.iter().zip(&expected) {
            assert_eq!(line, expected, "on {engine}");
        }
    }
}

#[test]
fn all_22_modules_export_the_names_and_constants_that_they_do_in_pi() {
    assert_matches_pi("exports.ts", &ENGINES);
}

#[test]
fn terminal_code_renders_as_in_pi_s_print_mode() {
    assert_matches_pi("terminal.ts", &ENGINES);
}

#[test]
fn schemas_settings_sessions_and_skills_behave_as_in_pi() {
    assert_matches_pi("helpers.ts", &ENGINES);
}

#[test]
fn pi_s_tool_factories_give_pi_s_results() {
    assert_matches_pi("tools.ts", &ENGINES);
}

#[test]
fn what_calls_a_model_answers_as_in_pi() {
    assert_matches_pi("models.ts", &ENGINES);
}

#[test]
fn an_extension_runs_a_session_of_its_own_with_the_extensions_that_it_names() {
    assert_matches_pi("session.ts", &["auto", "embedded"]);
}

#[test]
fn what_pier_lacks_can_be_imported_and_extended_and_throws_by_name() {
    let home = home();

    let lines = probe(&home, pier(&home, "embedded").env("PATH", ""), "unavailable.ts");

    let expected = [
        r#"called: "Pier does not support Pi's main""#,
        r#"constructed: "Pier does not support Pi's InteractiveMode""#,
        r#"images: "Pier does not support Pi's getImageModels""#,
        r#"download: "fd is not installed, and Pier does not download programs""#,
    ];
    assert_eq!(lines, expected);
}

#[test]
fn pi_s_tool_factories_keep_pier_s_secrets() {
    for engine in ENGINES {
        let home = home();
        let auth = r#"{"groq": {"type": "api_key", "key": "sk-stored-key"}}"#;
        home.write(".pi/agent/auth.json", auth);
        let variables = [("GREETING", "hello"), ("GEMINI_API_KEY", "sk-process-key")];

        let mut lines = probe(&home, pier(&home, engine).envs(variables), "secrets.ts");

        assert_eq!(lines.pop().unwrap(), r#"bash: "hello 0\n""#);
        assert!(lines.len() == 5 && lines.iter().all(|line| line.contains("Access denied")), "{lines:#?}");
        assert_eq!(home.read(".pi/agent/auth.json"), auth);
    }
}

#[test]
fn pi_s_package_folder_and_the_members_of_an_extension_s_own_reply_match_pi() {
    assert_matches_pi("host.ts", &ENGINES);
}
