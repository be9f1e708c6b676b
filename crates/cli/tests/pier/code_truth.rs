//! `pier code-truth`, with the official TypeScript client.

use serde_json::{Value, json};

use crate::home::{Home, PIER, finish, repository};

fn session(home: &Home, repositories: &[&str], calls: &Value) -> Value {
    let mut client = home.command(repository("node_modules/.bin/node"));
    client.arg(repository("crates/cli/tests/pier/fixtures/mcp-client.ts")).arg(calls.to_string());
    serde_json::from_str(finish(client.args([PIER, "code-truth", "--repo"]).args(repositories)).answer()).unwrap()
}

fn text(session: &Value, call: usize) -> &str {
    session["results"][call]["content"][0]["text"].as_str().unwrap()
}

fn result(session: &Value, call: usize) -> Value {
    serde_json::from_str(text(session, call)).unwrap()
}

#[test]
fn a_client_lists_and_calls_the_tools() {
    let home = Home::new([]);
    home.write("work/app/main.py", "def greet():\n    pass\n\ngreet()\n");
    let missing = format!("gone=file://{}", home.path("gone").display());
    let calls = json!([
        ["get_symbol_source", { "target": "app", "symbol": "greet" }],
        ["list_code_targets", {}],
        ["search_code", { "target": "gone", "query": "greet" }],
        ["get_file_excerpt", { "target": "app", "file": "../../.pi/agent/models.json" }],
        ["write_file", {}],
    ]);
    let session = session(&home, &["app=app", &missing], &calls);

    let tools = session["tools"].as_array().unwrap();
    assert!(tools.len() == 8 && tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    assert!(session["instructions"].as_str().unwrap().ends_with("The targets are: app, gone."));
    assert_eq!(result(&session, 0)["callers"], json!([{ "name": null, "file": "main.py", "line": 4 }]));
    let status = |target: usize| result(&session, 1)["targets"][target]["networks"][0]["status"].clone();
    assert_eq!([status(0), status(1)], ["ready", "unavailable"]);
    assert!(text(&session, 2).starts_with("code_truth_unavailable: gone: index_source_unavailable"));
    assert!(session["results"][3]["isError"] == true && text(&session, 3).starts_with("invalid_arguments: file"));
    assert_eq!(session["results"][4], json!({ "code": -32602 }));
    assert_eq!(home.path(".cache/pier/code-truth").read_dir().unwrap().count(), 2);
}

#[test]
fn two_servers_share_an_index_and_see_what_changed() {
    let home = Home::new([]);
    let calls = json!([["get_file_excerpt", { "target": "app", "file": "a.txt" }]]);
    for content in ["one", "three"] {
        home.write("work/a.txt", content);
        let read = || result(&session(&home, &["app=."], &calls), 0);
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(read);
            (read(), other.join().unwrap())
        });
        assert_eq!((&first["excerpt"], &first), (&json!(format!("1\t{content}\n")), &second));
    }
}

#[test]
fn a_bad_repository_is_refused_before_serving() {
    let home = Home::new([]);
    let refusal =
        |given: &[&str]| finish(home.command(PIER).args(["code-truth", "--repo"]).args(given)).refusal().to_owned();
    assert!(refusal(&["."]).starts_with("--repo takes NAME=URL_OR_PATH"));
    assert!(refusal(&["app=missing"]).starts_with("--repo app: missing: No such file"));
    assert_eq!(refusal(&["app=.", "APP=."]), "--repo: APP is named twice");
    assert_eq!(refusal(&["app=."; 13]), "--repo: at most 12 repositories can be served");
}
