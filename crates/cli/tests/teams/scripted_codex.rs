//! Scripts the model that the real Codex talks to.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn};
use serde_json::{Value, json};

/// The variables that give a runner the pinned programs, and no network.
pub fn programs() -> [(&'static str, String); 3] {
    let pinned = |name: &str| format!("{}/../../node_modules/.bin/{name}", env!("CARGO_MANIFEST_DIR"));
    [("PIER_CODEX_BIN", pinned("codex")), ("PIER_OCR_BIN", pinned("ocr")), ("PIER_RUNNER_NET", "none".into())]
}

/// A folder for `PIER_RUNNER_PATHS`, whose git runs this script before the real one.
pub fn with_git(script: &str) -> tempfile::TempDir {
    let tools = tempfile::tempdir().unwrap();
    let git = tools.path().join("bin/git");
    fs::create_dir(tools.path().join("bin")).unwrap();
    fs::write(&git, format!("#!/bin/sh\n{script}\nPATH=/usr/local/bin:/usr/bin:/bin exec git \"$@\"\n")).unwrap();
    fs::set_permissions(git, fs::Permissions::from_mode(0o755)).unwrap();
    tools
}

/// Plays the steps that `script` gives for the turn's prompt. It keeps no state, so a turn may be repeated.
pub fn model(script: impl Fn(&str) -> Vec<Answer> + Send + Sync + 'static) -> ScriptedModel {
    ScriptedModel::start(move |seen| {
        script(prompt(seen)).into_iter().nth(step(seen)).unwrap_or_else(|| Answer::error(400, "the script has ended"))
    })
}

/// Runs in the work tree. The next request has its output.
pub fn shell(command: &str) -> Answer {
    Answer::call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 }))
}

pub fn write(path: &str, text: &str) -> Answer {
    let [path, text] = [path, text].map(|word| shlex::try_quote(word).unwrap());
    shell(&format!("mkdir -p \"$(dirname {path})\" && printf %s {text} > {path}"))
}

/// Ends the turn.
pub fn answer(value: Value) -> Answer {
    Answer::text(value.to_string())
}

/// The current turn's prompt.
pub fn prompt(seen: &Seen) -> &str {
    let said = seen.turns.iter().rev().find_map(|turn| match turn {
        Turn::User(text) => Some(text.as_str()),
        _ => None,
    });
    said.unwrap_or_default()
}

/// How many tool results the current turn has had.
pub fn step(seen: &Seen) -> usize {
    seen.latest_results().len()
}
