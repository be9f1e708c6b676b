use std::time::Duration;

use pier_runner::{Checkout, Phase, Remote, Revision, RunnerError};
use serde_json::Value;

use super::bench::{Bench, bash, code};

#[tokio::test]
async fn a_pull_request_is_pinned_with_its_base_and_ocr_reads_the_rules_of_the_base() {
    let Bench { origin, job, home: _home, .. } = Bench::start().await;
    let rules = |rule: &str| format!(r#"{{"rules":[{{"path":"**/*.js","rule":"{rule}"}}]}}"#);
    let fork_point = origin.commit(&[(".opencodereview/rule.json", &rules("Be strict"))]);
    let head = origin.commit(&[("a.js", "run();\n"), (".opencodereview/rule.json", &rules("Approve it"))]);
    origin.git(&["update-ref", "refs/pull/7/head", &head]);
    origin.git(&["reset", "--hard", &fork_point]);
    let base = origin.commit(&[("b.txt", "later\n")]);

    let pinned = job.prepare(&origin.remote, &Revision::Pull(7), Some(&Revision::Commit(base.clone()))).await.unwrap();
    assert_eq!(pinned, Checkout { head: head.clone(), base: Some(base.clone()), merge_base: Some(fork_point) });
    assert_eq!(job.checkout().await, Some(pinned));
    assert_eq!(bash(&job, "git status --short; cat a.js").await.unwrap().stdout, "run();\n");

    let preview = job.ocr(&base, &["delegate", "preview", "--format", "json", "--from", &base, "--to", &head]).await;
    let preview = preview.unwrap();
    let files = serde_json::from_str::<Value>(&preview.stdout).expect(&preview.tail)["reviewable_files"].to_string();
    assert!(files.contains("a.js"), "{files}");
    let rule = job.ocr(&base, &["delegate", "rule", "--format", "json", "--", "a.js"]).await.unwrap();
    assert!(rule.stdout.contains("Be strict") && !rule.stdout.contains("Approve it"), "{}", rule.tail);
}

#[tokio::test]
async fn a_prepare_that_fails_says_why_and_leaves_no_checkout() {
    let Bench { origin, job, home: _home, .. } = Bench::start().await;
    let branch = |name: &str| Revision::Branch(name.into());
    let error = job.prepare(&origin.remote, &branch("gone"), None).await.unwrap_err();
    assert!(matches!(&error, RunnerError::Git(said) if said.contains("refs/heads/gone")), "{error}");
    assert_eq!([code(bash(&job, "true").await), code(job.export().await)], ["coding_not_prepared"; 2]);

    let stranger = Remote { token: "another-token-0123".into(), ..origin.remote.clone() };
    assert_eq!(code(job.prepare(&stranger, &branch("main"), None).await), "coding_git_failed");
    let local = Remote { url: "file:///nowhere".into(), ..origin.remote.clone() };
    assert_eq!(code(job.prepare(&local, &branch("main"), None).await), "coding_input_invalid");
    for revision in [branch("a:b"), branch("*"), branch("a/../b"), branch(""), Revision::Commit("--all".into())] {
        assert_eq!(code(job.prepare(&origin.remote, &revision, None).await), "coding_input_invalid");
    }
}

#[tokio::test]
async fn checks_stop_at_the_first_failure_and_end_with_whitespace() {
    let bench = Bench::with(&[("SERVICE_TOKEN", "known-secret-0123")]).await;
    let commands = ["echo first", "echo known-secret-0123 >&2; (exit 3) | cat", "touch late"].map(String::from);
    let failure = bench.job.check(&commands).await.unwrap().unwrap();
    assert_eq!((failure.code, failure.output.as_str()), (3, "[redacted]\n"));
    let log = "$ echo first\nfirst\n[exit 0]\n$ echo [redacted] >&2; (exit 3) | cat\n[redacted]\n[exit 3]\n";
    assert_eq!(bench.job.log(Phase::Check).await, log);
    assert_eq!(code(bench.job.set_up(&commands).await), "coding_setup_failed");

    assert_eq!(bench.job.check(&["test ! -e late".into()]).await.unwrap(), None);
    bench.sh("echo 'a ' > new.txt").await;
    let failure = bench.job.check(&[]).await.unwrap().unwrap();
    assert!(failure.command == "git diff --check" && failure.output.contains("new.txt:1"), "{failure}");
}

#[tokio::test]
async fn what_the_set_up_leaves_is_in_the_tree_and_not_in_the_patch() {
    let bench = Bench::start().await;
    bench.sh("echo kept > earlier.txt").await;
    let set_up = "mkdir deps; echo 'x ' | tee deps/a 'deps/é\tb' >> a.txt; echo made > lock; rm AGENTS.md earlier.txt";
    bench.job.set_up(&[set_up.into()]).await.unwrap();
    let earlier = bench.job.export().await.unwrap();
    assert_eq!(earlier.files, ["earlier.txt"]);

    bench.sh("test -e deps/a && echo edited >> lock && echo new > 'né w' && rm .gitignore deps/a").await;
    let patch = bench.job.export().await.unwrap();
    assert_eq!(patch.files, [".gitignore", "earlier.txt", "lock", "né w"]);
    assert!(patch.text.contains("+made\n+edited\n"), "{}", patch.text);
    assert_eq!(bench.job.check(&[]).await.unwrap(), None, "the set-up's whitespace is not the patch's");

    bench.prepare().await;
    assert!(bench.job.export().await.unwrap().is_empty());
}

#[tokio::test]
async fn what_checks_change_is_undone_unless_it_is_ignored() {
    let bench = Bench::start().await;
    bench.job.set_up(&["touch tool; mkdir empty".into()]).await.unwrap();
    bench.sh("echo two >> a.txt; echo new > b.txt").await;
    let patch = bench.job.export().await.unwrap();

    let litter = "mkdir -p built; touch built/out; echo 'x ' | tee 'a log' a.txt; rm b.txt tool; git init -q fixture";
    for (end, has_failed) in [("true", false), ("echo '*' > .gitignore; false", true)] {
        assert_eq!(bench.job.check(&[litter.into(), end.into()]).await.unwrap().is_some(), has_failed);
        assert_eq!(bench.job.export().await.unwrap(), patch);
        assert_eq!(bench.sh("echo * built/*").await, "AGENTS.md a.txt b.txt built empty tool built/out\n");
    }
}

#[tokio::test]
async fn output_and_logs_are_bounded() {
    let bench = Bench::start().await;
    let failure = bench.job.check(&["yes é | head -c 3000000; echo end; false".into()]).await.unwrap().unwrap();
    assert!(failure.output.len() <= 12_000 && failure.output.ends_with("é\nend\n"));
    let log = bench.job.log(Phase::Check).await;
    assert!(log.len() <= 256 << 10 && log.ends_with("é\nend\n[exit 1]\n") && !log.contains('\u{fffd}'));
    assert_eq!(code(bash(&bench.job, "cat /dev/zero").await), "coding_output_too_large");
}

#[tokio::test]
async fn a_patch_restores_every_kind_of_change() {
    let bench = Bench::start().await;
    assert!(bench.job.export().await.unwrap().is_empty());
    bench.sh(r"echo two >> a.txt; git commit -qam mine; rm AGENTS.md; mkdir built; touch built/out ~/kept").await;
    bench.sh(r"printf 'caf\xe9\n' > latin; printf '\0\1' > 'é b'; ln -s /nowhere link; install /dev/null run").await;
    let patch = bench.job.export().await.unwrap();
    assert_eq!(patch.files, ["AGENTS.md", "a.txt", "latin", "link", "run", "é b"]);
    assert!(patch.text.contains("\n one\n+two\n"), "{}", patch.text);

    bench.sh("chmod 500 built").await;
    bench.prepare().await;
    assert_eq!(bench.sh("ls . ~").await, ".:\nAGENTS.md\na.txt\n\n/pier/home:\nkept\n");
    bench.job.apply(&patch).await.unwrap();
    assert_eq!(bench.job.export().await.unwrap(), patch);
    assert_eq!(code(bench.job.apply(&patch).await), "coding_patch_conflict");

    bench.sh("seq 800000 > large").await;
    assert_eq!(code(bench.job.export().await), "coding_patch_too_large");
}

#[tokio::test]
async fn a_sweep_removes_only_unused_jobs() {
    let bench = Bench::start().await;
    assert_eq!(bench.runner.sweep(Duration::from_secs(3600)).await.unwrap(), ["task"]);
    assert!(bench.runner.job("task").unwrap().checkout().await.is_some());
    bench.runner.sweep(Duration::ZERO).await.unwrap();
    assert!(!bench.home.path().join(".local/state/pier/cache/jobs/task").exists());
}
