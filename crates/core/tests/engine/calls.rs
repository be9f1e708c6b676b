use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use pier_core::{Event, FaultCode, Instance, Session, SessionReason, Stopper};
use pier_store::DEFAULT_WORKSPACE;
use pier_testkit::{Answer, ScriptedModel, Turn, Wire, until};
use serde_json::json;

use crate::rig::{Rig, abandon, code, held, named};

#[tokio::test]
async fn calls_overlap_and_their_results_keep_the_order_of_the_calls() {
    let rig = Rig::new([Answer::call("act", held("a")).and_call("act", named("b")), Answer::text("done")]);

    let (report, ()) = tokio::join!(rig.ask("go"), async {
        rig.tools.until_logged("end b").await;
        rig.tools.release();
    });

    assert_eq!(report.text, "done");
    assert_eq!(rig.tools.log(), ["start a", "start b", "end b", "end a"]);
    assert_eq!(rig.transcript(), ["user: go", "calls: 2", "result: a", "result: b"]);
}

#[tokio::test]
async fn one_sequential_tool_makes_the_whole_reply_run_in_order() {
    let rig = Rig::new([Answer::call("act", held("a")).and_call("alone", named("b")), Answer::text("done")]);

    tokio::join!(rig.ask("go"), async {
        rig.tools.until_logged("start a").await;
        rig.tools.release();
    });

    assert_eq!(rig.tools.log(), ["start a", "end a", "start b", "end b"]);
}

#[tokio::test]
async fn arguments_are_coerced_and_bad_calls_are_explained_to_the_model() {
    let calls =
        Answer::call("act", json!({ "name": 7, "size": "2" })).and_call("act", json!({})).and_call("nope", json!({}));
    let rig = Rig::new([calls, Answer::text("done")]);

    rig.ask("go").await;

    let invalid = "result: Validation failed for tool \"act\":\n  - name: missing\n\nReceived arguments:\n{}";
    assert_eq!(rig.transcript()[2..], ["result: 7..", invalid, "result: Tool nope not found"]);
    assert_eq!(rig.tools.log(), ["start 7", "end 7"]);
}

#[tokio::test]
async fn an_id_used_in_two_steps_runs_twice_and_goes_back_as_two_ids() {
    for wire in Wire::ALL {
        let call = |name| Answer::default().call_with_id("t:0", "act", named(name));
        let mut rig = Rig::new([call("a"), call("b"), Answer::text("done")]);
        rig.wire = wire;

        rig.ask("go").await;

        assert_eq!(rig.transcript(), ["user: go", "calls: 1", "result: a", "calls: 1", "result: b"]);
        let turns = rig.model.requests().pop().unwrap().turns;
        let (Turn::ToolResult { id: first, .. }, Turn::ToolResult { id: second, .. }) = (&turns[2], &turns[4]) else {
            panic!()
        };
        assert_ne!(first, second);
    }
}

#[tokio::test]
async fn a_call_repeated_in_one_reply_runs_once() {
    for wire in Wire::ALL {
        let twice = Answer::default().call_with_id("c", "act", named("a")).call_with_id("c", "act", named("a"));
        let mut rig = Rig::new([twice, Answer::text("done")]);
        rig.wire = wire;

        rig.ask("go").await;

        assert_eq!(rig.tools.log(), ["start a", "end a"], "{wire:?}");
    }
}

#[tokio::test]
async fn calls_of_a_reply_that_hit_its_token_limit_do_not_run() {
    let rig = Rig::new([Answer::call("act", named("a")).truncated(), Answer::text("done")]);

    rig.ask("go").await;

    assert_eq!(rig.transcript()[2], "result: This call did not run");
    assert_eq!(rig.tools.log(), [""; 0]);
}

#[tokio::test]
async fn a_cut_off_answer_is_kept_and_is_a_fault() {
    let report = Rig::new([Answer::text("The first half").truncated()]).ask("go").await;

    assert_eq!((report.text.as_str(), code(&report)), ("The first half", Some(FaultCode::AnswerTruncated)));
}

#[tokio::test]
async fn the_run_ends_when_every_call_asks_for_it() {
    let rig =
        Rig::new([Answer::call("finish", named("a")).and_call("act", named("b")), Answer::call("finish", named("c"))]);

    assert_eq!(code(&rig.ask("go").await), None);
    assert_eq!(rig.model.requests().len(), 2);
}

#[tokio::test]
async fn a_thread_moves_among_providers_and_each_gets_only_its_own_reasoning() {
    let mut rig = Rig::with_model(ScriptedModel::start(|request| match request.latest_results().len() {
        0 => Answer::call("act", named("a")).thinking(format!("{:?} ponders", request.wire)),
        _ => Answer::text("done").thinking("concluding"),
    }));

    for wire in Wire::ALL.into_iter().chain(Wire::ALL) {
        rig.wire = wire;
        assert_eq!(rig.ask("go").await.text, "done");
    }

    // The stand-in refuses signatures that it did not issue for that wire, and each `ask` reads the thread afresh.
    let second_visit =
        rig.model.requests().into_iter().filter(|request| request.wire == Wire::Anthropic).nth(2).unwrap();
    let blocks =
        second_visit.body["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array());
    let thinking: Vec<_> = blocks.flatten().filter_map(|block| block["thinking"].as_str()).collect();
    assert_eq!(thinking, ["Anthropic ponders", "concluding"]);
}

#[tokio::test]
async fn secrets_reach_neither_the_model_nor_the_listener() {
    let key = ScriptedModel::API_KEY;
    let rig = Rig::new([Answer::call("act", named(key)), Answer::text("done")]);

    rig.ask(&format!("my key is {key}")).await;

    assert_eq!(rig.transcript(), ["user: my key is [redacted]", "calls: 1", "result: [redacted]"]);
    assert_eq!(rig.events("tool_execution_end")[0]["result"]["content"][0]["text"], "[redacted]");
}

/// Never returns from the end of a call.
#[derive(Default)]
struct StuckAfterCall(AtomicBool);

#[async_trait]
impl Instance for StuckAfterCall {
    async fn observe(&self, event: &Event) {
        if let Event::ToolExecutionEnd { .. } = event {
            self.0.store(true, Ordering::Relaxed);
            std::future::pending::<()>().await;
        }
    }
}

#[tokio::test]
async fn a_quick_calls_result_is_stored_as_soon_as_a_hook_keeps_the_run_waiting() {
    let (mut rig, stuck) =
        (Rig::new([Answer::call("act", named("a")), Answer::text("done")]), Arc::<StuckAfterCall>::default());
    rig.hooks.push(stuck.clone());
    let (engine, options) = rig.parts();
    let session = Session::open(&engine, options).await.unwrap();
    let run_id = session.submit("go", None, String::new()).await.unwrap();
    abandon(session, &run_id, async {
        until(async || stuck.0.load(Ordering::Relaxed)).await;
        // The store works in order, so whatever the run has handed it is done after this.
        engine.store.workspace_revision(DEFAULT_WORKSPACE).await.unwrap();
    })
    .await;
    drop(engine);

    rig.hooks.clear();
    assert_eq!(rig.resume(&run_id).await.text, "done");
    assert_eq!(rig.transcript(), ["user: go", "calls: 1", "result: a"]);
}

struct NeverStops;

#[async_trait]
impl Instance for NeverStops {
    async fn stop(&self, _reason: SessionReason) {
        std::future::pending::<()>().await;
    }
}

#[tokio::test]
async fn the_answer_is_stored_while_plugins_take_their_time_to_stop() {
    let mut rig = Rig::new([Answer::text("paid for")]);
    rig.hooks.push(Arc::new(NeverStops));
    let (session, run_id) = rig.submit("go").await;
    let (store, stopper) = (rig.parts().0.store, Stopper::default());
    let stored = async {
        let entries = || store.run_entries(DEFAULT_WORKSPACE, &run_id, 0, 100);
        while !entries().await.unwrap().iter().any(|entry| entry.body.contains("paid for")) {}
    };
    tokio::select! {
        ended = session.execute_last(&run_id, &stopper) => panic!("the run ended first: {ended:?}"),
        () = stored => {}
    }
    drop(session);

    rig.hooks.clear();
    assert_eq!(rig.resume(&run_id).await.text, "paid for");
    assert_eq!(rig.model.requests().len(), 1);
}
