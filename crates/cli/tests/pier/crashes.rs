//! `kill -9` at every step of a run.
//!
//! The run prints its JSON events into a pipe that holds one write, so it can get only one event ahead
//! of the test. The test lets a given number through, then kills the process after a seeded pause:
//! with none it dies somewhere on its way to the next event, and with a long one it dies waiting to print it.

use std::fs::File;
use std::io::Read;
use std::process::Command;
use std::time::Duration;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
use serde_json::json;

use crate::home::{Home, repository};

/// Two calls side by side, one on its own, a call that is safe to repeat, then the answer.
fn script(request: &Seen) -> Answer {
    let bash = |name: &str| json!({ "command": format!("echo rang {name} >> ../effects; echo -n {name} done") });
    match request.latest_results().len() {
        _ if request.turns.last() == Some(&Turn::User("again".into())) => Answer::text("Again."),
        0 => Answer::call("bash", bash("a")).and_call("ring", json!({ "bell": "b" })).thinking("Hmm."),
        2 => Answer::call("bash", bash("c")),
        3 => Answer::call("read", json!({ "path": "d" })),
        _ => Answer::text("The answer."),
    }
}

/// Returns false if the process ended before it had made that many writes.
fn kill_after(home: &Home, mut command: Command, writes: usize, random: &mut fastrand::Rng) -> bool {
    let (events, stdout) = pipe_with(PipeFlags::DIRECT | PipeFlags::CLOEXEC).unwrap();
    fcntl_setpipe_size(&events, 1).unwrap();
    let effects = File::options().append(true).create(true).open(home.path("effects")).unwrap();
    let mut child = command.args(["--mode", "json"]).stdout(stdout).stderr(effects).spawn().unwrap();
    drop(command);

    let mut events = File::from(events);
    let reached = (0..writes).all(|_| events.read(&mut vec![0; 1 << 16]).unwrap() > 0);
    poll(&mut [PollFd::new(&events, PollFlags::IN)], None).unwrap();
    std::thread::sleep(Duration::from_micros([0, random.u64(..2_000), 15_000][random.usize(..3)]));
    child.kill().unwrap();
    child.wait().unwrap();
    reached
}

fn survives_a_kill_at_every_step(wire: Wire, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (extension, model) = (repository("crates/cli/tests/pier/fixtures/noisy-tool.ts"), wire.model());
    let mut interruptions = 0;
    for step in 0.. {
        let home = Home::with_model(ScriptedModel::start(script));
        home.write("work/d", "d done");
        let reached = kill_after(
            &home,
            home.pier_run(&["--thread", "t", "-e", &extension, "--model", &model, "go"]),
            step,
            &mut random,
        );
        if random.bool() {
            kill_after(&home, home.pier_run(&["--thread", "t"]), random.usize(..12), &mut random);
        }

        let resumed = home.run(&["--thread", "t"]);
        assert_eq!(resumed.answer(), "The answer.", "step {step}");
        assert_eq!(home.run(&["--thread", "t", "again"]).answer(), "Again.", "step {step}");

        let turns = home.model.requests().pop().unwrap().turns;
        let answers = turns.iter().filter(|turn| matches!(turn, Turn::Assistant { calls, .. } if calls.is_empty()));
        assert_eq!((turns.len(), answers.count()), (10, 1), "step {step}: {turns:#?}");
        let (effects, results) = (home.read("effects") + &resumed.stderr, home.results());
        assert_eq!(results[3], "d done", "step {step}");
        for (name, result) in ["a", "b", "c"].iter().zip(results) {
            let runs = effects.matches(&format!("rang {name}\n")).count();
            let interrupted = result.starts_with("This call was interrupted.");
            let ran_once = runs == 1 && result == format!("{name} done");
            assert!(ran_once || (interrupted && runs <= 1), "step {step}: {name} ran {runs} times and gave {result:?}");
            interruptions += usize::from(interrupted);
        }
        if !reached {
            assert!(step > 40 && interruptions > 0, "{step} steps, {interruptions} interrupted calls");
            return;
        }
    }
}

#[test]
fn a_run_on_anthropic_s_api_survives_a_kill_at_every_step() {
    survives_a_kill_at_every_step(Wire::Anthropic, 1);
}

#[test]
fn a_run_on_openai_s_api_survives_a_kill_at_every_step() {
    survives_a_kill_at_every_step(Wire::Responses, 2);
}
