use std::path::Path;

use pier_runner::{Change, Landing, Lease};

use super::bench::{Bench, code};
use super::origin::git;

async fn change(bench: &Bench, script: &str) -> Change {
    bench.sh(script).await;
    Change {
        parent: bench.head.clone(),
        patch: bench.job.export().await.unwrap(),
        message: "Add two\n\n$(not run)".into(),
        author: "Pier".into(),
        email: "pier@localhost".into(),
        time: 1_700_000_000,
    }
}

#[tokio::test]
async fn a_change_always_gives_the_same_commit_and_is_pushed_once() {
    let bench = Bench::start().await;
    let (change, origin, remote) = (change(&bench, "echo two >> a.txt").await, &bench.origin, &bench.origin.remote);
    let commit = bench.job.commit(remote, &change).await.unwrap();
    assert_eq!(commit.landing(remote, "pier/1", Lease::NewBranch).await.unwrap(), Landing::Absent);
    commit.push(remote, "pier/1", Lease::NewBranch).await.unwrap();
    let pushed = origin.git(&["log", "-1", "--format=%H %P %an %ct %B", "pier/1"]);
    assert_eq!(pushed, format!("{} {} Pier 1700000000 Add two\n\n$(not run)", commit.id(), bench.head));
    assert_eq!(origin.git(&["show", "pier/1:a.txt"]), "one\ntwo");

    // As after a crash, on another machine, when somebody has built on the commit.
    origin.git(&["checkout", "-q", "pier/1"]);
    let later = origin.commit(&[("b.txt", "theirs\n")]);
    let again = bench.runner.job("elsewhere").unwrap().commit(remote, &change).await.unwrap();
    assert_eq!(again.id(), commit.id());
    again.push(remote, "pier/1", Lease::NewBranch).await.unwrap();
    assert_eq!(bench.job.branch_head(remote, "pier/1").await.unwrap(), Some(later));
}

#[tokio::test]
async fn a_push_whose_reply_is_lost_finds_its_commit() {
    let bench = Bench::start().await;
    let commit = bench.job.commit(&bench.origin.remote, &change(&bench, "touch b").await).await.unwrap();
    *bench.origin.on_push.lock() = Box::new(|_: &Path| false);
    commit.push(&bench.origin.remote, "main", Lease::AtParent).await.unwrap();
    assert_eq!(bench.origin.git(&["rev-parse", "main"]), commit.id());
}

#[tokio::test]
async fn a_branch_that_has_moved_is_left_alone() {
    let bench = Bench::start().await;
    let (origin, remote) = (&bench.origin, &bench.origin.remote);
    let commit = bench.job.commit(remote, &change(&bench, "touch b").await).await.unwrap();
    assert_eq!(code(commit.push(remote, "main", Lease::NewBranch).await), "coding_head_moved");
    assert_eq!(code(commit.push(remote, "deleted", Lease::AtParent).await), "coding_head_moved");

    *origin.on_push.lock() =
        Box::new(|folder: &Path| git(folder, &["commit", "-q", "--allow-empty", "-m", "Race"]).is_empty());
    assert_eq!(code(commit.push(remote, "main", Lease::AtParent).await), "coding_head_moved");
    assert_eq!(origin.git(&["log", "--all", "--format=%s"]), "Race\nChange");
    let moved = Landing::Moved(Some(origin.git(&["rev-parse", "main"])));
    assert_eq!(commit.landing(remote, "main", Lease::AtParent).await.unwrap(), moved);
}

#[tokio::test]
async fn workflows_and_empty_or_stale_patches_are_refused() {
    let bench = Bench::start().await;
    let refusal = async |change: &Change| code(bench.job.commit(&bench.origin.remote, change).await);
    assert_eq!(refusal(&change(&bench, "true").await).await, "coding_patch_empty");
    for script in ["mkdir .github; touch .github/é.yml", "ln -s ci .github", "mkdir .GitHub; touch .GitHub/a"] {
        let mut change = change(&bench, &format!("git clean -qfd; {script}")).await;
        change.patch.files.clear();
        assert_eq!(refusal(&change).await, "coding_path_protected");
    }
    let stale = change(&bench, "git clean -qfd; echo two > a.txt").await;
    let parent = bench.origin.commit(&[("a.txt", "three\n")]);
    assert_eq!(refusal(&Change { parent, ..stale }).await, "coding_patch_conflict");
}
