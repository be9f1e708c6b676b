//! The guest as a process.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{getpgid, test_kill_process};
use rustix::stdio::dup2_stderr;
use serde_json::json;

use crate::harness::{Project, eventually, guest_executable};

#[tokio::test]
async fn a_guest_has_its_own_process_group_and_goes_with_its_last_user() {
    let project = Project::of(&["setInterval(() => {}, 1000)"]);
    let thread = project.attach().await;
    let guest = project.guest_pid();
    assert_eq!(getpgid(Some(guest)), Ok(guest));
    drop(thread);
    eventually(|| test_kill_process(guest).is_err()).await;
}

/// A killed host closes its socket and does nothing more, so this plays the host on the wire.
#[test]
fn a_guest_that_spins_ends_when_the_hosts_socket_closes() {
    let project = Project::of(&["console.log('spinning'); for (;;);"]);
    let (mut host, theirs) = UnixStream::pair().unwrap();
    let mut guest = Command::new(guest_executable()).stdin(OwnedFd::from(theirs)).spawn().unwrap();
    let load = json!({ "id": 2, "thread": 1, "method": "load", "value": { "file": project.paths[0], "reserved": [] } });
    writeln!(host, "{}\n{load}", json!({ "thread": 1, "method": "open", "value": {} })).unwrap();
    let frame = BufReader::new(host).lines().next().unwrap().unwrap();
    assert_eq!(frame, r#"{"method":"log","value":"spinning"}"#);
    assert!(guest.wait().unwrap().success());
}

#[tokio::test]
async fn a_trusted_extension_finds_the_variables_by_which_pi_is_known() {
    let project = Project::of(&["tool('env', () => [process.env.AI_AGENT, process.env.PI_CODING_AGENT])"]);
    assert_eq!(project.attach().await.value("env").await, json!(["pi", "true"]));
}

#[tokio::test]
async fn the_console_writes_to_the_hosts_standard_error_without_secrets() {
    let project = Project::of(&[
        "tool('log', () => { console.log('%s=%d', 'n', 1, { key: process.env.TEST_API_KEY }, new Set([1n]));
console.error(new TypeError('shown'), [new Error('nested')]) })",
    ]);
    let thread = project.attach().await;
    let (log, original) = (project.root.join("log"), std::io::stderr().as_fd().try_clone_to_owned().unwrap());
    dup2_stderr(std::fs::File::create(&log).unwrap()).unwrap();
    let output = thread.run("log", json!({})).await;
    dup2_stderr(original).unwrap();
    assert!(!output.is_error, "{output:?}");
    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.contains("n=1 { key: '[redacted]' } Set(1) { 1n }\nTypeError: shown\n"), "{log}");
    assert!(log.contains("/a.ts:2:") && log.contains("Error: nested"), "{log}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_guests_process_environment_is_closed_to_its_user_and_holds_no_variable_of_piers() {
    let project = Project::of(&[""]);
    let _thread = project.attach().await;
    let environment = std::fs::read_to_string(format!("/proc/{}/environ", project.guest_pid()));
    assert_eq!(environment.is_ok(), rustix::process::geteuid().is_root());
    assert!(!environment.is_ok_and(|text| text.contains("GREETING") || text.contains("PATH=")));
}
