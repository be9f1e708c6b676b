use std::path::{Path, PathBuf};

use pier_core::{SessionReason, ToolOutput};
use pier_sandbox::JsEngine;
use serde_json::json;

use crate::harness::{ENGINES, Project, fixture};

fn pi_example(name: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../node_modules/@earendil-works/pi-coding-agent");
    package.join("examples/extensions").join(name)
}

#[tokio::test]
async fn three_of_pis_examples_run_unchanged_without_node() {
    let examples = ["hello.ts", "protected-paths.ts", "permission-gate.ts"].map(pi_example);
    let project = examples.iter().fold(Project::new().on(JsEngine::Auto).search_path("empty"), Project::load);
    let thread = project.attach().await;

    let name = json!({ "type": "string", "description": "Name to greet" });
    let schema = json!({ "type": "object", "required": ["name"], "properties": { "name": name } });
    assert_eq!(thread.instance.tools()[0].tool.parameters, schema);
    let greeting = ToolOutput { details: Some(json!({ "greeted": "Ada" })), ..ToolOutput::text("Hello, Ada!") };
    assert_eq!(thread.run("hello", json!({ "name": "Ada" })).await, greeting);
    assert_eq!(thread.veto("write", json!({ "path": ".env" })).await.unwrap(), r#"Path ".env" is protected"#);
    assert_eq!(thread.veto("write", json!({ "path": "notes" })).await, None);
    let refusal = thread.veto("bash", json!({ "command": "sudo ls" })).await;
    assert_eq!(refusal.unwrap(), "Dangerous command blocked (no UI for confirmation)");
}

#[tokio::test]
async fn modules_load_as_in_pi() {
    let project = Project::new().load(fixture("modules"));
    let expected = json!({
        "liveBinding": [0, 1],
        "cycle": "even",
        "topLevelAwait": "late",
        "missingImport": "undefined",
        "typescript": [1, "Green", 3, 7],
        "defaultAndNamespace": ["folder", "folder", 1],
        "json": [42, 42],
        "commonJs": ["common", "common"],
        "required": 1,
        "requiredTopLevelAwait": "Cannot require \"./folder/slow.ts\": it uses top-level await",
        "dynamic": ["late", "late", "ERR_MODULE_NOT_FOUND"],
        "places": [true, true, true],
    });
    assert_eq!(project.attach().await.value("report").await, expected);
}

#[tokio::test]
async fn a_cycle_with_top_level_await_does_not_deadlock() {
    let project =
        Project::of(&["const [x, y] = await Promise.all([import('./x'), import('./y')]); tool('t', () => [x.x, y.y])"])
            .file("x.ts", "import './y'; export const x = await 1")
            .file("y.ts", "import './x'; export const y = await 2");
    assert_eq!(project.attach().await.value("t").await, json!([1, 2]));
}

#[tokio::test]
async fn each_thread_has_its_own_modules() {
    let project = Project::of(&["const { next } = require('./count'); tool('next', next)"])
        .file("count.ts", "let count = 0; export const next = () => ++count");
    let extensions = project.start();
    let first = project.try_attach(&extensions).await.unwrap();
    let second = project.try_attach(&extensions).await.unwrap();
    let counts = [first.value("next").await, first.value("next").await, second.value("next").await];
    assert_eq!(counts, [1, 2, 1]);
}

#[tokio::test]
async fn modules_outlive_a_session_but_not_a_reload() {
    for engine in ENGINES {
        let project = Project::of(&["const loads = require('./count').next(); tool('loads', () => loads)"]);
        let thread = project.file("count.ts", "let n = 0; export const next = () => ++n").on(engine).attach().await;
        let mut loads = Vec::new();
        for reason in [SessionReason::New, SessionReason::Fork, SessionReason::Resume, SessionReason::Reload] {
            thread.instance.stop(reason).await;
            loads.push(thread.value("loads").await);
        }
        assert_eq!(loads, [2, 3, 4, 1], "{engine}");
    }
}

#[tokio::test]
async fn in_a_cycle_an_export_is_undefined_until_it_has_a_value() {
    for engine in ENGINES {
        let project = Project::of(&["const { seen, read } = await import('./x'); tool('t', () => [seen, read()])"])
            .file("x.ts", "export * from './y'; export const late = 1")
            .file("y.ts", "import { late } from './x'; export const seen = `${late}`, read = () => late");
        assert_eq!(project.on(engine).attach().await.value("t").await, json!(["undefined", 1]), "{engine}");
    }
}

#[tokio::test]
async fn decorators_run_and_typescript_has_the_environment_in_import_meta() {
    let snippet = "const seen = [];
        const note = (_, key, more) => void seen.push(`${key} ${typeof more}`);
        const double = (_, __, { value }) => ({ value: (n) => 2 * value(n) });
        const named = (base) => class extends base { name = import.meta.env.GREETING };
        @named class A { @note field = 1; @double next(@note n: number) { return n + 1 } }
        tool('t', () => [seen, new A(), new A().next(2)])";
    let expected = json!([["field undefined", "next number"], { "field": 1, "name": "hello" }, 6]);
    for engine in ENGINES {
        assert_eq!(Project::of(&[snippet]).on(engine).attach().await.value("t").await, expected, "{engine}");
    }
}

#[tokio::test]
async fn a_failed_load_says_what_and_where() {
    let cases = [
        ("type A = 1;\n\nconst x: = 1;", "a.ts:3:10: Unexpected token"),
        ("let a;\nlet a;", "a.ts:2:5: Identifier `a` has already been declared"),
        ("interface A {\n a: 1\n}\nexport default () => {\n  throw Error('no');\n}", "a.ts:5:9: no"),
        ("export default () => { throw 'text' }", "a.ts: text"),
        ("export const named = () => {}", "a.ts: Its default export is not a function"),
        ("\nimport './gone.js'", "a.ts:2:1: Cannot import \"./gone.js\": there is no such file or package"),
        ("import './broken'", "a.ts: broken.ts:2:1: Unexpected token"),
        (
            "export default (pi) => pi.getAllTools()",
            "a.ts:1:27: Extension runtime not initialized. Action methods cannot be called during extension loading.",
        ),
    ];
    let mut errors = Vec::new();
    for (source, _) in cases {
        errors.push(Project::new().extension("a.ts", source).file("broken.ts", "1 +\n;").load_error().await);
    }
    assert_eq!(errors, cases.map(|(_, error)| format!("Cannot load extension {error}")));
}

#[tokio::test]
async fn syntax_that_only_the_engine_refuses_has_its_line_too() {
    let error = Project::new().extension("a.ts", "type A = 1;\n\nconst pattern = /(/").load_error().await;
    assert!(error.starts_with("Cannot load extension a.ts:3:"), "{error}");
}

#[tokio::test]
async fn a_path_that_holds_no_extension_is_named() {
    let missing = Project::new().load("gone.ts").load_error().await;
    assert_eq!(missing, "Cannot load extension gone.ts: No such file or directory (os error 2)");
    let empty = Project::new().file("kit/notes", "").load("kit").load_error().await;
    assert!(empty.starts_with("Cannot load extension kit: the folder has no index.ts"), "{empty}");
}

#[tokio::test]
async fn an_optional_extension_that_fails_or_takes_a_name_is_skipped_whole() {
    let project = Project::of(&[
        "tool('first', () => 1)",
        "tool('second', () => 2); pi.on('tool_call', () => ({ block: true })); throw 'broken'",
        "tool('read', () => 3); pi.registerProvider('p', { baseUrl: 'x' })",
        "tool('first', () => 4)",
        "tool('last', () => 5)",
    ]);
    let thread = project.optional(&["b.ts", "c.ts", "d.ts", "e.ts"]).attach().await;
    assert_eq!(thread.tool_names(), ["first", "last"]);
    assert_eq!(thread.veto("first", json!({})).await, None);
    assert!(thread.instance.models().unwrap().providers().is_empty());
    let expected = [
        "b.ts load: Cannot load extension b.ts: broken",
        "c.ts load: Cannot load extension c.ts: Tool \"read\" conflicts with a built-in tool",
        "d.ts load: Cannot load extension d.ts: Tool \"first\" conflicts with a.ts",
    ];
    assert_eq!(thread.problems(), expected);
}

#[tokio::test]
async fn the_cache_follows_the_source_and_survives_damage() {
    let project = Project::of(&["tool('t', () => require('./value').value)"])
        .file("value.ts", "export const value = 1")
        .on(JsEngine::Embedded);
    assert_eq!(project.attach().await.value("t").await, 1);
    let project = project.file("value.ts", "export const value = 2");
    assert_eq!(project.attach().await.value("t").await, 2);

    let cache = project.root.join("cache/bytecode");
    let entries: Vec<_> = cache.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(entries.len(), 2);
    let written = |path: &PathBuf| path.metadata().unwrap().modified().unwrap();
    let before: Vec<_> = entries.iter().map(written).collect();
    assert_eq!(project.attach().await.value("t").await, 2);
    assert_eq!(entries.iter().map(written).collect::<Vec<_>>(), before);

    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..6 {
        for entry in &entries {
            let mut bytes = std::fs::read(entry).unwrap();
            let place = random.usize(..bytes.len());
            bytes[place] ^= 0x55;
            bytes.truncate(if round % 2 == 0 { place } else { bytes.len() });
            std::fs::write(entry, bytes).unwrap();
        }
        assert_eq!(project.attach().await.value("t").await, 2);
    }

    std::fs::remove_dir_all(&cache).unwrap();
    assert_eq!(project.file("cache/bytecode", "not a folder").attach().await.value("t").await, 2);
}
