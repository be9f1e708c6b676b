use pier_guest::{Graph, Target};
use tempfile::TempDir;

/// The first file is the entry. Also gives the folder's path, with its last slash.
fn scan(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> (Graph, String) {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, source) in files {
        let path = root.join(name.as_ref());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, source.as_ref()).unwrap();
    }
    let root = format!("{}/", root.display());
    (Graph::scan(&[format!("{root}{}", files[0].0.as_ref())]), root)
}

fn need(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> Option<String> {
    let (graph, root) = scan(files);
    graph.need().map(|need| need.to_string().replace(&root, ""))
}

#[test]
fn what_only_node_has_is_named_with_its_line() {
    let cases = [
        ("\nimport 'node:net'", "2 imports node:net"),
        ("export * from 'dgram'", "1 imports dgram"),
        ("const later = () =>\n import(`node:tls`)", "2 imports node:tls"),
        ("import net = require('net'); net.isIP('')", "1 imports net"),
        ("import { createRequire } from 'module';\nconst load = createRequire(''); load('v8')", "2 imports v8"),
        ("import { fork as start } from 'child_process';\nstart()", "2 imports fork from child_process"),
        (
            "import fs from 'node:fs'; const { promises } = fs;\n(promises as any).glob()",
            "2 imports promises.glob from node:fs",
        ),
        ("const { scrypt } = await import('node:crypto')", "1 imports scrypt from node:crypto"),
        ("import('node:crypto').then((crypto) => crypto.scrypt())", "1 imports scrypt from node:crypto"),
        ("new globalThis.WebSocket('')", "1 uses WebSocket"),
        ("process['chdir']('/')", "1 uses process.chdir"),
        ("\nrequire(name)", "2 computes what it imports"),
        ("require('./addon')", "1 imports ./addon, a native addon"),
        ("new Date().toLocaleString('de')", "1 uses the locale de"),
    ];
    for (source, expected) in cases {
        assert_eq!(need(&[("a.ts", source), ("addon.node", "")]), Some(format!("a.ts:{expected}")), "{source}");
    }
}

#[test]
fn types_shadowed_names_and_what_no_engine_has_need_nothing() {
    let sources = [
        "import type { Socket } from 'node:net'; export type { Server } from 'node:net'",
        "import { Socket, type Server } from 'node:net'; import * as tls from 'tls'; let a: Socket | tls.Server",
        "import { spawn, fork } from 'node:child_process'; spawn('ls'); let socket: WebSocket",
        "const WebSocket = 1; const f = (process, require) => process.chdir(WebSocket, require(name))",
        "import { Type } from 'typebox'; import 'not-installed'; Type.String(window, process.browser)",
        "// import 'node:net'\nconst text = \"require('net')\"",
        "const broken: = 1",
    ];
    for source in sources {
        assert_eq!(need(&[("a.ts", source)]), None, "{source}");
    }
}

#[test]
fn the_graph_has_each_file_once_with_what_it_uses() {
    let (graph, root) = scan(&[
        ("a.ts", "import { b } from './b.js'; import fs from 'fs'; fs.promises.rm(b, process.env.HOME)"),
        ("b.ts", "import './a'; import 'typebox'; import 'gone'; export const b = require('small')"),
        ("node_modules/small/index.js", "module.exports = require('./data.json')"),
        ("node_modules/small/data.json", "1"),
    ]);
    let files: Vec<_> = graph.files.iter().map(|file| (&file.path[root.len()..], file.is_dependency)).collect();
    let small = ["node_modules/small/index.js", "node_modules/small/data.json"];
    assert_eq!(files, [("a.ts", false), ("b.ts", false), (small[0], true), (small[1], true)]);
    let facts = &graph.files[0].facts;
    assert_eq!([&facts.imports[1].members[0].name, &facts.globals[0].name], ["promises.rm", "process.env.HOME"]);
    assert_eq!(graph.files[1].targets[1..3], [Target::Supplied, Target::Missing]);
    assert_eq!(graph.need(), None);
}

#[test]
fn only_dependencies_count_as_heavy() {
    let chain = |folder: &str| {
        let link = |index| (format!("{folder}/{index}.js"), format!("require('./{}')", index + 1));
        (0..200).map(link).collect::<Vec<_>>()
    };
    let heavy = [vec![("a.ts".into(), "\nimport 'big/0'".into())], chain("node_modules/big")].concat();
    assert_eq!(need(&heavy).unwrap(), "a.ts:2 imports big/0, which brings in much code");
    assert_eq!(need(&chain("node_modules/@scope/plugin")), None);
}

#[test]
fn a_need_is_found_exactly_when_its_file_is_reachable() {
    let mut random = fastrand::Rng::with_seed(11);
    let forms = ["import './@';", "export * from './@.js';", "require('./@');", "() => import('./@.ts');"];
    for _ in 0..50 {
        let edges: Vec<_> = (0..12).map(|_| (random.usize(..8), random.usize(..8), random.bool())).collect();
        let mut files: Vec<_> = (0..8).map(|index| (format!("{index}.ts"), String::new())).collect();
        for &(from, to, is_value) in &edges {
            let form = if is_value { forms[random.usize(..forms.len())] } else { "import type {} from './@';" };
            files[from].1 += &form.replace('@', &to.to_string());
        }
        files[7].1 += "import 'node:net'";
        let mut reached = vec![0];
        while let Some(&(_, to, _)) =
            edges.iter().find(|(from, to, is_value)| *is_value && reached.contains(from) && !reached.contains(to))
        {
            reached.push(to);
        }
        assert_eq!(need(&files), reached.contains(&7).then(|| "7.ts:1 imports node:net".into()), "{files:?}");
    }
}
