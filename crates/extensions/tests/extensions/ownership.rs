//! What an extension starts on the embedded engine belongs to it, and ends with its thread.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::harness::{Project, eventually};

fn pid(value: &Value) -> Pid {
    Pid::from_raw(value.as_i64().unwrap() as i32).unwrap()
}

/// A process that has lost its parent may stay a zombie where nothing reaps.
fn is_running(process: Pid) -> bool {
    let listing = std::process::Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap();
    listing.status.success() && !listing.stdout.starts_with(b"Z")
}

#[tokio::test]
async fn closing_a_thread_stops_its_children_and_leaves_other_threads_and_detached_ones() {
    let project = Project::of(&["const { spawn } = await import('node:child_process');
        tool('start', () => [false, true].map((detached) => spawn('sleep', ['60'], { detached }).pid))"]);
    let extensions = project.start();
    let (first, second) =
        (project.try_attach(&extensions).await.unwrap(), project.try_attach(&extensions).await.unwrap());
    let (closed, open) = (first.value("start").await, second.value("start").await);

    drop(first);
    eventually(|| !is_running(pid(&closed[0]))).await;

    let survivors = [&closed[1], &open[0], &open[1]].map(pid);
    assert_eq!(survivors.map(is_running), [true; 3]);
    survivors.into_iter().for_each(|process| kill_process(process, Signal::KILL).unwrap());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_killed_guest_takes_its_children_along() {
    let project = Project::of(&["const { spawn } = await import('node:child_process');
        tool('start', () => spawn('sleep', ['60']).pid)"]);
    let thread = project.attach().await;
    let child = pid(&thread.value("start").await);

    kill_process(project.guest_pid(), Signal::KILL).unwrap();

    eventually(|| !is_running(child)).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn closing_a_thread_runs_its_exit_listeners_and_ends_its_watchers_and_files() {
    let project = Project::of(&["const fs = await import('node:fs');
        tool('start', () => {
          fs.watch('watched', () => fs.writeFileSync('heard', ''));
          process.on('exit', (code) => fs.writeFileSync('exited', `${code}`));
          globalThis.leaked = fs.openSync('watched');
        });
        tool('change', () => new Promise((resolve) => {
          fs.watch('watched', () => setTimeout(() => fs.fstat(leaked, (error) => resolve([error?.code, fs.existsSync('heard')]))));
          fs.writeFileSync('watched', 'changed');
        }))"])
    .file("watched", "");
    let extensions = project.start();
    let (first, second) =
        (project.try_attach(&extensions).await.unwrap(), project.try_attach(&extensions).await.unwrap());
    first.value("start").await;

    drop(first);
    eventually(|| std::fs::read_to_string(project.root.join("exited")).is_ok_and(|code| code == "0")).await;

    assert_eq!(second.value("change").await, serde_json::json!(["EBADF", false]));
}

#[tokio::test]
async fn a_callback_that_throws_is_charged_to_the_extension_that_set_it() {
    let project = Project::of(&[
        "const [fs, { exec }] = [await import('node:fs'), await import('node:child_process')];
         tool('fail', () => { fs.stat('.', () => { throw 'from fs' }); exec('true', () => { throw 'from exec' }) })",
        "setInterval(() => {}, 1)",
    ]);
    let thread = project.attach().await;

    thread.value("fail").await;
    eventually(|| thread.host.problems.lock().len() == 2).await;

    let problems = thread.problems();
    assert_eq!(problems[0], "a.ts callback: from fs");
    assert!(problems[1].starts_with("a.ts ") && problems[1].ends_with(": from exec"), "{problems:?}");
}

#[tokio::test]
async fn a_child_gets_the_environment_of_its_own_thread() {
    let project = Project::of(&["const { execSync } = await import('node:child_process');
        tool('change', () => { process.env.GREETING = 'changed' });
        tool('echo', () => execSync('echo $GREETING', { encoding: 'utf8' }))"]);
    let extensions = project.start();
    let (first, second) =
        (project.try_attach(&extensions).await.unwrap(), project.try_attach(&extensions).await.unwrap());

    first.value("change").await;

    assert_eq!([first.value("echo").await, second.value("echo").await], ["changed\n", "hello\n"]);
}
