//! What is particular to the Node engine.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use pier_sandbox::JsEngine;
use serde_json::{Value, json};

use crate::harness::{Project, eventually, guest_executable};

fn on_node(snippets: &[&str]) -> Project {
    Project::of(snippets).on(JsEngine::Node)
}

#[tokio::test]
async fn threads_share_dependencies_but_not_the_plugins_files_or_variables() {
    let count = "let count = 0; exports.next = () => ++count";
    let source = "import { next as own } from './own.js';
        import { next as common } from 'common';
        import { next as module } from 'module-kind';
        import { execSync } from 'node:child_process';
        const execute = () => {
            process.env.GREETING += 1;
            return { details: [own(), common(), module(), String(execSync('printf $GREETING'))] } };
        export default (pi) => pi.registerTool({ name: 'next', parameters: {}, execute })";
    let project = on_node(&[])
        .extension("node_modules/plugin/index.ts", source)
        .file("node_modules/plugin/own.js", count)
        .file("node_modules/common/index.js", count)
        .file("node_modules/module-kind/index.js", "let count = 0; export const next = () => ++count");
    let extensions = project.start();
    let (first, second) =
        (project.try_attach(&extensions).await.unwrap(), project.try_attach(&extensions).await.unwrap());
    assert_eq!(first.value("next").await, json!([1, 1, 1, "hello1"]));
    assert_eq!(second.value("next").await, json!([1, 2, 2, "hello1"]));
}

#[tokio::test]
async fn a_callback_of_nodes_that_throws_is_charged_to_its_extension() {
    let fail = "tool('fail', () => new Promise((done) => require('fs').stat('/', () => { setImmediate(done); throw 'late' })))";
    let thread = on_node(&["", fail]).attach().await;
    thread.value("fail").await;
    assert_eq!(thread.problems(), ["b.ts callback: late"]);
}

#[tokio::test]
async fn process_exit_ends_only_the_guest_and_names_the_caller() {
    let thread = on_node(&["tool('one', () => 1)", "tool('quit', () => process.exit(3))"]).attach().await;
    let expected = "Tool \"quit\" of b.ts did not finish: the extension process failed: b.ts called process.exit(3)";
    assert_eq!(thread.error("quit").await, expected);
    assert_eq!(thread.value("one").await, 1);
}

#[tokio::test]
async fn closing_a_thread_runs_its_exit_listeners_and_removes_the_others() {
    let project = on_node(&["const dropped = () => globalThis.heard.push('dropped');
        globalThis.heard ??= [];
        process.once('exit', (code) => heard.push(code)).on('SIGTERM', () => {}).on('exit', dropped).off('exit', dropped);
        tool('t', () => [heard, process.listenerCount('SIGTERM')])"]);
    let extensions = project.start();
    let first = project.try_attach(&extensions).await.unwrap();
    let second = project.try_attach(&extensions).await.unwrap();
    first.instance.stop(pier_core::SessionReason::Quit).await;
    assert_eq!(second.value("t").await, json!([[0], 1]));
}

#[tokio::test]
async fn large_frames_cross_while_blocking_calls_are_made() {
    let thread = on_node(&["tool('echo', ({ input, ctx }) => [ctx.getSystemPrompt(), input.text])"]).attach().await;
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..10 {
        let texts = [(); 3].map(|()| "é😀\n".repeat(random.usize(..60_000)));
        let [a, b, c] = texts.each_ref().map(|text| thread.run("echo", json!({ "text": text })));
        let outputs: [_; 3] = tokio::join!(a, b, c).into();
        assert!(outputs.map(|output| output.details) == texts.map(|text| Some(json!(["Be brief.", text]))));
    }
}

#[tokio::test]
async fn compiled_code_is_saved_and_never_stands_for_an_edited_file() {
    let project =
        on_node(&["tool('t', () => require('./value').value())"]).file("value.ts", "export const value = () => 1");
    let thread = project.attach().await;
    assert_eq!(thread.value("t").await, 1);
    // The bundle's main chunk and the two files.
    eventually(|| project.root.join("cache/v8").read_dir().is_ok_and(|entries| entries.count() >= 3)).await;
    // V8 itself compares only the lengths.
    assert_eq!(project.file("value.ts", "export const value = () => 2").attach().await.value("t").await, 2);
}

/// A killed host closes its socket and does nothing more, so this plays the host on the wire.
#[test]
fn output_stays_in_frames_and_a_spinning_node_ends_with_its_children_when_the_host_goes() {
    let project = on_node(&["require('child_process').spawn('sleep', ['60'], { stdio: 'inherit' });
        process.stdout.write('still '); console.log('spinning'); for (;;);"]);
    let (mut host, theirs) = UnixStream::pair().unwrap();
    let mut command = Command::new(guest_executable());
    let guest = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let env = json!({ "PATH": std::env::var("PATH").unwrap() });
    let frames = [
        json!({ "method": "setup", "value": { "engine": "node", "env": env, "cacheDir": project.root } }),
        json!({ "thread": 1, "method": "open", "value": {} }),
        json!({ "id": 2, "thread": 1, "method": "load", "value": { "file": project.paths[0], "reserved": [] } }),
    ];
    frames.iter().for_each(|frame| writeln!(host, "{frame}").unwrap());
    let frame: Value = serde_json::from_str(&BufReader::new(host).lines().next().unwrap().unwrap()).unwrap();
    assert_eq!(frame, json!({ "method": "log", "value": "still spinning" }));
    // Standard output ends only when every process that inherited it has gone.
    assert_eq!(guest.wait_with_output().unwrap().stdout, b"");
}
