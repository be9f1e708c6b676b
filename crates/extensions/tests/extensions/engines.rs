//! The choice of engine, and what must be the same on both.

use std::fs::Permissions;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use pier_sandbox::JsEngine;
use serde_json::{Value, json};

use crate::harness::{ENGINES, Project};

const REPORT: &str = "tool('onNode', () => process.execPath.endsWith('/node'))";
/// Tells the engines apart without needing either.
const PROBE: &str = "tool('onNode', () => 'WebAssembly' in globalThis)";
const NEEDS_NODE: &str = "\nconst { isIP } = require('node:net'); tool('isIP', () => isIP('::1'))";

async fn runs_on_node(project: &Project) -> Value {
    project.attach().await.value("onNode").await
}

/// A `node` in the project's `bin` that runs `script`.
fn with_shim(project: Project, script: &str) -> Project {
    let project = project.file("bin/node", &format!("#!/bin/sh\n{script}")).search_path("bin");
    std::fs::set_permissions(project.root.join("bin/node"), Permissions::from_mode(0o755)).unwrap();
    project
}

#[tokio::test]
async fn one_extension_that_needs_node_takes_the_others_with_it() {
    assert_eq!(runs_on_node(&Project::of(&[PROBE]).on(JsEngine::Auto)).await, false);
    let thread = Project::of(&[PROBE, NEEDS_NODE]).on(JsEngine::Auto).attach().await;
    assert_eq!([thread.value("onNode").await, thread.value("isIP").await], [json!(true), json!(6)]);
}

#[tokio::test]
async fn the_choice_follows_an_edit_and_a_newly_installed_package() {
    let project = Project::of(&[&format!("require('./helper'); try {{ require('late') }} catch {{}}; {PROBE}")]);
    let project = project.on(JsEngine::Auto).file("helper.ts", "import 'node:os'");
    assert_eq!(runs_on_node(&project).await, false);
    let project = project.file("helper.ts", "import 'node:v8'");
    assert_eq!(runs_on_node(&project).await, true);
    let project = project.file("helper.ts", "import 'node:os'");
    assert_eq!(runs_on_node(&project).await, false);
    assert_eq!(runs_on_node(&project.file("node_modules/late/index.js", "require('net')")).await, true);
}

#[tokio::test]
async fn without_node_the_error_names_the_import_and_the_other_extensions_load() {
    let project = Project::of(&[PROBE, NEEDS_NODE]).on(JsEngine::Auto).search_path("empty");
    let expected = "Cannot load extension b.ts: Node 20 or later is needed because b.ts:2 imports node:net, \
        and there is no node on PATH";
    assert_eq!(project.load_error().await, expected);
    let thread = project.optional(&["b.ts"]).attach().await;
    assert_eq!(thread.tool_names(), ["onNode"]);
    assert_eq!(thread.problems(), [format!("b.ts load: {expected}")]);
}

#[tokio::test]
async fn a_forced_engine_that_cannot_serve_says_why() {
    let error = Project::of(&[NEEDS_NODE]).on(JsEngine::Embedded).load_error().await;
    assert!(error.starts_with("Cannot load extension a.ts:2:"), "{error}");
    assert!(error.contains("Cannot import \"node:net\": the embedded engine lacks this module"), "{error}");
    let error = Project::of(&[""]).on(JsEngine::Node).search_path("empty").load_error().await;
    assert!(error.ends_with("because the node engine was asked for, and there is no node on PATH"), "{error}");
}

#[tokio::test]
async fn a_version_managers_shim_leads_to_the_real_node() {
    let script = format!("PATH='{}' exec node \"$@\"", std::env::var("PATH").unwrap());
    assert_eq!(runs_on_node(&with_shim(Project::of(&[REPORT]).on(JsEngine::Auto), &script)).await, true);
}

#[tokio::test]
async fn a_node_that_is_too_old_is_refused_with_the_import_that_needs_one() {
    // The shim names itself as the real program, and then runs a Node that claims to be old.
    let script = format!(
        "[ $1 = --print ] && echo $0 && exit; PATH='{}' exec node --require ./old.cjs \"$@\"",
        std::env::var("PATH").unwrap()
    );
    let project = with_shim(Project::of(&[NEEDS_NODE]).on(JsEngine::Auto), &script)
        .file("old.cjs", "Object.defineProperty(process.versions, 'node', { value: '18.1.0' })");
    let error = project.load_error().await;
    assert!(error.contains("Node 20 or later is needed because a.ts:2 imports node:net, and /"), "{error}");
    assert!(error.ends_with("node is 18.1.0"), "{error}");
}

#[tokio::test]
async fn dependencies_and_commonjs_link_as_in_pi() {
    let index = r#"
        import { Type } from "typebox";
        import imported from "dual";
        import subpath from "dual/parts/one";
        import transpiled, { named } from "transpiled";
        import callable, * as members from "./callable.cjs";
        import whole from "./named-only";
        import { method } from "./default-only";
        import { seen } from "./first.cjs";
        import common from "common";
        import { Type as fromModule } from "dual";
        const report = () => ({
            conditions: [imported, require("dual"), subpath],
            transpiled: [transpiled, named],
            callable: [callable(), members.member, Object.keys(members)],
            lenient: [whole.only, method()],
            cycle: seen,
            inCommonJs: [common.json, common.typescript],
            sameTypeBox: [common.Type === Type, fromModule === Type],
        });
        export default (pi) => pi.registerTool({ name: "report", parameters: {}, execute: () => ({ details: report() }) })"#;
    let dual = json!({
        "type": "module",
        "exports": { ".": { "import": "./main.js", "require": "./main.cjs" }, "./parts/*": "./lib/*.js" },
        "imports": { "#inner": "./lib/inner.js" },
    });
    let dual = dual.to_string();
    let files = [
        ("node_modules/dual/package.json", &*dual),
        ("node_modules/dual/main.js", "export { Type } from 'typebox'; export default await 'import'"),
        ("node_modules/dual/main.cjs", "module.exports = 'require'"),
        ("node_modules/dual/lib/one.js", "export { default } from '#inner'"),
        ("node_modules/dual/lib/inner.js", "export default 'inner'"),
        ("node_modules/transpiled/index.js", "exports.__esModule = true; exports.default = 'main'; exports.named = 1"),
        ("node_modules/common/data.json", "[42]"),
        ("node_modules/common/typed.ts", "export const value: number = 3"),
        (
            "node_modules/common/index.js",
            "module.exports = { json: require('./data'), typescript: require('./typed').value, Type: require('typebox').Type }",
        ),
        ("callable.cjs", "module.exports = () => 'called'; module.exports.member = 2"),
        ("named-only.ts", "export const only = 'only'"),
        ("default-only.ts", "export default { kept: 'this', method() { return this.kept } }"),
        ("first.cjs", "exports.early = 1; exports.seen = require('./second.cjs'); exports.late = 2"),
        ("second.cjs", "module.exports = Object.keys(require('./first.cjs'))"),
    ];
    let expected = json!({
        "conditions": ["import", "require", "inner"],
        "transpiled": ["main", 1],
        "callable": ["called", 2, ["member"]],
        "lenient": ["only", "this"],
        "cycle": ["early"],
        "inCommonJs": [[42], 3],
        "sameTypeBox": [true, true],
    });
    for engine in ENGINES {
        let project = Project::new().on(engine).extension("index.ts", index);
        let project = files.iter().fold(project, |project, (name, source)| project.file(name, source));
        assert_eq!(project.attach().await.value("report").await, expected, "{engine}");
    }
}

#[tokio::test]
async fn a_file_written_at_run_time_compiles() {
    let write = "const file = `${__dirname}/made.ts`;
        tool('t', async () => {
            const missing = await import(file).catch(({ code }) => code);
            require('fs').writeFileSync(file, 'export enum Made { Yes = 7 }');
            return [missing, (await import(`file://${file}`)).Made.Yes] })";
    for engine in ENGINES {
        let thread = Project::of(&[write]).on(engine).attach().await;
        assert_eq!(thread.value("t").await, json!(["ERR_MODULE_NOT_FOUND", 7]), "{engine}");
    }
}

#[tokio::test]
async fn fetch_uses_the_proxy_that_the_environment_names_except_for_loopback() {
    let (proxy, near) = (answering("from the proxy"), answering("direct"));
    let snippet = format!(
        "const get = async (host) => (await fetch(`http://${{host}}/`)).text();
        tool('t', async () => [await get('pier.invalid'), await get('{near}')])"
    );
    for engine in ENGINES {
        let mut project =
            Project::of(&[&snippet]).search_path(concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/.bin"));
        project.variables.push(("HTTP_PROXY", proxy.clone()));
        assert_eq!(project.on(engine).attach().await.value("t").await, json!(["from the proxy", "direct"]), "{engine}");
    }
}

/// The address of a server that has one answer to every request, also to one in a tunnel.
fn answering(text: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut lines = BufReader::new(&socket).lines().map_while(Result::ok);
            while (&mut lines).take_while(|line| !line.is_empty()).collect::<String>().starts_with("CONNECT") {
                (&socket).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            }
            (&socket).write_all(format!("HTTP/1.0 200 OK\r\n\r\n{text}").as_bytes()).ok();
        }
    });
    address
}
