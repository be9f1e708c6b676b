use std::process::{Command, Stdio};

use pier_agent::Thread;
use pier_testkit::{Answer, Wire, until};
use serde_json::json;

use crate::{EMBEDDER, Rig, bash};

#[tokio::test]
async fn a_killed_program_resumes_its_run_with_its_files_and_repeats_no_call() {
    let rig = Rig::new([
        bash("echo once >> input.txt"),
        Answer::text("Hm").hang(),
        Answer::call("word_count", json!({ "text": "a b c" })),
        Answer::call("submitResult", json!({ "words": 3 })),
    ]);
    let mut program = Command::new(EMBEDDER);
    program.env_clear().env("HOME", rig.home.path()).stdout(Stdio::piped());
    program.args([&Wire::Completions.model(), "Count", "--durable"]).arg(rig.home.path().join("agent"));
    program.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/word-count.ts"));

    let mut first = program.spawn().unwrap();
    until(async || rig.model.requests().len() == 2).await;
    first.kill().unwrap();
    first.wait().unwrap();

    let mut printed = || String::from_utf8(program.output().unwrap().stdout).unwrap();
    assert_eq!(printed(), "3 words\ninput.txt: givenonce\n");
    assert!(rig.results()[1].contains('3'), "{:?}", rig.results());
    assert_eq!((printed().as_str(), rig.model.requests().len()), ("3 words\n", 4));
    assert_eq!(rig.home.path().join("agent/scratch").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_thread_lives_in_the_folder_and_a_dropped_run_is_only_put_down() {
    let rig = Rig::new([Answer::text("a"), Answer::text("Hm").hang(), Answer::text("b")]);
    let (agent, thread) =
        (|| rig.agent().durable(rig.home.path().join("agent")).build().unwrap(), Thread::with_id("t"));
    agent().run("one").thread(&thread).await.unwrap();
    let second = || agent().run("two").thread(&Thread::with_id("t")).request_id("2");
    let mut stream = second().stream();
    stream.next().await;
    drop(stream);
    assert_eq!(second().await.unwrap().text, "b");
    assert_eq!(rig.model.requests()[2].prompts(), ["one", "two"]);
}
