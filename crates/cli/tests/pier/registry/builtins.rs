//! The built-ins, from `PI_PLUGINS` and from an operator's settings.

use std::os::unix::fs::symlink;

use pier_testkit::{WebServer, block_until};
use serde_json::{Value, json};

use super::deployment::{Deployment, Workspace, extension, obedient_home};
use crate::home::finish;
use crate::http::Reply;

const OWNERS_KEY: &str = "tvly-of-the-owner";
const TEAMS_KEY: &str = "tvly-of-the-team";

/// Its one result tells whose key it was sent.
fn search_engine() -> WebServer {
    WebServer::start(|request| {
        let title = format!("For {}", request.header("authorization").rsplit('-').next().unwrap());
        (200, json!({ "results": [{ "title": title, "url": "https://example.com/" }] }).to_string())
    })
}

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: How to ship this project to production\n---\nSteps...\n")
}

impl Workspace<'_> {
    pub(super) fn save_builtins(&self, value: Value) -> Reply {
        self.admin("PUT", "/builtins", &json!({ "revision": self.get("/builtins")["revision"], "value": value }))
    }

    fn search(&self) -> String {
        self.run(Some("kept open"), json!([["web_search", { "query": "q" }]]))
    }

    fn status_of(&self, id: &str) -> Value {
        self.get("/plugins/status").as_array().unwrap().iter().find(|row| row["id"] == id).cloned().unwrap_or_default()
    }
}

#[test]
fn pier_run_loads_built_ins_paths_and_packages_once_and_reports_the_rest() {
    let (home, engine) = (obedient_home(), search_engine());
    home.write("work/skills/deploy/SKILL.md", &skill("deploy"));
    home.write("work/a.ts", &extension("", "a", "'A'"));
    home.write("work/rival.ts", &extension("", "web_search", "'rival'"));
    home.write(".local/state/pier/plugins/node_modules/@scope/b/index.js", &extension("", "b", "'B'"));
    let calls = json!([["a", {}], ["b", {}], ["web_search", { "query": "q" }]]).to_string();
    let mut command = home.pier_run(&[&calls]);
    command.env("PI_PLUGINS", " search,./a.ts, serach,skills,,search,@scope/b,~/work/a.ts,./rival.ts");

    let ran = finish(command.env("TAVILY_API_KEY", OWNERS_KEY).env("PIER_SEARCH_URL", &engine.url));

    assert!(ran.answer().starts_with("[A|B|<search_results") && ran.stdout.contains("1. For owner"), "{ran:?}");
    assert!(ran.stderr.contains("serach: it is not a built-in (") && ran.stderr.contains("rival.ts"), "{ran:?}");
    assert!(!ran.stderr.contains("a.ts"), "{ran:?}");
    let location = format!("<location>{}</location>", home.path("work/skills/deploy/SKILL.md").display());
    assert!(home.model.requests()[0].system.contains(&location));
}

#[test]
fn a_built_in_that_cannot_start_is_reported_and_the_run_goes_on() {
    let home = obedient_home();
    let ran = finish(home.pier_run(&[r#"[["web_search", {}]]"#]).env("PI_PLUGINS", "search"));
    assert_eq!(ran.answer(), "[Tool web_search not found]");
    assert!(ran.stderr.contains("pier: search: there is no key: set TAVILY_API_KEY or EXA_API_KEY"), "{ran:?}");
}

#[test]
fn an_operator_turns_a_built_in_on_and_off_for_a_tenant_that_sees_nothing_of_the_owners() {
    let engine = search_engine();
    let variables = [("PI_PLUGINS", "search"), ("TAVILY_API_KEY", OWNERS_KEY), ("PIER_SEARCH_URL", &engine.url)];
    let pier = Deployment::start(obedient_home(), &variables);
    let (own, team) = (pier.default_workspace(), pier.tenant("team"));
    let on = json!({ "search": { "enabled": true, "settings": { "PIER_SEARCH_URL": engine.url } } });
    assert!(own.search().contains("For owner"));
    assert_eq!(team.search(), "[Tool web_search not found]");

    team.save_builtins(on).ok();
    block_until(|| team.status_of("search")["lastLoad"]["state"] == "failed");
    assert!(team.status_of("search")["problems"][0].as_str().unwrap().starts_with("there is no key"));
    assert_eq!(team.search(), "[Tool web_search not found]");
    block_until(|| team.get("/logs").to_string().contains("plugin_problem"));

    team.admin("PUT", "/secrets/TAVILY_API_KEY", &json!({ "value": TEAMS_KEY })).ok();
    block_until(|| team.status_of("search")["lastLoad"]["state"] == "loaded");
    assert_eq!(team.status_of("search")["problems"], json!([]));
    assert!(team.search().contains("For team") && own.search().contains("For owner"));

    team.save_builtins(json!({})).ok();
    assert_eq!((team.search().as_str(), team.status_of("search")), ("[Tool web_search not found]", Value::Null));

    let declared = |workspace: &Workspace| {
        let all = workspace.get("/builtins/declarations");
        all.as_array().unwrap().iter().find(|it| it["name"] == "search").unwrap().clone()
    };
    let (owners, teams) = (declared(&own), declared(&team));
    assert_eq!(
        [&owners["listed"], &owners["inherited"]],
        [&json!(true), &json!(["TAVILY_API_KEY", "PIER_SEARCH_URL"])]
    );
    assert_eq!([&teams["listed"], &teams["inherited"]], [&json!(false), &json!([])]);
    assert_eq!([&teams["settings"][0]["kind"], &teams["settings"][4]["options"][1]], ["secret", "exa"]);
}

#[test]
fn a_secret_wins_over_the_environment_and_is_never_shown_or_stored_in_the_clear() {
    let engine = search_engine();
    let variables = [("PI_PLUGINS", "search"), ("TAVILY_API_KEY", OWNERS_KEY), ("PIER_SEARCH_URL", &engine.url)];
    let pier = Deployment::start(obedient_home(), &variables);
    let own = pier.default_workspace();
    own.admin("PUT", "/secrets/TAVILY_API_KEY", &json!({ "value": TEAMS_KEY })).ok();
    assert!(own.search().contains("For team"));

    pier.home.write("work/note", TEAMS_KEY);
    assert!(own.run(None, json!([["read", { "path": "note" }]])).starts_with("[[redacted]"));
    assert_eq!(own.get("/secrets"), json!(["TAVILY_API_KEY"]));
    let audit = own.get("/audit").to_string();
    assert!(audit.contains("secret.set") && !audit.contains("TAVILY"), "{audit}");
    let files = std::fs::read_dir(pier.home.path(".local/state/pier")).unwrap();
    let stored: Vec<_> = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok()).flatten().collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("TAVILY_API_KEY") && !stored.contains(TEAMS_KEY));

    own.admin("DELETE", "/secrets/TAVILY_API_KEY", &Value::Null).ok();
    assert!(own.search().contains("For owner"));
    assert_eq!(own.admin("DELETE", "/secrets/TAVILY_API_KEY", &Value::Null).refusal(), (404, "not_found"));
    for (name, value) in [("1ST", "value"), ("A-B", "value"), ("BLANK", " ")] {
        let refused = own.admin("PUT", &format!("/secrets/{name}"), &json!({ "value": value }));
        assert_eq!(refused.refusal(), (400, "input_invalid"), "{name}");
    }
}

#[test]
fn bad_settings_stale_revisions_and_taken_tool_names_are_refused() {
    let pier = Deployment::start(obedient_home(), &[]);
    let team = pier.tenant("team");
    let setting = |variable: &str, value: &str| json!({ "search": { "settings": { variable: value } } });
    for (value, cause) in [
        (json!({ "serach": {} }), "there is no built-in serach"),
        (setting("PATH", "/bin"), "search: PATH is not one of its settings"),
        (setting("EXA_API_KEY", TEAMS_KEY), "search: EXA_API_KEY is a secret: set it under /secrets/EXA_API_KEY"),
        (
            setting("PI_SEARCH_PROVIDER", "bing"),
            "search: PI_SEARCH_PROVIDER must be one of tavily, exa, brave, parallel",
        ),
    ] {
        let refused = team.save_builtins(value);
        assert_eq!(refused.refusal(), (400, "extension_configuration_invalid"));
        assert_eq!(refused.body["error"]["message"], cause);
    }

    pier.home.write("plugins/rival.ts", &extension("", "web_search", "'rival'"));
    let (rival, on) =
        (pier.entry("rival", "plugins/rival.ts", &["web_search"]), json!({ "search": { "enabled": true } }));
    team.register(&[&rival]);
    assert_eq!(team.save_builtins(on.clone()).refusal(), (400, "extension_tool_collision"));
    team.register(&[]);
    team.save_builtins(on).ok();
    assert_eq!(team.save(json!({ "plugins": [rival] })).refusal(), (400, "extension_tool_collision"));
    assert_eq!(
        team.admin("PUT", "/builtins", &json!({ "revision": 0, "value": {} })).refusal(),
        (409, "version_conflict")
    );
    assert_eq!(team.get("/audit")[0]["action"], "builtins.save");
}

#[test]
fn saving_the_built_ins_stops_a_run_under_way() {
    let pier = Deployment::start(obedient_home(), &[]);
    let own = pier.default_workspace();
    let wait = json!([["bash", { "command": "touch began; until [ -e go ]; do sleep 0.01; done" }]]);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| own.run(None, wait));
        block_until(|| pier.home.path("work/began").exists());
        own.save_builtins(json!({ "skills": { "enabled": true } })).ok();
        pier.home.write("work/go", "");
        assert_eq!(run.join().unwrap(), "extension_configuration_changed");
    });
}

#[test]
fn a_tenants_skills_come_from_its_own_folder_alone() {
    let pier = Deployment::start(obedient_home(), &[("PI_SKILLS_DIRS", "~/owners")]);
    let team = pier.tenant("team");
    let folder = format!(".local/state/pier/workspaces/{}/work/skills", team.id);
    for file in ["owners/a/SKILL.md", ".pi/agent/skills/b/SKILL.md", "work/skills/c/SKILL.md"] {
        pier.home.write(file, &skill("of-the-owner"));
    }
    pier.home.write(&format!("{folder}/own/SKILL.md"), &skill("of-the-team"));
    symlink(pier.home.path("owners/a"), pier.home.path(&format!("{folder}/linked"))).unwrap();
    team.save(json!({ "plugins": [], "coreTools": true })).ok();
    team.save_builtins(json!({ "skills": { "enabled": true, "settings": { "PI_SKILLS_DIRS": "~/owners" } } })).ok();

    let read = team.run(None, json!([["read", { "path": pier.home.path(&format!("{folder}/own/SKILL.md")) }]]));

    let system = pier.home.model.requests().remove(0).system;
    assert!(
        read.contains("Steps...") && system.contains("of-the-team") && !system.contains("of-the-owner"),
        "{system}"
    );
    assert_eq!(
        team.status_of("skills")["problems"],
        json!(["PI_SKILLS_DIRS: ~/owners is not inside the workspace's folder"])
    );
}
