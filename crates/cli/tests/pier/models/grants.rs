use pier_testkit::Turn;

use super::*;
use crate::home::finish;

fn sandboxed(home: &Home, name: &str, grants: &[&str], arguments: &[&str]) -> Command {
    let mut command =
        with(home, name, &["--execution", "sandboxed", "--allow", "env=SCRIPTED", "--allow", "env=CONFIG"]);
    command.args(grants.iter().flat_map(|grant| ["--allow", grant])).args(arguments);
    command
}

fn net(home: &Home) -> String {
    home.model.url().replace("http://", "net=")
}

#[test]
fn without_the_grant_an_extension_calls_the_registrys_models_and_sees_no_key() {
    let (home, other) = (always_done(), Home::new([]));
    assert_eq!(notes(&mut sandboxed(&home, "calls", &[], &["/twice"])), json!([["stop", "Done"], ["stop", "Done"]]));
    assert_eq!(notes(&mut sandboxed(&home, "switching", &[], &["/read"]))[2], false);
    assert_eq!(notes(&mut sandboxed(&home, "switching", &["providers"], &["/read"]))[2], true);
    let elsewhere = format!("/elsewhere {}", other.model.url());
    let refusals = notes(&mut sandboxed(&home, "calls", &[&net(&other)], &[&elsewhere]));
    assert_eq!(refusals.to_string().matches("needs the providers grant").count(), 2, "{refusals}");
    assert_eq!(other.model.connections(), 0);
}

#[test]
fn without_the_grant_it_neither_registers_providers_nor_hooks_requests() {
    let home = always_done();
    assert_fails(&mut sandboxed(&home, "configured", &[], &["Hello"]), "needs the providers grant");
    assert_fails(&mut sandboxed(&home, "router", &[], &["Hello"]), "needs the providers grant");
    let ran = finish(&mut sandboxed(&home, "hooks", &[], &["Hello"]));
    assert!(ran.stderr.contains("Hooking provider requests needs the providers grant"), "{ran:#?}");
    finish(&mut sandboxed(&home, "hooks", &["providers"], &["Hello"]));
    let prompts: Vec<_> = home.model.requests().into_iter().flat_map(|seen| seen.turns).collect();
    assert_eq!(prompts, [Turn::User("Hello".into()), Turn::User("Goodbye".into())]);
}

#[test]
fn the_host_reaches_for_a_confined_extension_only_what_it_was_granted() {
    let (home, other) = (always_done(), always_done());
    let ask = |grants: &[&str]| sandboxed(&home, "configured", grants, &["--model", "own/m", "Go"]);
    assert_fails(&mut ask(&["providers"]), "no net grant covers");
    let elsewhere = format!("/elsewhere {}", other.model.url());
    let refused = notes(&mut sandboxed(&home, "calls", &["providers", &net(&home)], &[&elsewhere]));
    assert!(refused[1][1].as_str().unwrap().contains("no net grant covers"), "{refused}");
    assert_eq!(home.model.connections() + other.model.connections(), 0);
    assert_eq!(finish(&mut ask(&["providers", &net(&home)])).answer(), "Done");
}

#[test]
fn a_confined_providers_settings_run_no_command_and_read_only_granted_variables() {
    let home = always_done();
    let ask = |config: Value, grant| {
        let mut command =
            sandboxed(&home, "configured", &["providers", &net(&home), grant], &["--model", "own/m", "Go"]);
        command.env("CONFIG", config.to_string()).env("OWN", ScriptedModel::API_KEY);
        command
    };
    assert_fails(&mut ask(json!({ "apiKey": "!touch ran" }), "exec"), "!command");
    assert!(!home.path("work/ran").exists());
    let in_address = json!({ "baseUrl": home.model.url() + "/{OWN}" });
    for config in [json!({ "apiKey": "$OWN" }), json!({ "headers": { "x": "a ${OWN}" } }), in_address] {
        assert_fails(&mut ask(config, "env=OTHER"), "env=OWN");
    }
    assert_eq!(finish(&mut ask(json!({ "apiKey": "$OWN" }), "env=OWN")).answer(), "Done");
}

#[test]
fn a_calls_payload_is_edited_only_with_the_grant() {
    let home = always_done();
    assert!(finish(&mut sandboxed(&home, "calls", &[], &["/edit"])).stderr.contains("needs the providers grant"));
    notes(&mut sandboxed(&home, "calls", &["providers"], &["/edit"]));
    let models: Vec<_> = home.model.requests().into_iter().map(|seen| seen.model).collect();
    assert_eq!(models, ["scripted", "dearer"]);
}
