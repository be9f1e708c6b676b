use pier_testkit::Answer;

use super::*;
use crate::home::finish;

#[test]
fn a_switch_holds_from_the_next_request_and_in_the_threads_next_run() {
    let home = Home::new([Answer::call("switch", json!({})), Answer::text("One"), Answer::text("Two")]);
    let expected = json!([
        false,
        ["anthropic-messages", "openai-responses", "set"],
        true,
        ["medium", "high"],
        ["openai-responses", "high"],
    ]);
    assert_eq!(notes(&mut with(&home, "switching", &["--thread", "t", "Go"])), expected);
    assert_eq!(finish(home.pier_run(&["--thread", "t", "More"]).env_remove("PI_MODEL")).answer(), "Two");
    assert_eq!(wires(&home), [Wire::Anthropic, Wire::Responses, Wire::Responses]);
    assert_eq!(home.model.requests()[2].body["reasoning"]["effort"], "high");
}

#[test]
fn the_registry_lists_models_and_hands_out_keys() {
    let home = Home::new([]);
    home.write(".pi/agent/settings.json", &json!({ "enabledModels": [Wire::Google.model() + ":low"] }).to_string());
    let expected = json!([
        [true, 4, null],
        [true, false, { "configured": false }],
        true,
        [null, "undefined"],
        [["google-generative-ai", "low"]],
    ]);
    assert_eq!(notes(&mut with(&home, "switching", &["/read"])), expected);
}

#[test]
fn a_router_picks_each_model_and_keeps_its_state_in_the_thread() {
    let busy = Answer::error(529, "overloaded").retry_after(0);
    let home = Home::new([list_files(), busy, Answer::text("One"), Answer::text("Two")]);
    home.write(".pi/agent/settings.json", r#"{"retry": {"baseDelayMs": 1}}"#);
    let ask = || with(&home, "router", &["--model", "router/auto", "--thread", "t", "Go"]);
    let expected = json!([
        ["user", "high", null, null, null, 0],
        ["continuation", "high", "planned", "anthropic-messages", null, 0],
        ["retry", "high", "planned", "anthropic-messages", "error", 0],
    ]);
    assert_eq!(notes(&mut ask()), expected);
    assert_eq!(notes(&mut ask()), json!([["user", "high", "planned", "openai-completions", null, 0]]));
    assert_eq!(wires(&home), [Wire::Anthropic, Wire::Completions, Wire::Completions, Wire::Completions]);
    assert_fails(ask().env("LOST", "1"), "routed to router/auto, which is not a physical model");
}

#[test]
fn the_models_variable_may_repeat_the_provider() {
    let home = always_done();
    let mut command = home.pier_run(&["Go"]);
    command.env("PI_PROVIDER", Wire::Google.provider()).env("PI_MODEL", Wire::Google.model());
    assert_eq!(finish(&mut command).answer(), "Done");
    assert_eq!(wires(&home), [Wire::Google]);
}

fn server_with_window(window: u64) -> Home {
    Home::with_model(ScriptedModel::start(move |seen| match seen.max_tokens.unwrap() {
        asked if asked + 866 > window => Answer::error(
            400,
            format!("maximum context length is {window} tokens (866 in the messages, {asked} in the completion)"),
        ),
        _ if seen.latest_results().is_empty() => list_files(),
        _ => Answer::text("Done"),
    }))
}

#[test]
fn a_token_limit_that_overflows_the_window_is_halved_and_stays_so() {
    let home = server_with_window(16_384);
    assert_eq!(home.run(&["Go"]).answer(), "Done");
    let limits: Vec<_> = home.model.requests().iter().map(|seen| seen.max_tokens.unwrap()).collect();
    assert_eq!(limits, [32_000, 16_000, 8_000, 8_000]);
    assert_fails(&mut server_with_window(900).pier_run(&["Go"]), "contextWindow and maxTokens");
}
