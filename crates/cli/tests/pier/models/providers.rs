use pier_testkit::Answer;

use super::*;
use crate::home::finish;

#[test]
fn a_request_that_is_handed_on_to_a_built_in_api_is_hooked_and_paid_once() {
    for (model, requests) in [("wrapper/m", "2"), ("wrapper/free", "4")] {
        let run = |budget| {
            let home = Home::new([list_files().usage(10, 20_000), Answer::text("Done")]);
            let mut command = with(&home, "providers", &["--model", model, "Go"]);
            (finish(command.env("PIER_RUN_BUDGET_USD", budget).env("PIER_RUN_REQUESTS", requests)), home)
        };
        // The first reply costs $0.30.
        let (ran, home) = run("0.5");
        assert_eq!(ran.answer(), "Done");
        let seen = home.model.requests().remove(0);
        assert_eq!((&seen.body["metadata"]["user_id"], seen.tools.len()), (&json!("hooked"), 4));
        assert_eq!(seen.system.matches("You are an agent").count(), 1);
        assert!(run("0.31").0.stderr.contains("PIER_RUN_BUDGET_USD"));
    }
}

#[test]
fn a_provider_lists_its_models_and_names_its_default_before_one_is_chosen() {
    let home = always_done();
    assert_eq!(
        finish(with(&home, "providers", &["Go"]).env_remove("PI_MODEL").env("PI_PROVIDER", "listed")).answer(),
        "Done"
    );
    assert_eq!(home.model.requests()[0].model, "best");
}

#[test]
fn a_native_provider_finds_its_own_key() {
    let home = always_done();
    let ask = || with(&home, "providers", &["--model", "native/m", "Go"]);
    assert_fails(&mut ask(), "no API key for native");
    assert_eq!(finish(ask().env("NATIVE_KEY", ScriptedModel::API_KEY)).answer(), "Done");
}

#[test]
fn providers_change_at_once_and_a_thread_returns_to_one_that_is_registered_late() {
    let home = always_done();
    let expected = json!([
        true,
        "Pier does not support classifier models, such as listed/eye",
        false,
        "provider late: baseUrl: must be an http:// or https:// URL",
    ]);
    assert_eq!(notes(&mut with(&home, "providers", &["--thread", "t", "/late"])), expected);
    assert_eq!(finish(with(&home, "providers", &["--thread", "t", "Go"]).env_remove("PI_MODEL")).answer(), "Done");
    assert_eq!(home.model.requests()[0].model, "m");
    assert_fails(home.pier_run(&["--thread", "t", "Go"]).env_remove("PI_MODEL"), r#"unknown model "late/m""#);
}

#[test]
fn a_provider_serves_again_after_a_reload_on_either_engine() {
    let node = repository("node_modules/.bin/node");
    for engine in ["embedded", "node"] {
        let home = always_done();
        let mut command =
            with(&home, "providers", &["--engine", engine, "--model", "wrapper/m", "/again", "--then", "Go"]);
        assert_eq!(finish(command.env("PIER_NODE", &node)).answer(), "Done");
    }
}
