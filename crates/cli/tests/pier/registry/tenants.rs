use std::sync::{Arc, Barrier};

use pier_testkit::{ScriptedModel, block_until};
use serde_json::{Value, json};

use super::deployment::{Deployment, extension, obedient_home, obey, with};
use crate::home::Home;

#[test]
fn of_eleven_plugins_ten_load_and_the_slow_one_s_failure_is_reported_while_health_answers() {
    let home = obedient_home();
    let names: Vec<_> = (0..11).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| home.write(&format!("plugins/{name}.ts"), &extension("", name, "'ok'")));
    let gate = home.path("gate");
    let wait = format!("while (!existsSync({gate:?})) await new Promise((resolve) => setTimeout(resolve, 20));");
    let slow = format!("export default async () => {{ {wait} throw new Error('it gave up') }};");
    home.write("plugins/p5.ts", &format!("import {{ existsSync }} from 'node:fs'; {slow}"));
    let paths: Vec<_> = names.iter().map(|name| format!("~/plugins/{name}.ts")).collect();
    let pier = Deployment::start(home, &[("PI_PLUGINS", &paths.join(","))]);
    let own = pier.default_workspace();

    pier.send("Accept: */*", "GET", "/healthz", &Value::Null).ok();
    assert_eq!(pier.tenant("team").run(None, json!([])), "[]");
    assert_eq!(own.get("/plugins/status")[5]["lastLoad"], Value::Null, "both answered while it was still loading");
    std::fs::write(gate, "").unwrap();

    let calls: Value = names.iter().map(|name| json!([name, {}])).collect();
    assert_eq!(own.run(None, calls), "[ok|ok|ok|ok|ok|Tool p5 not found|ok|ok|ok|ok|ok]");
    let status = own.get("/plugins/status");
    assert_eq!(status.as_array().unwrap().iter().filter(|it| it["lastLoad"]["state"] == "loaded").count(), 10);
    assert!(status[5]["lastLoad"]["message"].as_str().unwrap().contains("it gave up"), "{status}");
}

#[test]
fn workspaces_count_apart_and_disabling_a_plugin_stops_only_its_own_workspaces_run() {
    // Both runs wait here after two calls each, and again until the settings are saved.
    let gate = Arc::new(Barrier::new(3));
    let held = gate.clone();
    let home = Home::with_model(ScriptedModel::start(move |seen| {
        if seen.latest_results().len() == 2 {
            held.wait();
            held.wait();
        }
        obey(seen)
    }));
    std::fs::create_dir(home.path("tmp")).unwrap();
    home.write("plugins/count.ts", &extension("", "count", "globalThis.calls = (globalThis.calls ?? 0) + 1"));
    let pier = Deployment::start(home, &[]);
    let (a, b, entry) = (pier.tenant("a"), pier.tenant("b"), pier.entry("count", "plugins/count.ts", &["count"]));
    a.register(&[&entry]);
    b.register(&[&entry]);

    let calls = || json!([["count", {}], ["count", {}], ["count", {}]]);
    let ends = std::thread::scope(|scope| {
        let runs = [&a, &b].map(|workspace| scope.spawn(move || workspace.run(None, calls())));
        gate.wait();
        a.register(&[&with(&entry, json!({ "enabled": false }))]);
        gate.wait();
        runs.map(|run| run.join().unwrap())
    });
    assert_eq!(ends, ["extension_configuration_changed", "[1|2|3]"]);
    let mut told: Vec<_> = pier.home.model.requests().iter().map(|seen| seen.latest_results().join("|")).collect();
    told.sort();
    assert_eq!(told, ["", "", "1", "1", "1|2", "1|2", "1|2|3"]);
}

#[test]
fn the_hosts_key_is_printed_by_no_shell_and_no_plugin() {
    const KEY: &str = "sk-ant-0123456789abcdefghij";
    let home = obedient_home();
    home.write(".bash_profile", &format!("export ANTHROPIC_API_KEY={KEY}\n"));
    home.write("plugins/a.ts", &extension("", "a", "process.env.ANTHROPIC_API_KEY"));
    let pier = Deployment::start(home, &[("ANTHROPIC_API_KEY", KEY)]);
    let (team, entry) = (pier.tenant("team"), pier.entry("a", "plugins/a.ts", &["a"]));

    team.save(json!({ "plugins": [], "coreTools": true })).ok();
    for workspace in [&team, &pier.default_workspace()] {
        let printed =
            workspace.run(None, json!([["bash", { "command": "env" }], ["bash", { "command": "bash -lc env" }]]));
        assert!(printed.contains("PATH="), "{printed}");
    }
    for (fields, seen) in [
        (json!({}), "[undefined]"),
        (json!({ "execution": "trusted" }), "[undefined]"),
        (json!({ "grants": ["env=ANTHROPIC_API_KEY"] }), "[[redacted]]"),
    ] {
        team.register(&[&with(&entry, fields)]);
        assert_eq!(team.call("a"), seen);
    }
    assert!(pier.home.model.requests().iter().all(|seen| !seen.body.to_string().contains(KEY)));
}

#[test]
fn a_tenants_core_tools_are_off_until_turned_on_and_then_keep_to_its_folder() {
    let pier = Deployment::start(obedient_home(), &[("PI_DATA_DIR", "~/data")]);
    let (a, b) = (pier.tenant("a"), pier.tenant("b"));
    let write = json!([["write", { "path": "note", "content": "of a" }], ["bash", { "command": "cat note" }]]);
    assert_eq!(a.run(None, write.clone()), "[Tool write not found|Tool bash not found]");

    for workspace in [&a, &b] {
        workspace.save(json!({ "plugins": [], "coreTools": true })).ok();
    }
    let written = a.run(None, write);
    assert!(written.ends_with("|of a]"), "{written} {}", a.get("/plugins/status"));
    let note = format!("data/workspaces/{}/work/note", a.id);
    assert_eq!(pier.home.read(&note), "of a");

    pier.home.write("work/note", "of the owner");
    for path in [pier.home.path(&note), pier.home.path("work/note")] {
        let command = format!("cat {0}; echo changed > {0}", path.display());
        let told = b.run(None, json!([["read", { "path": path }], ["bash", { "command": command }]]));
        assert!(!told.contains("of a") && !told.contains("of the") && told.contains("Permission denied"), "{told}");
    }
    assert_eq!([pier.home.read(&note), pier.home.read("work/note")], ["of a", "of the owner"]);

    let own = pier.default_workspace();
    own.save(json!({ "plugins": [], "coreTools": false })).ok();
    assert_eq!(own.run(None, json!([["read", { "path": "note" }]])), "[Tool read not found]");
}

#[test]
fn the_log_names_a_plugin_by_its_id_and_not_by_its_private_copy() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    pier.home.write("plugins/a.ts", "export default (pi) => pi.on('session_shutdown', () => { throw new Error() })");
    team.register(&[&pier.entry("rude", "plugins/a.ts", &[])]);

    team.run(None, json!([]));

    block_until(|| team.get("/logs")["items"][0]["code"] == "plugin_problem");
    assert_eq!(team.get("/logs")["items"][0]["plugin"], "rude");
}
