//! Folders and git URLs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use pier_index::Progress;
use serde_json::json;

use crate::support::Repo;

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output =
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn commit(work: &Path) -> String {
    git(work, &["add", "--all"]);
    git(work, &["commit", "--message=change"]);
    git(work, &["rev-parse", "HEAD"])
}

/// A repository with links that lead out of it.
fn checkout(repo: &Repo) -> PathBuf {
    let work = repo.folder.path().join("work");
    fs::create_dir(&work).unwrap();
    fs::write(repo.folder.path().join("outside.txt"), "private").unwrap();
    symlink("../outside.txt", work.join("file-link")).unwrap();
    symlink("..", work.join("folder-link")).unwrap();
    fs::write(work.join("a.py"), "def first(): pass\n").unwrap();
    fs::write(work.join(".gitignore"), "*.log\n").unwrap();
    fs::write(work.join(".gitattributes"), "*.py export-ignore filter=mark\n").unwrap();
    fs::write(work.join("run.log"), "private").unwrap();
    git(&work, &["init", "--initial-branch=trunk"]);
    work
}

#[test]
fn a_folder_is_indexed_as_it_is_now_without_links_secrets_or_ignored_files() {
    let repo = Repo::empty();
    let work = checkout(&repo);
    let head = commit(&work);
    fs::write(work.join(".env"), "KEY=private").unwrap();
    let build = || repo.index.build_from_folder(&work, &Progress::default()).unwrap().summary().clone();
    let first = build();
    assert_eq!((first.branch.as_str(), &first.commit), ("trunk", &head));
    assert_eq!(repo.tree(), ".gitattributes\n.gitignore\na.py\n");
    assert_eq!(build(), first);

    fs::write(work.join("b.py"), "def second(): pass\n").unwrap();
    assert_eq!(build().parsed, 1);
    let found = repo.call("search_code", json!({ "query": "second" }));
    assert_eq!((&found["target"]["workingTree"], &found["result"][0]["file"]), (&json!(true), &json!("b.py")));

    fs::remove_dir_all(&work).unwrap();
    let error = repo.index.build_from_folder(&work, &Progress::default()).err().unwrap();
    assert_eq!((error.code(), repo.search("second").len()), ("index_source_unavailable", 1));
}

#[test]
fn what_git_tracks_is_indexed_whatever_ignores_it_but_never_through_a_link() {
    let repo = Repo::empty();
    let work = checkout(&repo);
    for file in ["lib/kept.py", "lib/gone.py", "moved/outside.txt", "lib/.envrc", "lib/live.env", "lib/.env.template"] {
        fs::create_dir_all(work.join(file).parent().unwrap()).unwrap();
        fs::write(work.join(file), "pass").unwrap();
    }
    commit(&work);
    fs::write(work.join(".gitignore"), "*\n").unwrap();
    fs::write(work.join("lib/untracked.py"), "pass").unwrap();
    fs::remove_file(work.join("lib/gone.py")).unwrap();
    fs::remove_dir_all(work.join("moved")).unwrap();
    symlink("..", work.join("moved")).unwrap();

    repo.index.build_from_folder(&work, &Progress::default()).unwrap();
    assert_eq!(repo.tree(), ".gitattributes\n.gitignore\na.py\nlib/\n  .env.template\n  kept.py\n");
    repo.index.build_from_folder(&work.join("lib"), &Progress::default()).unwrap();
    assert_eq!(repo.tree(), ".env.template\nkept.py\n");
}

#[test]
fn a_url_is_indexed_at_its_default_branch() {
    let repo = Repo::empty();
    let work = checkout(&repo);
    let url = format!("file://{}", work.display());
    let build = || repo.index.build_from_git(&url, &Progress::default()).map(|it| it.summary().clone());
    assert_eq!(build().unwrap_err().to_string(), "the repository cannot be read: its default branch has no commit");

    let head = commit(&work);
    fs::write(work.join("b.py"), "def second(): pass\n").unwrap();
    let first = build().unwrap();
    assert_eq!((first.branch.as_str(), &first.commit), ("trunk", &head));
    assert_eq!(repo.tree(), ".gitattributes\n.gitignore\na.py\n");
    assert_eq!(build().unwrap(), first);

    let head = commit(&work);
    let second = build().unwrap();
    assert_eq!((second.commit, second.files, second.parsed), (head, 4, 1));
}

#[test]
fn a_repositorys_hooks_and_configuration_run_nothing() {
    let repo = Repo::empty();
    let work = checkout(&repo);
    commit(&work);
    let (script, mark) = (repo.folder.path().join("script"), repo.folder.path().join("ran"));
    fs::write(&script, format!("#!/bin/sh\ntouch {}\n", mark.display())).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    for key in ["core.fsmonitor", "core.pager", "filter.mark.clean", "filter.mark.smudge", "uploadpack.packObjectsHook"]
    {
        git(&work, &["config", key, script.to_str().unwrap()]);
    }
    fs::create_dir_all(work.join(".git/hooks")).unwrap();
    for hook in ["post-checkout", "reference-transaction", "post-index-change"] {
        symlink(&script, work.join(".git/hooks").join(hook)).unwrap();
    }

    let progress = Progress::default();
    repo.index.build_from_folder(&work, &progress).unwrap();
    repo.index.build_from_git(&format!("file://{}", work.display()), &progress).unwrap();
    for url in [format!("ext::{}", script.display()), format!("--upload-pack={}", script.display())] {
        assert_eq!(repo.index.build_from_git(&url, &progress).err().unwrap().code(), "index_source_unavailable");
    }
    assert!(!mark.exists());
    git(&work, &["status"]);
    assert!(mark.exists(), "an ordinary git command does run the script");
}
