use std::sync::Arc;

use async_trait::async_trait;
use pier_core::{Event, FaultCode, Host, Instance, Plugin, PluginError, RunState, Session, Stopper};
use pier_testkit::{Answer, ScriptedModel, Wire, until};
use serde_json::json;
use tokio::sync::Notify;

use crate::rig::{Rig, abandon, code, held, named};

const A_THEN_INTERRUPTED_B: [&str; 4] = ["user: go", "calls: 2", "result: a", "result: This call was interrupted"];

fn a_and_stuck_b(tool: &str) -> Rig {
    Rig::new([Answer::call("act", named("a")).and_call(tool, held("b")), Answer::text("done")])
}

async fn only_b_is_running(rig: &Rig) {
    until(async || rig.events("tool_execution_end").len() == 1).await;
    rig.tools.until_logged("start b").await;
}

#[tokio::test]
async fn a_cancelled_run_leaves_results_directly_after_its_calls() {
    let rig = a_and_stuck_b("act");
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());

    let (report, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
        only_b_is_running(&rig).await;
        stopper.cancel();
    });
    rig.ask("again").await;

    assert_eq!(report.unwrap().state, RunState::Cancelled);
    assert_eq!(rig.transcript(), [A_THEN_INTERRUPTED_B.as_slice(), &["user: again"]].concat());
}

#[tokio::test]
async fn a_new_prompt_after_a_crash_closes_the_old_run_on_every_provider() {
    for wire in Wire::ALL {
        let mut rig = a_and_stuck_b("act");
        rig.wire = wire;
        let run_id = rig.crash("go", only_b_is_running(&rig)).await;

        assert_eq!(rig.ask("again").await.text, "done");

        assert_eq!(rig.transcript(), [A_THEN_INTERRUPTED_B.as_slice(), &["user: again"]].concat());
        assert_eq!(code(&rig.resume(&run_id).await), Some(FaultCode::Superseded));
    }
}

#[tokio::test]
async fn resuming_reuses_finished_calls_and_never_repeats_an_unsafe_one() {
    for tool in ["act", "alone"] {
        let rig = a_and_stuck_b(tool);
        let run_id = rig.crash("go", only_b_is_running(&rig)).await;

        assert_eq!(rig.resume(&run_id).await.text, "done");

        assert_eq!(rig.transcript(), A_THEN_INTERRUPTED_B);
        assert_eq!(rig.tools.log(), ["start a", "end a", "start b"]);
    }
}

#[tokio::test]
async fn resuming_repeats_a_call_that_is_safe_to_repeat() {
    let rig = a_and_stuck_b("look");
    let run_id = rig.crash("go", only_b_is_running(&rig)).await;
    rig.tools.release();

    rig.resume(&run_id).await;

    assert_eq!(rig.transcript()[2..], ["result: a", "result: b"]);
    assert_eq!(rig.tools.log(), ["start a", "end a", "start b", "start b", "end b"]);
}

#[tokio::test]
async fn a_reply_that_was_cancelled_midway_is_not_sent_back() {
    let rig = Rig::new([Answer::text("half").and_call("act", named("a")).hang(), Answer::text("done")]);
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());

    let _ = tokio::join!(session.execute(&run_id, &stopper), async {
        until(async || rig.events("message_update").len() > 3).await;
        stopper.cancel();
    });
    rig.ask("again").await;

    assert_eq!(rig.transcript(), ["user: go", "user: again"]);
    assert_eq!(rig.tools.log(), [""; 0]);
}

#[tokio::test]
async fn five_crashes_without_progress_fail_the_run() {
    let rig = Rig::with_model(ScriptedModel::start(|_| Answer::text("never ends").hang()));
    let run_id = rig.crash("go", rig.until_requests(1)).await;
    for requests in 2..=5 {
        abandon(rig.open().await, &run_id, rig.until_requests(requests)).await;
    }

    assert_eq!(code(&rig.resume(&run_id).await), Some(FaultCode::CrashLoop));
    assert_eq!(rig.model.requests().len(), 5);
}

#[tokio::test]
async fn crashes_between_progress_and_suspensions_do_not_add_up() {
    let stall = || Answer::text("never ends").hang();
    let mut answers = vec![stall(); 4];
    answers.push(Answer::call("act", named("a")));
    answers.extend(vec![stall(); 10]);
    answers.push(Answer::text("done"));
    let rig = Rig::new(answers);

    let run_id = rig.crash("go", rig.until_requests(1)).await;
    for requests in [2, 3, 4, 6, 7, 8, 9] {
        abandon(rig.open().await, &run_id, rig.until_requests(requests)).await;
    }
    for requests in 10..=15 {
        let (session, stopper) = (rig.open().await, Stopper::default());
        let (ended, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
            rig.until_requests(requests).await;
            stopper.suspend();
        });
        assert_eq!(ended.unwrap_err().code, FaultCode::Suspended);
    }

    assert_eq!(rig.resume(&run_id).await.text, "done");
}

/// Stops the agent at the first event of one type, and hangs at the first of another, once all is stored.
#[derive(Clone)]
struct Aborter {
    moments: [&'static str; 2],
    hangs: Arc<Notify>,
    host: Option<Arc<dyn Host>>,
}

#[async_trait]
impl Plugin for Aborter {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(Self { host: Some(host), ..self.clone() }))
    }
}

#[async_trait]
impl Instance for Aborter {
    async fn observe(&self, event: &Event) {
        let (host, kind) = (self.host.as_ref().unwrap(), &json!(event)["type"]);
        if kind == self.moments[0] {
            host.abort();
        }
        if kind == self.moments[1] {
            host.control().unwrap().commit().await.unwrap();
            self.hangs.notify_one();
            std::future::pending().await
        }
    }
}

#[tokio::test]
async fn work_that_a_plugin_has_stopped_stays_stopped_after_a_crash() {
    for (moments, requests, tool_log) in [
        (["agent_start", "agent_start"], 0, 0),
        (["agent_start", "agent_end"], 0, 0),
        (["tool_execution_start", "tool_execution_start"], 1, 0),
        (["tool_execution_end", "turn_end"], 1, 2),
        (["turn_end", "agent_settled"], 1, 2),
    ] {
        let rig = Rig::new([Answer::call("act", named("a")), Answer::text("went on")]);
        let ((engine, mut options), hangs) = (rig.parts(), Arc::new(Notify::new()));
        options.plugins.push(Arc::new(Aborter { moments, hangs: hangs.clone(), host: None }));
        let session = Session::open(&engine, options).await.unwrap();
        let run_id = session.submit("go", None, String::new()).await.unwrap();
        abandon(session, &run_id, hangs.notified()).await;
        drop(engine);

        let report = rig.resume(&run_id).await;

        assert!(report.error.as_ref().is_some_and(|fault| fault.is_abort()), "{moments:?}: {report:?}");
        assert_eq!((rig.model.requests().len(), rig.tools.log().len()), (requests, tool_log), "{moments:?}");
    }
}
