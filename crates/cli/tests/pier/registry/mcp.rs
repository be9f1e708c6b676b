//! MCP servers under the real binary. `pier-mcp`'s own tests cover the protocol and the configuration.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Command;

use pier_testkit::{block_until, is_alive};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::deployment::{Deployment, obedient_home, with};
use crate::home::{Home, finish, repository, stop};

const FIXTURES: &str = "crates/plugins/mcp/tests/fixtures";
const REGISTERING: &str = "crates/cli/tests/pier/fixtures/mcp-servers.ts";

fn installed(name: &str) -> String {
    repository(&format!("node_modules/.bin/{name}"))
}

fn awkward_file() -> String {
    repository(&format!("{FIXTURES}/awkward.ts"))
}

fn awkward() -> Value {
    json!({ "command": installed("node"), "args": [awkward_file()] })
}

fn home_with(servers: Value) -> Home {
    let home = obedient_home();
    home.write("work/.mcp.json", &json!({ "mcpServers": servers }).to_string());
    home
}

fn run(home: &Home, flags: &[&str], calls: Value) -> Command {
    let mut command = home.pier_run(flags);
    command.arg(calls.to_string()).env("PI_PLUGINS", "mcp").env("PI_MCP_TIMEOUT", "59");
    command
}

fn has_ended(pid: &str) -> bool {
    !is_alive(pid.parse().unwrap())
}

/// The awkward server over HTTP, which wants this token. It is killed when the first value is dropped.
fn listen(home: &Home, token: &str) -> (impl Drop + use<>, String) {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }
    let mut command = home.command(installed("node"));
    let mut server = Running(command.args([&awkward_file(), "http"]).env("TOKEN", token).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (server, format!("http://127.0.0.1:{port}"))
}

#[test]
fn the_manuals_example_works_with_its_folder_and_its_host_replaced() {
    let home = obedient_home();
    let (_server, origin) = listen(&home, "ghp_0123456789");
    let manual = std::fs::read_to_string(repository("docs/mcp.md")).unwrap();
    let example = manual.split("```").nth(1).unwrap().strip_prefix("json").unwrap();
    let example = example.replace("/home/me/work", home.path("work").to_str().unwrap());
    home.write("work/.mcp.json", &example.replace("https://api.githubcopilot.com", &origin));
    home.write("work/note.txt", "hello");
    home.write("pier.env", "GITHUB_TOKEN=ghp_0123456789\n");
    // Here npx finds the pinned package, and downloads nothing.
    symlink(repository("node_modules"), home.path("work/node_modules")).unwrap();

    let calls = json!([
        ["mcp__files__read_text_file", { "path": home.path("work/note.txt") }],
        ["mcp__github__env", { "name": "TOKEN" }],
    ]);
    let mut command = run(&home, &["--env-file", "../pier.env"], calls);
    let ran = finish(command.env("PATH", std::env::var_os("PATH").unwrap()).env("npm_config_offline", "true"));
    assert_eq!(ran.answer(), "[hello|[redacted]]", "{ran:?}");
}

#[test]
fn no_server_outlives_a_kill_and_the_cut_off_call_is_not_repeated() {
    let arguments = ["-c", r#""$0" "$1"; true"#, &installed("node"), &awkward_file()];
    let home = home_with(json!({ "s": { "command": "sh", "args": arguments, "env": { "STUBBORN": 1 } } }));
    let calls = json!([["mcp__s__pid", {}], ["mcp__s__hang", {}], ["mcp__s__pid", {}]]);
    let pier = run(&home, &["--thread", "t"], calls).spawn().unwrap();
    block_until(|| home.read("work/calls.log").contains("hang"));
    stop(pier, Signal::KILL);
    block_until(|| has_ended(&home.results()[0]));

    let resumed = finish(home.pier_run(&["--thread", "t"]).env("PI_PLUGINS", "mcp"));
    assert!(resumed.answer().contains("This call was interrupted"), "{resumed:?}");
    assert_eq!(home.read("work/calls.log").matches("hang").count(), 1);
    assert!(has_ended(&home.results()[2]), "an orderly exit waits for the server");
}

#[test]
fn the_service_shares_the_owners_servers_and_sandboxes_a_tenants() {
    let everything = json!({ "command": installed("node"), "args": [installed("mcp-server-everything")] });
    let home = home_with(json!({ "all": everything, "s": awkward() }));
    let variables = [("PI_PLUGINS", "mcp"), ("PI_MCP_TIMEOUT", "59"), ("OWNERS", "of-the-owner")];
    let pier = Deployment::start(home, &variables);
    let own = pier.default_workspace();
    assert_eq!(own.run(None, json!([["mcp__all__echo", { "message": "hi" }]])), "[Echo: hi]");
    assert_eq!(own.call("mcp__s__pid"), own.call("mcp__s__pid"));

    let team = pier.tenant("team");
    let allow = ["node_modules", FIXTURES].map(|folder| format!("read={}", repository(folder)));
    let files = [&installed("mcp-server-filesystem"), "${workspaceFolder}"];
    let servers = json!({ "mcpServers": {
        "s": with(&awkward(), json!({ "allow": allow, "env": { "OWN": "<${TEAMS}>" } })),
        "files": with(&awkward(), json!({ "allow": allow, "args": files })),
        "nosy": with(&awkward(), json!({ "allow": allow, "env": { "OWN": "${OWNERS}" } })),
    } });
    let settings = json!({ "PIER_MCP_SERVERS": servers.to_string(), "PI_MCP_TIMEOUT": "59" });
    team.admin("PUT", "/secrets/TEAMS", &json!({ "value": "of-the-team" })).ok();
    team.save_builtins(json!({ "mcp": { "enabled": true, "settings": settings } })).ok();

    let calls = json!([
        ["mcp__files__write_file", { "path": "note.txt", "content": "hello" }],
        ["mcp__s__read", { "path": "note.txt" }],
        ["mcp__s__read", { "path": pier.home.path("work/.mcp.json") }],
        ["mcp__s__env", { "name": "OWN" }],
        ["mcp__s__env", { "name": "OWNERS" }],
        ["mcp__all__echo", {}],
    ]);
    let (results, status) = (team.run(None, calls), team.get("/plugins/status").to_string());
    let expected = "|hello|EACCES|<[redacted]>|undefined|Tool mcp__all__echo not found]";
    assert!(results.ends_with(expected), "{results}\n{status}");
    assert!(status.contains("the workspace has no secret OWNERS"), "{status}");

    let pid = team.call("mcp__s__pid");
    team.save_builtins(json!({})).ok();
    block_until(|| has_ended(pid.trim_matches(['[', ']'])));
}

#[test]
fn an_extension_registers_servers_while_it_loads_and_later() {
    let home = home_with(json!({ "taken": with(&awkward(), json!({ "env": { "WHOSE": "the owner's" } })) }));
    let calls = json!([
        ["mcp__my_first__env", { "name": "HOME" }],
        ["servers", { "later": awkward(), "my-first": null, "taken": awkward(), "broken": { "command": "absent" } }],
        ["mcp__later__repeat", { "text": "a", "times": 2 }],
        ["mcp__my_first__pid", {}],
        ["mcp__taken__env", { "name": "WHOSE" }],
    ]);
    let mut command = run(&home, &["-e", &repository(REGISTERING)], calls);
    let ran = finish(command.env("SERVERS", json!({ "my-first": awkward() }).to_string()).env("HOME", home.path("")));
    let expected = format!("[{}|changed|aa|Tool mcp__my_first__pid not found|the owner's]", home.path("").display());
    assert_eq!(ran.answer(), expected, "{ran:?}");
    assert_eq!(ran.stderr.matches(r#""broken" did not start: the program absent was not found"#).count(), 1, "{ran:?}");
}

#[test]
fn a_sandboxed_extensions_servers_have_only_its_grants() {
    let home = obedient_home();
    home.write("private.txt", "private");
    let (_server, origin) = listen(&home, "");
    let servers = json!({
        "child": awkward(),
        "remote": { "url": format!("{origin}/mcp") },
        "nosy": with(&awkward(), json!({ "env": { "OWN": "${COLOUR}" } })),
        "greedy": with(&awkward(), json!({ "allow": ["read=/"] })),
    });
    let calls = json!([
        ["mcp__child__read", { "path": home.path("private.txt") }],
        ["mcp__child__env", { "name": "COLOUR" }],
        ["mcp__remote__repeat", { "text": "a", "times": 2 }],
    ]);
    let under = |grants: &[&str]| {
        let mut command =
            home.pier_run(&["-e", &repository(REGISTERING), "--execution", "sandboxed", &calls.to_string()]);
        command.args(grants.iter().chain(&["env=SERVERS"]).flat_map(|grant| ["--allow", grant]));
        finish(command.env("SERVERS", servers.to_string()).env("COLOUR", "green").env("PI_MCP_TIMEOUT", "59"))
    };

    let ran = under(&[]);
    assert_eq!(ran.answer().matches("not found").count(), 3);
    assert!(ran.stderr.contains("needs the grant exec") && ran.stderr.contains("grant net=127.0.0.1"), "{ran:?}");

    let [packages, fixtures] = ["node_modules", FIXTURES].map(|folder| format!("read={}", repository(folder)));
    let ran = under(&["exec", "net=127.0.0.1", "write=.", &packages, &fixtures]);
    assert_eq!(ran.answer(), "[EACCES|undefined|aa]", "{ran:?}");
    assert!(ran.stderr.contains("grant env=COLOUR") && ran.stderr.contains(r#"cannot set "allow""#), "{ran:?}");
}

#[test]
fn threads_share_a_registered_server_and_a_listed_extension_offers_only_the_tools_that_it_declares() {
    let home = obedient_home();
    let (_server, origin) = listen(&home, "");
    let source = format!(r#"export default (pi) => pi.registerMcpServer("s", {{ url: "{origin}/mcp" }});"#);
    home.write("plugins/one.ts", &source);
    let pier = Deployment::start(home, &[]);
    let own = pier.default_workspace();
    let entry = pier.entry("one", "plugins/one.ts", &["mcp__s__repeat"]);
    own.register(&[&with(&entry, json!({ "execution": "sandboxed", "grants": ["net=127.0.0.1"] }))]);

    let calls = json!([["mcp__s__repeat", { "text": "a", "times": 2 }], ["mcp__s__pid", {}]]);
    for thread in ["one", "other"] {
        assert_eq!(own.run(Some(thread), calls.clone()), "[aa|Tool mcp__s__pid not found]");
    }
    assert_eq!(pier.home.read("work/calls.log").matches("initialize\n").count(), 1);
}
