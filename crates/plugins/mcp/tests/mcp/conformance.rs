//! The client scenarios of `@modelcontextprotocol/conformance`, except those for OAuth.

use std::process::{Command, Stdio};

use pier_core::{Answer, Question};
use pier_testkit::until;
use serde_json::json;

use crate::rig::{Person, Rig, fixture, installed};

fn suite() -> Command {
    let mut command = Command::new(installed("node"));
    command.arg(installed("conformance")).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The client calls every tool, for a person who agrees and takes the defaults.
async fn pass(scenario: &str) {
    let mut rig = Rig::new();
    rig.person =
        Person::new(|question| matches!(question, Question::Confirm { .. }).then_some(Answer::Confirmed(true)));
    std::fs::copy(fixture("relay.sh"), rig.path("relay.sh")).unwrap();
    let arguments = ["client", "--command", "sh relay.sh", "--timeout", "120000", "--scenario", scenario];
    let judge = suite().args(arguments).current_dir(rig.path("")).spawn().unwrap();
    until(async || rig.path("url").exists()).await;

    let url = std::fs::read_to_string(rig.path("url")).unwrap();
    let mut rig = rig.serving(json!({ "s": { "url": url } })).await;
    for name in rig.names().await {
        let result = rig.call(&name["mcp__".len()..], json!({ "a": 2, "b": 3 })).await;
        assert!(!result.contains("MCP server"), "{result}");
    }
    rig.stop();
    std::fs::remove_file(rig.path("url")).unwrap();

    let verdict = tokio::task::spawn_blocking(|| judge.wait_with_output()).await.unwrap().unwrap();
    let report = String::from_utf8([verdict.stdout, verdict.stderr].concat()).unwrap();
    assert!(verdict.status.success() && report.contains(" 0 failed") && !report.contains("Passed: 0/"), "{report}");
    assert_eq!(rig.problems(), [""; 0]);
}

macro_rules! scenarios {
    ($($test:ident: $scenario:literal,)*) => {
        const SCENARIOS: &[&str] = &[$($scenario),*];
        $(#[tokio::test]
        async fn $test() {
            pass($scenario).await;
        })*
    };
}

scenarios! {
    initialize: "initialize",
    tools_call: "tools_call",
    elicitation_defaults: "elicitation-sep1034-client-defaults",
    sse_retry: "sse-retry",
}

#[test]
fn no_scenario_is_left_out() {
    let list = String::from_utf8(suite().args(["list", "--client"]).output().unwrap().stdout).unwrap();
    let names = list.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(' ').next());
    assert_eq!(names.filter(|name| !name.starts_with("auth/")).collect::<Vec<_>>(), SCENARIOS);
}
