use pier_index::{Call, MAX_RESULT_BYTES, Target};
use serde_json::{Value, json};

use crate::support::{Repo, call, text};

const CONFIG: &str = "/** Reads the settings. */
export function parseConfig(text: string) {
  if (!text) throw new Error('The file is Empty');
  return splitLines(text);
}
function splitLines(text: string) {}
export function parseConfigFile() {}
export function reparseConfig() {}
export function configToParse() {}
export class PARSE_CONFIG {}
";

fn shop() -> Repo {
    Repo::of(&[
        ("README.md", "Set retry.limit to 3."),
        ("package.json", "{\n  \"name\": \"shop\"\n}\n"),
        ("package-lock.json", "{}"),
        ("api/deep/go.mod", "module api\n"),
        ("node_modules/left/package.json", "{}"),
        ("src/config.ts", CONFIG),
        ("src/config.test.ts", "export function parseConfig() {}"),
        ("src/mail/retry.ts", "export function sendWithBackoff() {}\nexport function sendNow() {}"),
    ])
}

#[test]
fn search_ranks_names_and_falls_back_to_text() {
    let repo = shop();
    assert_eq!(
        repo.search("parseConfig"),
        [
            "function parseConfig src/config.ts:2",
            "function parseConfig src/config.test.ts:1",
            "class PARSE_CONFIG src/config.ts:10",
            "function parseConfigFile src/config.ts:7",
            "function reparseConfig src/config.ts:8",
            "function configToParse src/config.ts:9",
        ]
    );
    assert_eq!(repo.search("mail backoff"), ["function sendWithBackoff src/mail/retry.ts:1"]);
    assert_eq!(repo.search("retry.limit"), ["text Set retry.limit to 3. README.md:1"]);
    assert_eq!(repo.search("nowhere"), [""; 0]);

    let batch = repo.call("search_code_batch", json!({ "queries": ["file is empty", "splitLines"] }));
    let line = "if (!text) throw new Error('The file is Empty');";
    assert_eq!(
        batch["results"],
        json!([
            { "query": "file is empty", "result": [
                { "kind": "text", "file": "src/config.ts", "line": 3, "text": line, "in": "parseConfig" },
            ] },
            { "query": "splitLines", "result": [{
                "name": "splitLines", "qualifiedName": "splitLines", "kind": "function", "file": "src/config.ts",
                "line": 6, "endLine": 6, "signature": "function splitLines(text: string)",
            }] },
        ])
    );
    let classes = repo.call("search_code", json!({ "query": "config", "kind": "class", "network": "default" }));
    assert_eq!(
        classes["result"].as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(),
        ["PARSE_CONFIG"]
    );
}

#[test]
fn source_and_context_quote_numbered_lines() {
    let repo = shop();
    let numbered: String = (1..=5).zip(CONFIG.lines()).map(|(number, line)| format!("{number}\t{line}\n")).collect();
    let source = repo.call("get_symbol_source", json!({ "symbol": "parseConfig" }));
    assert_eq!((text(&source["source"]), &source["truncated"]), (numbered.as_str(), &json!(false)));
    assert_eq!(source["otherDefinitions"][0]["file"], "src/config.test.ts");
    let chosen = repo.call("get_symbol_source", json!({ "symbol": "parseConfig", "file": "./src/config.test.ts" }));
    assert_eq!(chosen["source"], "1\texport function parseConfig() {}\n");

    let context = |question| repo.call("get_code_context", json!({ "question": question, "maxFiles": 1 }));
    let expected =
        format!("## src/config.ts:2 parseConfig (lines 2-5)\nCalls: splitLines (src/config.ts:6)\n{numbered}");
    assert!(text(&context("What does `parseConfig` do?")["context"]).starts_with(&expected));
    assert!(text(&context("How is mail sent with backoffs?")["context"]).starts_with("## src/mail/retry.ts:1 "));
    assert!(text(&context("Who says \"Set retry.limit\"?")["context"]).contains("Set retry.limit to 3."));
}

#[test]
fn files_manifests_and_targets_are_listed() {
    let repo = shop();
    let tree = |arguments| repo.call("get_file_tree", arguments)["tree"].clone();
    assert_eq!(tree(json!({ "filter": "src/", "maxDepth": 1 })), "config.test.ts\nconfig.ts\nmail/ (1 file)\n");
    assert_eq!(tree(json!({ "pattern": "*.ts" })), "src/\n  config.test.ts\n  config.ts\n  mail/\n    retry.ts\n");

    let manifests = repo.call("get_dependency_manifests", json!({}));
    let files: Vec<_> = manifests["manifests"].as_array().unwrap().iter().map(|it| text(&it["file"])).collect();
    assert_eq!((files, &manifests["truncated"]), (vec!["package.json", "api/deep/go.mod"], &json!(false)));
    assert_eq!(repo.call("get_dependency_manifests", json!({ "maxFiles": 1 }))["truncated"], true);
    assert_eq!(
        repo.call("get_dependency_manifests", json!({ "directory": "api" }))["manifests"],
        json!([{
            "file": "api/deep/go.mod", "ecosystem": "go", "content": "module api\n",
            "startLine": 1, "endLine": 1, "originalBytes": 11, "truncated": false,
        }])
    );

    let network = &repo.call("list_code_targets", json!({}))["targets"][0]["networks"][0];
    assert_eq!([&network["status"], &network["branch"], &network["commit"]], ["ready", "main", "c1"]);
    assert_eq!(
        call(None, "list_code_targets", json!({})).unwrap()["targets"][0]["networks"][0]["status"],
        "unavailable"
    );
}

#[test]
fn bad_calls_name_their_cause() {
    let repo = shop();
    let cases = [
        ("search_code", json!({ "query": "" }), "invalid_arguments: query"),
        ("search_code", json!({ "query": "a", "limit": 21 }), "invalid_arguments: limit"),
        ("search_code", json!({ "query": "a", "network": "test" }), "invalid_arguments: network"),
        ("search_code", json!({ "query": "a", "target": "other" }), "unknown_target: \"other\" is not one of"),
        ("search_code_batch", json!({ "queries": ["a", "a"] }), "invalid_arguments: queries"),
        ("get_file_excerpt", json!({ "file": "README.md", "offset": 2 }), "invalid_arguments: offset"),
        ("get_file_excerpt", json!({ "file": "retry.ts" }), "file_not_found: \"retry.ts\" is not in the index. These"),
        ("get_file_tree", json!({ "pattern": "[" }), "invalid_arguments: pattern"),
        ("get_file_tree", json!({ "filter": "sr" }), "file_not_found"),
        (
            "get_symbol_source",
            json!({ "symbol": "split" }),
            "symbol_not_found: nothing is named \"split\". Closest: splitLines",
        ),
        ("write_file", json!({}), "unknown_tool"),
    ];
    for (tool, arguments, expected) in cases {
        let error = repo.try_call(tool, arguments).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
    assert_eq!(call(None, "search_code", json!({ "query": "a" })).unwrap_err().code, "code_truth_unavailable");
}

#[test]
fn results_that_are_cut_stay_valid_and_keep_their_commit() {
    // Each of these grows when it is written as JSON, or as UTF-8.
    let noise = "\u{1}\"日😀".repeat(20);
    let body = format!("  // {noise}\n").repeat(400);
    let folder = "😀".repeat(400);
    let mut files = vec![("big.ts".to_owned(), format!("function big() {{\n{body}}}\n"))];
    for number in 0..30 {
        files.push((format!("{number}{folder}/a.ts"), format!("function big{number}() {{ big(/* {noise} */) }}")));
        files.push((format!("{number}/package.json"), body.clone()));
    }
    let repo = Repo::of(&files);
    let cases = [
        ("search_code", json!({ "query": "big", "limit": 20 })),
        ("search_code_batch", json!({ "queries": ["b", "bi", "big", noise] })),
        ("get_code_context", json!({ "question": "big", "maxFiles": 12 })),
        ("get_symbol_source", json!({ "symbol": "big" })),
        ("get_file_excerpt", json!({ "file": "big.ts", "limit": 400 })),
        ("get_dependency_manifests", json!({})),
        ("get_file_tree", json!({})),
    ];
    for (tool, arguments) in cases {
        let result = repo.call(tool, arguments);
        assert_eq!((&result["truncated"], &result["target"]["commit"]), (&json!(true), &json!("c1")), "{tool}");
        assert!(result.to_string().len() > MAX_RESULT_BYTES / 2, "{tool} leaves most of its room unused");
    }
    let excerpt = repo.call("get_file_excerpt", json!({ "file": "big.ts", "offset": 3 }));
    assert_eq!(text(&excerpt["excerpt"]).lines().last().unwrap(), format!("{}\t  // {noise}", excerpt["endLine"]));

    let target = Target { name: "a".into(), description: "😀".repeat(2000), snapshot: None, error: None };
    let list = Call::parse("list_code_targets", &Value::Null).unwrap().run(&vec![target; 12]).unwrap();
    let parsed: Value = serde_json::from_str(&list).unwrap();
    assert!(list.len() <= MAX_RESULT_BYTES && parsed["targets"].as_array().unwrap().len() == 12);
}

#[test]
fn definitions_that_share_a_line_keep_their_own_callees() {
    let script =
        "function a() { x() } function b() { y() } class C { m() { x() } } a();\nfunction x() {}\nfunction y() {}\n";
    let repo = Repo::of(&[("a.js", script), ("D.java", "class D { int n = count();\nint count() { return 1; } }")]);
    assert_eq!(repo.edges("a", "callees"), ["x a.js:2"]);
    assert_eq!(repo.edges("b", "callees"), ["y a.js:3"]);
    assert_eq!(repo.edges("C.m", "callees"), ["x a.js:2"]);
    assert_eq!(repo.edges("D.n", "callees"), ["D.count D.java:2"]);
}

#[test]
fn one_long_line_does_not_hide_the_rest_of_a_definition() {
    let source = format!("def load():\n  data = '{}'\n{}  return data\n", "y".repeat(30_000), "  pass\n".repeat(50));
    let repo = Repo::of(&[("lib/a.py", source)]);
    let result = repo.call("get_symbol_source", json!({ "symbol": "load" }));
    let shown = text(&result["source"]);
    assert!(
        shown.contains("y…\n3\t") && shown.ends_with("53\t  return data\n") && result["truncated"] == true,
        "{result}"
    );
    let folder = repo.try_call("get_file_excerpt", json!({ "file": "lib" })).unwrap_err();
    assert!(folder.message.contains("It is a folder"), "{folder}");
}

#[test]
fn a_module_s_declaration_does_not_take_the_place_of_its_code_in_a_context() {
    let repo = Repo::of(&[("lib.rs", "mod oauth;\n"), ("oauth.rs", "pub fn renew_token() {}\n")]);
    let result = repo.call("get_code_context", json!({ "question": "How is the OAuth token renewed?", "maxFiles": 1 }));
    assert!(text(&result["context"]).starts_with("## oauth.rs:1 renew_token"), "{result}");
}
