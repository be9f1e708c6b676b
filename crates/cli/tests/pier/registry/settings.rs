use serde_json::{Value, json};

use super::deployment::{Deployment, extension, obedient_home, with};
use crate::home::{PIER, finish};

#[test]
fn a_new_entry_is_disabled_and_read_only_and_saving_runs_nothing() {
    let pier = Deployment::start(obedient_home(), &[]);
    let (team, mark) = (pier.tenant("team"), pier.home.path("mark"));
    let marking = format!("import fs from 'node:fs'; fs.writeFileSync({mark:?}, 'ran');");
    pier.home.write("plugins/a.ts", &extension(&marking, "a", "'A'"));
    let entry = json!({ "id": "a", "version": "1", "path": pier.home.path("plugins/a.ts"), "tools": ["a"] });

    team.register(&[&with(&entry, json!({ "workspaces": [team.id] }))]);
    let shown = with(&entry, json!({ "enabled": false, "execution": "read-only", "engine": "auto", "grants": [] }));
    assert_eq!(team.get("/plugins"), json!({ "revision": 1, "value": { "plugins": [shown], "coreTools": null } }));
    assert_eq!(team.call("a"), "[Tool a not found]");

    team.register(&[&with(&entry, json!({ "enabled": true, "execution": "trusted" }))]);
    let status = &team.get("/plugins/status")[0];
    assert_eq!((&status["code"], &status["lastLoad"], mark.exists()), (&json!("verified"), &Value::Null, false));
    assert_eq!(team.call("a"), "[A]");
    assert_eq!((&team.get("/plugins/status")[0]["lastLoad"], mark.exists()), (&json!({ "state": "loaded" }), true));

    let stale = team.admin("PUT", "/plugins", &json!({ "revision": 1, "value": { "plugins": [] } }));
    assert_eq!(stale.refusal(), (409, "version_conflict"));
    let audit = team.get("/audit");
    let saves = audit.as_array().unwrap().iter().filter(|entry| entry["action"] == "plugins.save");
    assert_eq!(saves.map(|entry| &entry["version"]).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn bad_entries_are_refused_with_their_cause() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    pier.home.write("plugins/a.ts", "");
    pier.home.write("plugins/b.ts", "");
    pier.home.write("plugins/absolute.ts", &format!("import {:?};", pier.home.path("plugins/a.ts")));
    pier.home.write("plugins/climbing.ts", &format!("import '{}a.ts';", "../".repeat(30)));
    pier.home.write(".pi/agent/auth.json", "{}");
    pier.home.write("plugins/nosy.ts", "import '../.pi/agent/auth.json';");
    let (first, second) = (pier.entry("a", "plugins/a.ts", &["a"]), pier.entry("b", "plugins/b.ts", &[]));
    let file = |name: &str| json!({ "path": pier.home.path(name) });
    let cases = [
        (json!({ "id": "a" }), "same id"),
        (json!({ "id": "b c" }), "an id must"),
        (json!({ "version": "" }), "a version must"),
        (json!({ "path": "b.ts" }), "absolute"),
        (file("plugins"), ".ts, .js or .mjs"),
        (file("plugins/../plugins/a.ts"), "same file"),
        (file("plugins/missing.ts"), "No such file"),
        (file("plugins/absolute.ts"), "cannot be pinned"),
        (file("plugins/climbing.ts"), "cannot be pinned"),
        (file("plugins/nosy.ts"), "Pier's secrets"),
        (json!({ "tools": ["a"] }), "name a is taken"),
        (json!({ "tools": ["query_model_cost"] }), "is taken"),
        (json!({ "tools": ["bash"] }), "name bash is taken"),
        (json!({ "tools": ["grep"] }), "name grep is taken"),
        (json!({ "tools": ["telegram_send_file"] }), "name telegram_send_file is taken"),
        (json!({ "tools": ["telegram_rename_topic"] }), "name telegram_rename_topic is taken"),
        (json!({ "tools": (0..33).map(|number| format!("t{number}")).collect::<Vec<_>>() }), "at most 32"),
        (json!({ "grants": ["exec"] }), "needs the sandboxed execution"),
        (json!({ "grants": ["read=here"] }), "must be absolute"),
        (json!({ "grants": ["read=/"] }), "temporary folder"),
        (json!({ "workspaces": [pier_store::DEFAULT_WORKSPACE] }), "this workspace's id"),
        (json!({ "execution": "free" }), "execution"),
    ];
    for (fields, cause) in cases {
        let reply = team.save(json!({ "plugins": [first, with(&second, fields)] }));
        assert!(reply.status == 400 && reply.body.to_string().contains(cause), "{cause}: {reply:?}");
    }
    assert_eq!(team.get("/plugins")["revision"], 0);
}

#[test]
fn a_plugin_that_cannot_load_fails_the_run_with_its_code_before_any_model_request() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    let cases = [
        ("export default () => { throw new Error('private words') }".into(), "extension_load_failed", "private words"),
        (extension("", "other", "1"), "extension_tool_not_granted", "undeclared tool other"),
        ("export default (pi) => pi.registerCommand('c', {})".into(), "extension_api_unsupported", "registerCommand"),
        ("export default (pi) => pi.on('input', () => {})".into(), "extension_event_unsupported", "input"),
    ];
    for (source, code, detail) in cases {
        pier.home.write("plugins/a.ts", &source);
        team.register(&[]);
        team.register(&[&pier.entry("a", "plugins/a.ts", &["a"])]);
        assert_eq!(team.call("a"), code);
        let load = &team.get("/plugins/status")[0]["lastLoad"];
        assert!(load["code"] == code && load["message"].as_str().unwrap().contains(detail), "{load}");
    }
    let absent = format!("read={}", pier.home.path("absent").display());
    team.register(&[&with(&pier.entry("a", "plugins/a.ts", &["a"]), json!({ "grants": [absent] }))]);
    assert_eq!(team.call("a"), "extension_load_failed");
    assert!(team.get("/plugins/status")[0]["lastLoad"]["message"].as_str().unwrap().contains("granted path"));
    assert_eq!(pier.home.model.requests().len(), 0);
}

#[test]
fn a_thread_keeps_its_state_when_a_member_joins_but_a_read_only_plugin_starts_afresh_in_each_run() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    pier.home.write("plugins/a.ts", &extension("", "a", "++count"));
    pier.home.write("plugins/b.ts", &extension("", "b", "++count"));
    let stateful = with(&pier.entry("b", "plugins/b.ts", &["b"]), json!({ "execution": "sandboxed" }));
    team.register(&[&pier.entry("a", "plugins/a.ts", &["a"]), &stateful]);
    let count = || team.run(Some("t"), json!([["a", {}], ["b", {}]]));

    assert_eq!(count(), "[1|1]");
    team.admin("POST", "/members", &json!({ "name": "new", "role": "member" })).ok();
    assert_eq!(count(), "[1|2]");
    pier.home.write("plugins/a.ts", &extension("", "a", "'edited'"));
    assert_eq!(count(), "extension_changed");
}

#[test]
fn an_undeclared_tool_is_refused_after_the_factory_too() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    let late = "const tool = (name) => ({ name, description: '', parameters: { type: 'object' }, execute() {} });
        export default (pi) => pi.on('session_start', () => ['a', 'b'].forEach((name) => pi.registerTool(tool(name))));";
    pier.home.write("plugins/a.ts", late);
    team.register(&[&with(&pier.entry("a", "plugins/a.ts", &["a"]), json!({ "execution": "sandboxed" }))]);
    assert_eq!(team.call("b"), "[Tool b not found]");
    assert!(pier.home.model.requests()[0].tools.iter().any(|tool| tool.name == "a"));
}

#[test]
fn the_manifest_holds_beside_pi_plugins_until_the_first_save_even_an_empty_one() {
    let home = obedient_home();
    home.write("plugins/a.ts", &extension("", "a", "'A'"));
    home.write("plugins/b.ts", &extension("", "b", "'B'"));
    let entry = json!({ "id": "a", "version": "1", "path": "./a.ts", "tools": ["a"], "workspaces": [pier_store::DEFAULT_WORKSPACE] });
    home.write("plugins/manifest.json", &json!([entry]).to_string());
    let pier =
        Deployment::start(home, &[("PI_EXTENSIONS_FILE", "~/plugins/manifest.json"), ("PI_PLUGINS", "~/plugins/b.ts")]);
    let (own, both) = (pier.default_workspace(), json!([["a", {}], ["b", {}]]));

    assert_eq!(own.run(None, both.clone()), "[A|B]");
    let status = own.get("/plugins/status");
    assert_eq!([&status[0]["source"], &status[1]["source"]], ["manifest", "environment"]);
    assert_eq!(pier.tenant("team").run(None, both.clone()), "[Tool a not found|Tool b not found]");
    own.register(&[]);
    assert_eq!(own.run(None, both), "[Tool a not found|B]");
}

#[test]
fn a_bad_manifest_is_refused_at_the_start() {
    let home = obedient_home();
    home.write("manifest.json", r#"[{ "id": "a", "version": "1", "path": "a.ts", "workspaces": ["w"] }]"#);
    let ran = finish(
        home.command(PIER).args(["serve", "--listen", "127.0.0.1:0"]).env("PI_EXTENSIONS_FILE", "~/manifest.json"),
    );
    assert!(ran.status == Some(2) && ran.stderr.contains("extension_configuration_invalid: plugin a"), "{ran:?}");
}
