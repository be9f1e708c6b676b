use std::time::Duration;

use rustix::process::{Signal, kill_process};
use serde_json::json;

use crate::harness::{Project, eventually};

const COUNTER: &str = "let count = 0; tool('count', () => ++count); tool('wait', () => new Promise(() => {}))";

#[tokio::test]
async fn a_tool_past_its_deadline_is_aborted_alone() {
    let hang = "let kept; tool('hang', ({ signal }) => new Promise(() => { kept = signal })); tool('aborted', () => kept.aborted)";
    let thread = Project::of(&[COUNTER, hang]).time_limit(1.0).attach().await;
    let (error, count) = tokio::join!(thread.error("hang"), thread.value("count"));
    assert_eq!((&*error, count), ("Tool \"hang\" of b.ts did not finish within 1 s", json!(1)));
    assert_eq!(thread.value("aborted").await, true);
    assert_eq!(thread.value("count").await, 2);
}

#[tokio::test]
async fn a_guard_that_spins_blocks_its_call_and_the_guest_is_replaced() {
    let guard = "pi.on('tool_call', ({ toolName }) => { while (toolName === 'spin'); })";
    let project = Project::of(&[COUNTER, guard]).time_limit(1.0);
    let thread = project.attach().await;
    assert_eq!(thread.value("count").await, 1);
    let stuck = project.guest_pid();
    assert_eq!(
        thread.veto("spin", json!({})).await.unwrap(),
        "The tool_call handler of b.ts did not finish within 1 s"
    );
    assert_eq!(thread.veto("other", json!({})).await, None);
    assert_eq!(thread.value("count").await, 1);
    eventually(|| rustix::process::test_kill_process(stuck).is_err()).await;
}

#[tokio::test]
async fn calls_in_a_guest_that_dies_fail_by_name_and_the_next_call_starts_another() {
    let guard =
        "pi.on('tool_call', () => new Promise(() => {})); pi.on('session_start', ({ reason }) => { throw reason })";
    let project = Project::of(&[COUNTER, guard]);
    let thread = project.attach().await;
    thread.instance.start(pier_core::SessionReason::Startup).await;
    let kill = async {
        thread.value("count").await;
        kill_process(project.guest_pid(), Signal::KILL).unwrap();
    };
    let (error, veto, ()) = tokio::join!(thread.error("wait"), thread.veto("t", json!({})), kill);
    let fate = "did not finish: the extension process died (signal: 9 (SIGKILL))";
    assert_eq!(error, format!("Tool \"wait\" of a.ts {fate}"));
    assert_eq!(veto.unwrap(), format!("The tool_call handler of b.ts {fate}"));
    assert_eq!(thread.value("count").await, 1);
    let failure = format!("b.ts tool_call: The handler {fate}");
    assert_eq!(thread.problems(), ["b.ts session_start: startup", &failure, "b.ts session_start: reload"]);
}

#[tokio::test]
async fn a_guard_that_cannot_be_started_again_keeps_blocking() {
    let project = Project::of(&[COUNTER, "pi.on('tool_call', () => {})"]).optional(&["b.ts"]);
    let thread = project.attach().await;
    let project = project.file("b.ts", "throw 'broken'");
    kill_process(project.guest_pid(), Signal::KILL).unwrap();
    thread.error("count").await;
    let expected = "The tool_call handler of b.ts could not be started again. Cannot load extension b.ts: broken";
    assert_eq!(thread.veto("t", json!({})).await.unwrap(), expected);
}

#[tokio::test]
async fn a_factory_that_never_returns_is_reported_and_the_others_load() {
    for stall in ["await new Promise(() => {})", "await new Promise(setImmediate); for (;;);"] {
        // The rejection tells the test that the factory has begun.
        let stalling = format!("Promise.reject('begun'); {stall}");
        let project = Project::of(&["tool('a', () => 1)", &stalling, "tool('c', () => 3)"]).optional(&["b.ts"]);
        let (extensions, host) = (project.start(), project.host());
        let skip_a_minute = async {
            eventually(|| !host.problems.lock().is_empty()).await;
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(60)).await;
            tokio::time::resume();
        };
        let (thread, ()) = tokio::join!(project.try_attach_to(&extensions, host.clone()), skip_a_minute);
        let thread = thread.unwrap();
        assert_eq!(thread.tool_names(), ["a", "c"]);
        assert_eq!(thread.problems()[1..], ["b.ts load: Cannot load extension b.ts: it did not finish within 60 s"]);
    }
}

#[tokio::test]
async fn stray_errors_are_charged_to_their_extension_in_their_thread() {
    let project = Project::of(&[
        "pi.on('tool_call', () => {
            setTimeout(() => { throw new Error('timer') });
            (async () => { for (let i = 0; i < 50; i++) await i; throw new Error('late') })();
            Promise.reject(new Error('handled')).catch(() => {}) })",
        "pi.on('tool_call', () => new Promise((resolve) => setTimeout(resolve, 5)))",
    ]);
    let extensions = project.start();
    let thread = project.try_attach(&extensions).await.unwrap();
    let other = project.try_attach(&extensions).await.unwrap();
    assert_eq!(thread.veto("t", json!({})).await, None);
    assert_eq!(thread.problems(), ["a.ts unhandledRejection: late", "a.ts timer: timer"]);
    assert_eq!(other.problems(), [""; 0]);
}

#[tokio::test]
async fn closing_a_thread_stops_its_timers() {
    let project = Project::of(&["tool('tick', () => void setInterval(() => globalThis.ticks++));
        tool('ticked', async () => { globalThis.ticks = 0; await new Promise((resolve) => setTimeout(resolve, 10)); return ticks > 0 })"]);
    let extensions = project.start();
    let ticking = project.try_attach(&extensions).await.unwrap();
    let other = project.try_attach(&extensions).await.unwrap();
    ticking.value("tick").await;
    assert_eq!(other.value("ticked").await, true);
    ticking.instance.stop(pier_core::SessionReason::Quit).await;
    assert_eq!(other.value("ticked").await, false);
}

#[tokio::test]
async fn passing_the_memory_limit_ends_the_guest_and_says_so() {
    let thread = Project::of(&[COUNTER, "tool('greedy', () => new ArrayBuffer(1100 << 20))"]).attach().await;
    let expected = "Tool \"greedy\" of b.ts did not finish: the extension process failed: out of memory";
    assert_eq!(thread.error("greedy").await, expected);
    assert_eq!(thread.value("count").await, 1);
}
