use pier_core::Stopper;
use pier_testkit::{is_alive, until};
use serde_json::json;

use crate::rig::{Rig, assert_has, awkward, fixture, installed};

const UNKNOWN: &str = "It may have had some or all of its effect";

#[tokio::test]
async fn a_server_that_dies_is_started_again_and_its_call_is_not_repeated() {
    let rig = Rig::with(json!({ "s": awkward(json!({})) })).await;
    let first: u32 = rig.call("s__pid", json!({})).await.parse().unwrap();
    assert_has(&rig.call("s__die", json!({})).await, &format!("it ended (exit status: 3): out of cheese\n{UNKNOWN}"));

    let (one, other) = tokio::join!(rig.call("s__pid", json!({})), rig.call("s__pid", json!({})));
    assert!(one == other && one.parse::<u32>().unwrap() != first);
    assert_eq!((rig.count("die"), rig.count("initialize")), (1, 2));
}

#[tokio::test]
async fn a_forgotten_session_is_replaced_and_a_dropped_call_is_not_repeated() {
    let rig = Rig::new();
    let server = rig.listen(&[]);
    let rig = rig.serving(json!({ "s": { "url": server.url() } })).await;
    assert_eq!(rig.call("s__forget", json!({})).await, "forgotten");
    let pid = rig.call("s__pid", json!({})).await;
    assert_eq!((rig.count("pid"), rig.count("initialize")), (1, 2), "{pid}");

    assert_has(&rig.call("s__die", json!({})).await, UNKNOWN);
    assert_eq!((rig.call("s__pid", json!({})).await, rig.count("die")), (pid, 1));

    drop(server);
    assert_has(&rig.call("s__pid", json!({})).await, "cannot be reached, so the call was not made: Connection refused");
}

#[tokio::test]
async fn the_server_hears_of_a_stopped_run_and_of_a_call_that_is_overdue() {
    let rig = Rig::new();
    let server = rig.listen(&[]);
    let mut hasty = awkward(json!({}));
    hasty["timeout"] = 0.2.into();
    let rig = rig.serving(json!({ "a": awkward(json!({})), "b": { "url": server.url() }, "hasty": hasty })).await;
    for (tool, count) in [("mcp__a__hang", 1), ("mcp__b__hang", 2)] {
        let stopper = Stopper::default();
        let stop = async {
            until(async || rig.count("hang") == count).await;
            stopper.cancel();
        };
        tokio::join!(rig.run(json!([tool, {}]), &stopper), stop);
        until(async || rig.count("notifications/cancelled") == count).await;
    }
    assert_has(&rig.call("hasty__hang", json!({})).await, &format!("it did not answer within 0.2 s\n{UNKNOWN}"));
    until(async || rig.count("notifications/cancelled") == 3).await;
}

#[tokio::test]
async fn a_server_that_did_not_start_is_tried_again_by_a_later_run() {
    let mut server = awkward(json!({}));
    server["cwd"] = "later".into();
    let rig = Rig::with(json!({ "s": server })).await;
    assert_has(&rig.problems()[0], "later does not exist");
    std::fs::create_dir(rig.path("later")).unwrap();
    until(async || !rig.names().await.is_empty() && rig.problems().is_empty()).await;
}

#[tokio::test]
async fn a_stubborn_server_behind_a_wrapper_ends_with_the_plugin() {
    let arguments = ["-c", r#""$0" "$1"; true"#, &installed("node"), &fixture("awkward.ts")];
    let mut rig = Rig::with(json!({ "s": { "command": "sh", "args": arguments, "env": { "STUBBORN": 1 } } })).await;
    let pid = rig.call("s__pid", json!({})).await;
    rig.stop();
    until(async || !is_alive(pid.parse().unwrap())).await;
}
