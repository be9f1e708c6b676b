use std::fs;

use pier_index::Progress;
use serde_json::json;

use crate::support::{Repo, call, revision, tarball};

fn version(number: usize) -> Vec<u8> {
    tarball(&[("a.py", format!("VERSION = {number}\n"))])
}

fn stored(repo: &Repo) -> Vec<String> {
    let entries = fs::read_dir(repo.folder.path().join("index")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_refresh_parses_only_what_changed_and_equals_a_fresh_build() {
    let caller = ("main.ts", "import { run } from './lib';\nexport function main() { run(); }");
    let repo = Repo::of(&[caller, ("lib.ts", "export function run() {}"), ("gone.ts", "function gone() {}")]);
    let files = [("added.md", "notes"), ("lib.ts", "function other() {}\nexport function run() {}"), caller];
    let (progress, archive) = (Progress::default(), tarball(&files));
    let snapshot = repo.index.build_from_tarball(&archive[..], revision("c2"), &progress).unwrap();

    assert_eq!((snapshot.summary().files, snapshot.summary().parsed), (3, 1));
    assert_eq!((progress.files(), progress.bytes()), (3, archive.len() as u64));
    assert_eq!(repo.edges("main", "callees"), ["run lib.ts:2"]);
    let fresh = Repo::of(&files);
    for query in ["main", "run", "gone", "notes", "n"] {
        assert_eq!(repo.search(query), fresh.search(query));
    }
}

#[test]
fn two_snapshots_are_kept_and_any_in_use() {
    let repo = Repo::empty();
    let held = repo.build(&version(0), "c0").unwrap();
    for number in 1..4 {
        repo.build(&version(number), &format!("c{number}")).unwrap();
    }
    assert_eq!(stored(&repo), ["current", "lock", "previous"]);
    let old = call(Some(held), "get_file_excerpt", json!({ "file": "a.py" })).unwrap();
    assert_eq!((&old["target"]["commit"], &old["excerpt"]), (&json!("c0"), &json!("1\tVERSION = 0\n")));

    fs::write(repo.folder.path().join("index/current"), "damaged").unwrap();
    assert_eq!(repo.index.current().unwrap().summary().commit, "c2");
}

#[test]
fn readers_see_whole_snapshots_while_builds_race() {
    let repo = &Repo::empty();
    repo.build(&version(0), "0").unwrap();
    std::thread::scope(|scope| {
        let builds = [1, 2, 3, 4].map(|it| scope.spawn(move || repo.build(&version(it), &it.to_string()).unwrap()));
        while !builds.iter().all(|build| build.is_finished()) {
            let read = repo.call("get_file_excerpt", json!({ "file": "a.py" }));
            assert_eq!(read["excerpt"], format!("1\tVERSION = {}\n", read["target"]["commit"].as_str().unwrap()));
        }
    });
    assert_ne!(repo.index.current().unwrap().summary().commit, "0");
}

#[test]
fn a_cancelled_or_killed_build_leaves_nothing() {
    let repo = Repo::of(&[("a.py", "A = 1")]);
    fs::create_dir(repo.folder.path().join("index/scratch")).unwrap();
    fs::write(repo.folder.path().join("index/scratch/snapshot"), "half").unwrap();
    let progress = Progress::default();
    progress.cancel();
    let error = repo.index.build_from_tarball(&version(2)[..], revision("c2"), &progress).err().unwrap();
    assert_eq!(error.code(), "index_cancelled");
    assert_eq!(repo.index.current().unwrap().summary().commit, "c1");
    assert_eq!(stored(&repo), ["current", "lock"]);
}
