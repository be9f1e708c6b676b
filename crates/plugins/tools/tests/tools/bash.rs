use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_testkit::{eventually, until};
use pier_tools::Shell;
use serde_json::json;

use crate::fixture::{Fixture, as_child, invocation, rerun, text};

/// Starts a grandchild that ignores polite signals, and writes its id to `file`.
fn stubborn(file: &Path) -> String {
    format!("trap '' TERM HUP; echo started; sleep 600 & echo $! > '{}'; wait", file.display())
}

async fn id_in(file: &Path) -> String {
    eventually("the id", async || Some(fs::read_to_string(file).ok()?.strip_suffix('\n')?.to_owned())).await
}

fn is_running(id: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

async fn assert_dies(id: &str) {
    until(async || !is_running(id)).await;
}

#[tokio::test]
async fn stdout_and_stderr_stay_in_order_in_a_session_of_their_own() {
    let command = "echo 1; echo 2 >&2; echo 3; [ $(ps -o pgid= -p $$) = $$ ] && ! (: < /dev/tty) 2> /dev/null";
    assert_eq!(Fixture::new().await.ok("bash", json!({ "command": command })).await, "1\n2\n3\n");
}

#[tokio::test]
async fn the_shell_and_a_prefix_can_be_chosen() {
    let fixture = Fixture::with_shell(Shell {
        path: Some("/bin/sh".into()),
        command_prefix: Some("a=1".into()),
        ..Shell::default()
    })
    .await;
    assert_eq!(fixture.ok("bash", json!({ "command": "echo $0 $a" })).await, "/bin/sh 1\n");
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let fixture = Fixture::with_shell(Shell { path: Some("/no/shell".into()), ..Shell::default() }).await;
    assert!(fixture.error("bash", json!({ "command": "true" })).await.starts_with("Could not run /no/shell: No such"));
    fs::remove_dir(&fixture.paths.workdir).unwrap();
    assert!(fixture.error("bash", json!({ "command": "true" })).await.starts_with("Working directory does not exist"));
}

#[tokio::test]
async fn a_timeout_kills_the_whole_group() {
    let fixture = Fixture::new().await;
    let error = fixture.error("bash", json!({ "command": stubborn(&fixture.path("id")), "timeout": 2 })).await;
    assert_eq!(error, "started\n\n\nCommand timed out after 2 seconds");
    assert_dies(&id_in(&fixture.path("id")).await).await;
}

#[tokio::test]
async fn cancelling_kills_the_whole_group() {
    let fixture = Fixture::new().await;
    let call = invocation("bash", json!({ "command": stubborn(&fixture.path("id")) }));
    let cancel = call.cancel.clone().drop_guard();
    let (output, id) = tokio::join!(fixture.tools.run_tool(call), async {
        let _cancel = cancel;
        id_in(&fixture.path("id")).await
    });
    assert_eq!(text(&output), "started\n\n\nCommand aborted");
    assert_dies(&id).await;
}

#[tokio::test]
async fn dropping_the_call_kills_the_whole_group() {
    let fixture = Fixture::new().await;
    let file = fixture.path("id");
    let id = tokio::select! {
        output = fixture.call("bash", json!({ "command": stubborn(&file) })) => panic!("{output:?}"),
        id = id_in(&file) => id,
    };
    assert_dies(&id).await;
}

#[tokio::test]
async fn a_running_command_does_not_outlive_a_killed_pier() {
    let fixture = Fixture::new().await;
    if let Some(command) = as_child() {
        panic!("{:?}", fixture.call("bash", json!({ "command": command })).await);
    }
    let mut pier = rerun("", &stubborn(&fixture.path("id")));
    let mut pier = pier.env("TMPDIR", &fixture.paths.home).stdout(Stdio::null()).spawn().unwrap();
    let id = id_in(&fixture.path("id")).await;
    assert!(is_running(&id));
    pier.kill().unwrap();
    pier.wait().unwrap();
    assert_dies(&id).await;
}

#[tokio::test]
async fn a_background_process_lives_on_and_does_not_hold_up_the_call() {
    let fixture = Fixture::new().await;
    let id = fixture.ok("bash", json!({ "command": "sleep 600 & echo $!" })).await;
    let chatter = fixture.ok("bash", json!({ "command": "echo a; while echo a; do sleep 0.02; done &" })).await;
    assert!(chatter.starts_with("a\n"));
    assert!(is_running(id.trim()));
    fixture.ok("bash", json!({ "command": format!("kill {id}") })).await;
}

#[tokio::test]
async fn progress_shows_short_output_while_the_command_runs() {
    let fixture = Fixture::new().await;
    let updates = Arc::new(Mutex::new(Vec::new()));
    let mut call =
        invocation("bash", json!({ "command": "echo one; until [ -e seen ]; do sleep 0.02; done; seq 99999" }));
    call.progress = Arc::new({
        let updates = Arc::clone(&updates);
        move |update| updates.lock().push(text(&update))
    });
    tokio::join!(fixture.tools.run_tool(call), async {
        until(async || updates.lock().contains(&"one\n".to_owned())).await;
        fixture.put("seen", "");
    });
    assert!(updates.lock().iter().all(|update| update.lines().count() < 2100));
}

#[tokio::test]
async fn output_that_cannot_be_saved_is_still_reported() {
    let fixture = Fixture::new().await;
    let printed = fixture.ok("bash", json!({ "command": r#"rm -r "$TMPDIR"; seq 3000"# })).await;
    assert!(printed.contains("3000\n\n[Showing lines 1001-3000 of 3000. Could not save the full output: No such"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_flood_of_output_fills_neither_memory_nor_the_disk() {
    crate::fixture::alone("", async {
        let fixture = Fixture::new().await;
        let output = fixture.call("bash", json!({ "command": "yes $(printf %0999d 0) | head -c 200000000" })).await;
        assert!(text(&output).contains("of 200000 (50.0KB limit). First 128.0MB of the output: "));
        let log = output.details.unwrap()["fullOutputPath"].take();
        assert_eq!(fs::metadata(log.as_str().unwrap()).unwrap().len(), 128 << 20);

        let status = fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 60_000, "{peak} kB");
    })
    .await;
}
