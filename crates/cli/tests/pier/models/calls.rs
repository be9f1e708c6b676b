use pier_testkit::{Answer, Turn};

use super::*;

#[test]
fn an_extension_streams_from_any_api() {
    for wire in Wire::ALL {
        let home = Home::new([Answer::text("Because it is")]);
        let expected =
            json!([200, ["start", "text_start", "text_delta", "text_end", "done"], ["stop", "Because it is"]]);
        assert_eq!(notes(&mut with(&home, "calls", &["--model", &wire.model(), "/stream"])), expected);
        let seen = home.model.requests().remove(0);
        assert_eq!(
            (&*seen.system, seen.max_tokens, seen.turns),
            ("Be terse.", Some(100), vec![Turn::User("Why?".into())])
        );
        assert_eq!(seen.body.get("generationConfig").unwrap_or(&seen.body)["temperature"], 0.5);
    }
}

#[test]
fn its_calls_count_against_the_request_limit_and_the_budget() {
    let home = Home::with_model(ScriptedModel::start(|_| Answer::text("Yes").usage(10, 20_000)));
    let limited = notes(with(&home, "calls", &["/twice"]).env("PIER_RUN_REQUESTS", "1"));
    assert_eq!(limited, json!([["stop", "Yes"], ["error", "the run has made 1 model requests (PIER_RUN_REQUESTS)"]]));
    let poor = notes(with(&home, "calls", &["/twice"]).env("PIER_RUN_BUDGET_USD", "0.31"));
    assert!(poor[0][0] == "stop" && poor[1][1].as_str().unwrap().contains("PIER_RUN_BUDGET_USD"), "{poor}");
    assert_eq!(home.model.requests().len(), 2);
}

#[test]
fn an_aborted_call_counts_at_its_reservation() {
    let home = Home::new([Answer::text("So far").hang()]);
    let ended = notes(with(&home, "calls", &["/abort"]).env("PIER_RUN_BUDGET_USD", "0.1"));
    assert_eq!(ended[0], json!(["aborted", "Request was aborted"]));
    assert!(ended[1][1].as_str().unwrap().contains("PIER_RUN_BUDGET_USD"), "{ended}");
}

#[test]
fn a_hook_does_not_wait_for_the_money_of_the_request_that_waits_for_it() {
    let home = always_done();
    let within = |budget| notes(with(&home, "calls", &["Go"]).env("INTERRUPT", "1").env("PIER_RUN_BUDGET_USD", budget));
    assert_eq!(within("0.35"), json!([["stop", "Done"]]));
    assert_eq!(
        within("0.1"),
        json!([[
            "error",
            "the budget does not cover another model request beside the one under way (PIER_RUN_BUDGET_USD)"
        ]])
    );
}

#[test]
fn a_stored_key_goes_to_no_address_but_its_providers() {
    let (home, other) = (Home::new([]), always_done());
    let ended = notes(&mut with(&home, "calls", &[&format!("/elsewhere {}", other.model.url())]));
    assert!(ended[0][1].as_str().unwrap().contains("its key goes only to its own baseUrl"), "{ended}");
    assert_eq!((&ended[1], other.model.requests().len()), (&json!(["stop", "Done"]), 1));
}

#[test]
fn the_catalog_is_there_to_read() {
    assert_eq!(notes(&mut with(&Home::new([]), "calls", &["/catalog"])), json!([["https://api.anthropic.com", null]]));
}
