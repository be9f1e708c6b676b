use pier_testkit::Answer;

use super::*;
use crate::home::{PIER, finish, finish_with_input};

fn log_in(home: &Home, typed: &str) -> Ran {
    let mut command = home.command(PIER);
    finish_with_input(command.args(["login", "club", "-e", &fixture("oauth")]).env("SCRIPTED", scripted(home)), typed)
}

fn stored(home: &Home) -> Value {
    serde_json::from_str::<Value>(&home.read(".pi/agent/auth.json")).unwrap()["club"].take()
}

#[test]
fn a_login_is_asked_for_stored_and_renewed_once_by_many_processes() {
    let home = always_done();
    assert_fails(&mut with(&home, "oauth", &["--model", "club/basic", "Go"]), "run `pier login club -e PATH`");
    let ran = log_in(&home, "9\n2\naccess-token-1\n");
    assert!(ran.status == Some(0) && ran.stderr.contains("/authorize") && ran.stderr.contains("2. gold"), "{ran:#?}");
    let first = json!({ "type": "oauth", "access": "access-token-1", "refresh": "refresh-token-1", "expires": 0, "plan": "gold" });
    assert_eq!(stored(&home), first);

    let runs = [(); 3].map(|()| with(&home, "oauth", &["--model", "club/gold", "Go"]).spawn().unwrap());
    let runs = runs.map(|child| Ran::from(child.wait_with_output().unwrap()));
    assert!(runs.iter().all(|ran| ran.answer() == "Done"));
    assert_eq!(runs.iter().filter(|ran| noted(ran) == json!(["refreshed"])).count(), 1);
    assert_eq!(stored(&home)["refresh"], "refresh-token-2");
}

#[test]
fn a_renewed_token_is_a_secret() {
    let home =
        Home::new([Answer::call("bash", json!({ "command": "echo refresh-token-$((1+1))" })), Answer::text("Done")]);
    log_in(&home, "1\naccess-token-1\n");
    assert_eq!(finish(&mut with(&home, "oauth", &["--model", "club/basic", "Go"])).answer(), "Done");
    assert_eq!(home.results()[0].trim(), "[redacted]");
}

#[test]
fn a_login_that_fails_or_cannot_be_renewed_changes_nothing() {
    let home = Home::new([]);
    assert!(log_in(&home, "1\n").stderr.contains("the login failed: Login cancelled"));
    assert_eq!(home.read(".pi/agent/auth.json"), "");
    log_in(&home, "1\naccess-token-1\n");
    let mut command = with(&home, "oauth", &["--model", "club/basic", "Go"]);
    assert_fails(command.env("REVOKED", "1"), "renewing it failed: [redacted] was revoked");
    assert_eq!(stored(&home)["refresh"], "refresh-token-1");
}

#[test]
fn a_login_that_expires_during_a_run_is_renewed_before_the_next_request() {
    let renewals = |answers: Vec<Answer>| {
        let home = Home::new(answers);
        log_in(&home, "1\naccess-token-1\n");
        notes(with(&home, "oauth", &["--model", "club/basic", "Go"]).env("LIFE", "0")).as_array().unwrap().len()
    };
    assert_eq!(renewals(vec![list_files(), Answer::text("Done")]), renewals(vec![Answer::text("Done")]) + 1);
}
