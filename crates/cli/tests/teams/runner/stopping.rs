use std::fs;
use std::path::Path;
use std::time::Duration;

use pier_runner::{Phase, Revision};
use pier_testkit::{Answer, eventually};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Codex, ask, bash, code, runner};
use crate::scripted_codex::{answer, model, shell};

/// Two processes with a name of their own. One leaves its session, and both ignore polite signals.
struct Sleepers(String);

impl Sleepers {
    fn new() -> Self {
        Self(format!("sleeper-{}", fastrand::u64(..)))
    }

    fn script(&self) -> String {
        format!("trap '' TERM HUP INT; setsid bash -c 'exec -a {0} sleep 600' & exec -a {0} sleep 600", self.0)
    }

    fn count(&self) -> usize {
        let commands =
            fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("cmdline")));
        commands.filter(|command| command.starts_with(self.0.as_bytes())).count()
    }

    async fn until(&self, count: usize) {
        eventually("the number of processes", async || (self.count() == count).then_some(())).await;
    }
}

#[tokio::test]
async fn cancelling_a_turn_ends_its_processes_and_its_thread_goes_on() {
    let (bench, sleepers, token) = (Bench::start().await, Sleepers::new(), CancellationToken::new());
    let script = sleepers.script();
    let codex = Codex::new(model(move |prompt| match prompt {
        "Sleep" => vec![shell(&script)],
        _ => vec![answer(json!({ "summary": "done" }))],
    }));
    ask(&bench.job, codex.turn("Begin")).await.unwrap();
    let job = bench.job.clone().cancelled_by(token.clone());
    let (ended, ()) = tokio::join!(ask(&job, codex.turn("Sleep")), async {
        sleepers.until(2).await;
        token.cancel();
    });
    assert_eq!((code(ended), sleepers.count()), ("coding_cancelled", 0));
    ask(&bench.job, codex.turn("Go on")).await.unwrap();
    assert!(codex.model.requests().last().unwrap().body.to_string().contains("Begin"));
}

#[tokio::test]
async fn dropping_a_call_ends_its_processes_and_settles_its_request() {
    let (bench, sleepers) = (Bench::start().await, Sleepers::new());
    let script = sleepers.script();
    tokio::select! {
        ended = bash(&bench.job, &script) => panic!("{ended:?}"),
        () = sleepers.until(2) => sleepers.until(0).await,
    }
    let codex = Codex::new(model(|_| vec![Answer::text("thinking").hang()]));
    tokio::select! {
        ended = ask(&bench.job, codex.turn("Work")) => panic!("{ended:?}"),
        _ = eventually("a request", async || codex.model.requests().pop()) => {}
    }
    assert_eq!(eventually("a settlement", async || codex.budget.settled.lock().pop()).await, None);
}

#[tokio::test]
async fn nothing_outlives_its_command_or_the_time_cap() {
    let (bench, sleepers) = (Bench::start().await, Sleepers::new());
    bench.sh(&format!("({}) & sleep 0.1", sleepers.script())).await;
    assert_eq!(sleepers.count(), 0);
    let hurried = bench.job.clone().time_cap(Duration::from_millis(300));
    assert_eq!((code(bash(&hurried, &sleepers.script()).await), sleepers.count()), ("coding_timed_out", 0));
}

#[tokio::test]
async fn a_job_waits_for_a_slot_and_can_be_cancelled_meanwhile() {
    let (bench, sleepers) = (Bench::with(&[("PIER_RUNNER_JOBS", "1")]).await, Sleepers::new());
    let (script, token) = (sleepers.script(), CancellationToken::new());
    let second = bench.runner.job("second").unwrap();
    let queue = async {
        sleepers.until(2).await;
        second.prepare(&bench.origin.remote, &Revision::Commit(bench.head.clone()), None).await.unwrap();
        let waiting = second.clone().cancelled_by(token.clone());
        let cancel = async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            token.cancel();
        };
        tokio::join!(bash(&waiting, "echo ran"), cancel).0
    };
    tokio::select! {
        ended = bash(&bench.job, &script) => panic!("{ended:?}"),
        ended = queue => assert_eq!(code(ended), "coding_cancelled"),
    }
    assert_eq!(second.log(Phase::Check).await, "");
    assert_eq!(bash(&second, "echo ran").await.unwrap().stdout, "ran\n");
}

/// Runs itself again, as the process to kill.
#[tokio::test]
async fn processes_die_with_the_runner() {
    if let (Ok(home), Ok(script)) = (std::env::var("DOOMED_HOME"), std::env::var("DOOMED_SCRIPT")) {
        let ended = bash(&runner(Path::new(&home), &[]).unwrap().job("task").unwrap(), &script).await;
        panic!("{ended:?}");
    }
    let (bench, sleepers) = (Bench::start().await, Sleepers::new());
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    command.arg("processes_die_with_the_runner").env("DOOMED_HOME", bench.home.path());
    let mut doomed = command.env("DOOMED_SCRIPT", sleepers.script()).kill_on_drop(true).spawn().unwrap();
    sleepers.until(2).await;
    doomed.kill().await.unwrap();
    sleepers.until(0).await;
}
