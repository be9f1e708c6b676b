use std::process::Child;

use pier_testkit::{Answer, Turn, Wire, block_until, is_alive};
use rustix::process::Signal;
use serde_json::json;

use crate::home::{Home, finish, repository, stop};

/// Call A finishes. Call B notes its shell's process id and then sleeps.
fn a_then_stuck_b() -> Answer {
    Answer::call("bash", json!({ "command": "echo A" }))
        .and_call("bash", json!({ "command": "echo $$ >> b; exec sleep 600" }))
}

/// Starts `command`, and returns once A's result is stored and B is running.
fn run_until_b(home: &Home, command: &mut std::process::Command) -> Child {
    let events = std::fs::File::create(home.path("events")).unwrap();
    let child = command.args(["--mode", "json"]).stdout(events).spawn().unwrap();
    block_until(|| home.read("work/b").ends_with('\n') && home.read("events").contains("tool_execution_end"));
    child
}

fn until_b_is_dead(home: &Home) {
    let pid = home.read("work/b").trim().parse().unwrap();
    block_until(|| !is_alive(pid));
}

#[test]
fn a_thread_keeps_its_history_and_its_model() {
    let home = Home::new([Answer::text("one"), Answer::text("two"), Answer::text("three")]);

    home.run(&["--thread", "t", "--model", &Wire::Google.model(), "first"]).answer();
    finish(home.pier_run(&["--thread", "t", "second"]).env_remove("PI_MODEL")).answer();
    home.run(&["elsewhere"]).answer();

    let seen: Vec<_> = home.model.requests().iter().map(|request| (request.wire, request.turns.len())).collect();
    assert_eq!(seen, [(Wire::Google, 1), (Wire::Google, 3), (Wire::Anthropic, 1)]);
    assert_eq!(home.run(&["--thread", "t"]).answer(), "two");
}

#[test]
fn after_ctrl_c_or_a_kill_the_tool_is_dead_and_the_user_can_write_again() {
    for (signal, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let home = Home::new([a_then_stuck_b(), Answer::text("done")]);

        assert_eq!(stop(run_until_b(&home, &mut home.pier_run(&["--thread", "t", "go"])), signal).status, status);
        until_b_is_dead(&home);
        assert_eq!(home.run(&["--thread", "t", "again"]).answer(), "done");

        let results = home.results();
        assert!(results[0] == "A\n" && results[1].starts_with("This call was interrupted."), "{results:?}");
        assert_eq!(home.model.requests()[1].turns[4..], [Turn::User("again".into())]);
    }
}

#[test]
fn a_terminated_run_resumes_from_anywhere_with_its_own_folder_and_extensions() {
    let rest = Answer::call("word_count", json!({ "text": "a b" })).and_call("bash", json!({ "command": "ls" }));
    let home = Home::new([a_then_stuck_b(), rest, Answer::text("done")]);
    let mut first = home.pier_run(&["--thread", "t", "-e", &repository("examples/word-count.ts"), "go"]);

    let stopped = stop(run_until_b(&home, &mut first), Signal::TERM);
    until_b_is_dead(&home);
    let resumed = finish(home.pier_run(&["--thread", "t"]).current_dir("/").env_remove("PI_MODEL"));

    assert_eq!((stopped.status, resumed.answer()), (Some(143), "done"));
    assert!(stopped.stderr.ends_with("To resume it: pier run --thread t\n"));
    assert_eq!(home.results()[2..], ["2 words", "b\n"]);
    assert_eq!(home.read("work/b").lines().count(), 1);
}

#[test]
fn processes_that_share_a_thread_take_turns() {
    let home = Home::new((1..=6).map(|n| Answer::text(n.to_string())).collect::<Vec<_>>());

    let children: Vec<_> = (0..6).map(|_| home.pier_run(&["--thread", "t", "go"]).spawn().unwrap()).collect();

    let answer = |child: Child| crate::home::Ran::from(child.wait_with_output().unwrap()).answer().to_owned();
    let mut answers: Vec<_> = children.into_iter().map(answer).collect();
    answers.sort();
    assert_eq!(answers, ["1", "2", "3", "4", "5", "6"]);
    assert_eq!(
        home.model.requests().iter().map(|request| request.turns.len()).collect::<Vec<_>>(),
        [1, 3, 5, 7, 9, 11]
    );
}

#[test]
fn under_nohup_a_hang_up_does_not_stop_the_run() {
    let home =
        Home::new([Answer::call("bash", json!({ "command": "kill -HUP $PPID; sleep 0.1" })), Answer::text("done")]);

    assert_eq!(finish(home.command("nohup").args([crate::home::PIER, "run", "go"])).answer(), "done");
}
