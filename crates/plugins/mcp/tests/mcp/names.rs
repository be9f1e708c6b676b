use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::rig::{Rig, awkward};

fn having(names: &[impl AsRef<str>]) -> Value {
    let tool = |name: &str| json!({ "name": name, "description": name, "inputSchema": { "type": "object" } });
    awkward(json!({ "TOOLS": Value::from_iter(names.iter().map(|name| tool(name.as_ref()))).to_string() }))
}

/// By description, which has the server's name and its own name for the tool.
async fn offered(rig: &Rig) -> BTreeMap<String, String> {
    let names: BTreeMap<_, _> = rig.tools().await.into_iter().map(|tool| (tool.description, tool.name)).collect();
    let is_legal =
        |name: &&String| name.len() <= 64 && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
    assert_eq!(names.values().filter(is_legal).collect::<BTreeSet<_>>().len(), names.len(), "{names:#?}");
    names
}

#[tokio::test]
async fn awkward_names_become_distinct_and_the_server_gets_its_own() {
    let long = ["a", "b"].map(|end| "x".repeat(69) + end);
    let own = ["docs.create", "docs_create", "System Information", &long[0], &long[1]];
    let rig = Rig::with(json!({ "s": having(&own) })).await;
    let names = offered(&rig).await;
    assert_eq!(names["[s] docs_create"], "mcp__s__docs_create");
    assert_eq!(names["[s] System Information"], "mcp__s__System_Information");
    for name in own {
        let offered = &names[&format!("[s] {name}")]["mcp__".len()..];
        assert_eq!(rig.call(offered, json!({})).await, format!("called {name}"));
    }
}

#[tokio::test]
async fn five_hundred_random_names_come_in_pages_and_do_not_depend_on_their_order() {
    let (mut random, mut unique) = (fastrand::Rng::with_seed(5), BTreeSet::new());
    while unique.len() < 500 {
        let start = "x".repeat([0, 0, 54][random.usize(..3)]);
        let end: String = (0..random.usize(1..5)).map(|_| ['a', '_', '.', '-', 'é', '/'][random.usize(..6)]).collect();
        unique.insert(start + &end);
    }
    let mut own = Vec::from_iter(unique);
    let other = having(&["a", "."]);
    let first = offered(&Rig::with(json!({ "s": having(&own), "s_": other, "s.": other })).await).await;
    assert_eq!(first.len(), 504);
    random.shuffle(&mut own);
    assert_eq!(offered(&Rig::with(json!({ "s.": other, "s_": other, "s": having(&own) })).await).await, first);
}

#[tokio::test]
async fn schemas_are_mended_and_a_tool_that_would_fail_every_request_is_left_out() {
    let tools = json!([
        { "name": "bare" },
        { "name": "loose", "inputSchema": { "$schema": "http://json-schema.org/draft-07/schema#" } },
        { "name": "loose", "inputSchema": { "type": "object" } },
        { "name": "odata", "inputSchema": { "type": "object", "properties": { "$filter": { "type": "string" } } } },
    ]);
    let rig = Rig::with(json!({ "s": awkward(json!({ "TOOLS": tools.to_string() })) })).await;
    let schemas: Vec<_> = rig
        .tools()
        .await
        .into_iter()
        .map(|tool| json!([tool.name, tool.schema["type"], tool.schema["properties"]]))
        .collect();
    assert_eq!(schemas, [json!(["mcp__s__bare", "object", {}]), json!(["mcp__s__loose", "object", {}])]);
    let problem = r#"MCP server "s" has tools that are left out, as providers refuse their parameters' names: odata"#;
    assert_eq!(rig.problems(), [problem]);
}

#[tokio::test]
async fn exposure_chooses_among_a_servers_tools() {
    let mut server = having(&["get_a", "get_b", "get_secret_key", "delete"]);
    server["exposure"] = "hidden".into();
    server["toolExposure"] = json!({ "*_secret_*": "hidden", "get_*": "direct", "get_b": "hidden" });
    assert_eq!(Rig::with(json!({ "s": server })).await.names().await, ["mcp__s__get_a"]);
}

#[tokio::test]
async fn a_changed_list_is_followed() {
    let rig = Rig::with(json!({ "s": awkward(json!({})) })).await;
    rig.call("s__swap", json!({})).await;
    let names: Vec<_> = rig.last_request().tools.into_iter().map(|tool| tool.name).collect();
    assert_eq!(names.iter().filter(|name| name.contains("swap")).collect::<Vec<_>>(), ["mcp__s__swapped"]);
    assert_eq!(rig.call("s__swapped", json!({})).await, "new");
}

#[tokio::test]
async fn a_server_may_have_2000_tools() {
    let rig =
        Rig::with(json!({ "a": awkward(json!({ "COUNT": 2000 })), "b": awkward(json!({ "COUNT": 2001 })) })).await;
    assert_eq!(rig.call("a__t1999", json!({})).await, "called t1999");
    assert_eq!(rig.last_request().tools.len(), 2000);
    assert_eq!(rig.problems(), [r#"MCP server "b" did not start: its list goes on past 2000 tools or 16 MiB"#]);
}
