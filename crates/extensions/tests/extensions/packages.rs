//! Folders as Pi packages.

use serde_json::json;

use crate::harness::{ENGINES, Project};

/// Each file under `kit` is an extension that registers a tool named after it.
fn kit(manifest: &str, files: &[&str]) -> Project {
    let project = Project::new().file("kit/package.json", manifest).load("kit");
    files.iter().fold(project, |project, file| {
        let name = file.replace(['/', '.'], "_");
        let source =
            format!("module.exports = (pi) => pi.registerTool({{ name: '{name}', parameters: {{}}, execute() {{}} }})");
        project.file(&format!("kit/{file}"), &source)
    })
}

#[tokio::test]
async fn a_manifest_lists_files_folders_globs_and_exclusions() {
    let files =
        ["a.js", "src/b.ts", "src/c.ts", "src/.d.ts", "src/deep/e.ts", "more/f/index.ts", "more/f/g.ts", "index.ts"];
    let cases: [(&[&str], &[&str]); 7] = [
        (&["./src/c.ts", "a.js", "gone.ts", "src/c.ts"], &["src_c_ts", "a_js"]),
        (&["more", "src"], &["more_f_index_ts", "src_b_ts", "src_c_ts"]),
        (&["./src/*.ts", "src/.d.ts"], &["src_b_ts", "src_c_ts", "src__d_ts"]),
        (&["**/{b,e}.t?"], &["src_b_ts", "src_deep_e_ts"]),
        (&["more/*"], &["more_f_index_ts"]),
        (&["src/**/*.ts", "!b.ts", "!src/deep/**"], &["src_c_ts"]),
        (&["src", "a.js", "!*.ts", "+./src/b.ts", "+a.js", "-a.js"], &["src_b_ts"]),
    ];
    for (entries, tools) in cases {
        let manifest = json!({ "pi": { "extensions": entries } }).to_string();
        assert_eq!(kit(&manifest, &files).attach().await.tool_names(), tools, "{entries:?}");
    }
}

#[tokio::test]
async fn without_a_list_the_extensions_folder_comes_before_an_index_or_main_file() {
    let files = [
        "index.ts",
        "extensions/a.ts",
        "extensions/b/index.js",
        "extensions/old.ts",
        "extensions/node_modules/index.js",
    ];
    let project = kit(r#"{ "pi": { "video": "x" } }"#, &files).file("kit/extensions/.gitignore", "old.*");
    assert_eq!(project.attach().await.tool_names(), ["extensions_a_ts", "extensions_b_index_js"]);
    assert_eq!(kit("{}", &["index.ts", "other.ts"]).attach().await.tool_names(), ["index_ts"]);
    assert_eq!(kit(r#"{ "main": "lib/a.js" }"#, &["lib/a.js"]).attach().await.tool_names(), ["lib_a_js"]);
}

#[tokio::test]
async fn a_manifest_that_gives_no_extension_says_why() {
    let cases = [
        (r#"{ "pi": { "extensions": ["dist"] } }"#, "no extension is left of what its package.json lists: dist"),
        (r#"{ "pi": { "extensions": ["*.{ts"] } }"#, "its package.json has a bad pattern"),
        ("{", "its package.json is not valid"),
    ];
    for (manifest, cause) in cases {
        let error = kit(manifest, &["index.ts"]).load_error().await;
        assert!(error.starts_with(&format!("Cannot load extension kit: {cause}")), "{error}");
    }
}

/// `a.js` and `b.js` each count once in plain JavaScript and once through TypeScript. `service.js` does the first.
fn counting(entries: &[&str]) -> Project {
    let counter = "let count = 0; export const next = () => ++count";
    let extension = |name: &str| {
        format!(
            "import * as js from './count.js'; import * as ts from './typed.js'; const details = [js.next(), ts.next()];
            export default (pi) => pi.registerTool({{ name: '{name}', parameters: {{}}, execute: () => ({{ details }}) }})"
        )
    };
    kit(&json!({ "type": "module", "pi": { "extensions": entries } }).to_string(), &[])
        .file("kit/count.js", counter)
        .file("kit/typed.js", "export * from './inner.ts'")
        .file("kit/inner.ts", counter)
        .file("kit/a.js", &extension("a"))
        .file("kit/b.js", &extension("b"))
        .file("kit/service.js", "import { next } from './count.js'; next(); export default () => ({ name: 'service' })")
}

#[tokio::test]
async fn the_extensions_of_a_package_share_its_plain_javascript_within_a_thread() {
    for engine in ENGINES {
        let project = counting(&["service.js", "a.js", "b.js"]).on(engine);
        let extensions = project.start();
        for thread in [project.try_attach(&extensions).await.unwrap(), project.try_attach(&extensions).await.unwrap()] {
            assert_eq!([thread.value("a").await, thread.value("b").await], [json!([1, 1]), json!([2, 1])], "{engine}");
        }
    }
}

#[tokio::test]
async fn a_service_plugin_has_its_own_copy_of_a_module_that_an_earlier_extension_loaded() {
    let service = "import { next } from './count.js';
        const execute = () => ({ details: next() });
        export default () => ({ name: 'service', tools: [{ name: 's', description: 's', parameters: { type: 'object' }, execute }] })";
    for engine in ENGINES {
        let thread =
            counting(&["a.js", "service.js", "b.js"]).file("kit/service.js", service).on(engine).attach().await;
        assert_eq!([thread.value("s").await, thread.value("b").await], [json!(1), json!([2, 1])], "{engine}");
    }
}
