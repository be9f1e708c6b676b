use std::fs;

use pier_testkit::{fuzz_bytes, fuzz_json};
use serde_json::{Value, json};

use crate::support::{Repo, gzip, tar_of};

const FILES: [(&str, &str); 3] = [
    ("src/main.ts", "import { run } from './lib';\nexport class App { start() { run('é'); } }"),
    ("src/lib.ts", "export function run(text) { return text; }"),
    ("package.json", r#"{ "name": "a", "dependencies": { "b": "1" } }"#),
];

fn calls() -> [Value; 7] {
    [
        json!(["search_code", { "query": "run path:src", "limit": 5 }]),
        json!(["search_code_batch", { "queries": ["App.start", "return text"] }]),
        json!(["get_code_context", { "question": "What calls `run`?" }]),
        json!(["get_symbol_source", { "symbol": "run", "maxCharacters": 2000 }]),
        json!(["get_file_excerpt", { "file": "src/main.ts", "offset": 1, "limit": 2 }]),
        json!(["get_dependency_manifests", {}]),
        json!(["get_file_tree", { "filter": "src", "pattern": "*.ts", "maxDepth": 2 }]),
    ]
}

fn answered(repo: &Repo) -> usize {
    calls().iter().filter(|call| repo.try_call(call[0].as_str().unwrap(), call[1].clone()).is_ok()).count()
}

#[test]
fn a_damaged_archive_is_indexed_or_refused_and_the_index_still_answers() {
    let repo = Repo::of(&FILES);
    fuzz_bytes(&[tar_of(&FILES).into_inner().unwrap()], |tar| {
        repo.build(&gzip(tar), "c2").ok();
        repo.search("run");
    });
}

#[test]
fn a_damaged_snapshot_is_read_or_passed_over() {
    let repo = Repo::of(&FILES);
    assert_eq!(answered(&repo), calls().len());
    let path = repo.folder.path().join("index/current");
    fuzz_bytes(&[fs::read(&path).unwrap()], |snapshot| {
        // A new file, since a mapped one is never written again.
        fs::remove_file(&path).unwrap();
        fs::write(&path, snapshot).unwrap();
        answered(&repo);
    });
}

#[test]
fn odd_arguments_give_a_result_or_an_error() {
    let repo = Repo::of(&FILES);
    fuzz_json(&calls(), |call| {
        if let Some(tool) = call[0].as_str().filter(|_| call[1].is_object()) {
            repo.try_call(tool, call[1].clone()).ok();
        }
    });
}
