use std::path::Path;
use std::process::{Command, Stdio};

use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::json;

#[test]
fn real_pi_finishes_a_run_with_thinking_and_a_tool_on_every_wire() {
    let server = ScriptedModel::start(|seen| match seen.latest_results()[..] {
        [] => Answer::text("Reading.").thinking("The note will say.").and_call("read", json!({ "path": "note.txt" })),
        [note, ..] => Answer::text(format!("It says {note}")),
    });
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("models.json"), server.models_json().to_string()).unwrap();
    std::fs::write(home.path().join("note.txt"), "hello").unwrap();
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../node_modules/.bin");

    for wire in Wire::ALL {
        let mut pi = Command::new(programs.join("node"));
        pi.arg(programs.join("pi")).args([
            "--offline",
            "--no-session",
            "--model",
            &wire.model(),
            "-p",
            "Read the note",
        ]);
        pi.current_dir(&home).env_clear().env("HOME", home.path()).env("PI_CODING_AGENT_DIR", home.path());
        let output = pi.stdin(Stdio::null()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "It says hello\n", "{wire:?}: {output:?}");
    }
    assert_eq!(server.rejections(), [""; 0]);
}
