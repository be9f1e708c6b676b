//! Runs from the queue. The workspace changes in another process, whose wake-up need not have arrived.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use async_trait::async_trait;
use pier_core::{
    Assignment, BuiltinTool, BuiltinTools, Delivery, Engine, Event, Fault, FaultCode, Guard, Host, Input, Instance,
    Plugin, RunReport, Session, Stopper, ToolFault, ToolInvocation, ToolOutput, ToolSpec,
};
use pier_model::Tool;
use pier_store::{Audit, DEFAULT_WORKSPACE, NewRun, Store, Submission};
use pier_testkit::{Answer, until};
use serde_json::{Map, Value, json};

use crate::rig::{Rig, code, held, named};
use crate::waiting::{leave, used};

#[derive(Default)]
struct Gate {
    is_shut: AtomicBool,
    checks: AtomicUsize,
}

#[async_trait]
impl Guard for Gate {
    async fn check(&self, _revision: i64) -> Result<(), Fault> {
        self.checks.fetch_add(1, Ordering::Relaxed);
        if self.is_shut.load(Ordering::Relaxed) { Err(Fault::new(FaultCode::WorkspacePaused, "shut")) } else { Ok(()) }
    }
}

/// Shuts the gate when it first sees an event of this type.
struct ShutAt(&'static str, Arc<Gate>, Store);

#[async_trait]
impl Instance for ShutAt {
    async fn observe(&self, event: &Event) {
        let Self(kind, gate, store) = self;
        if json!(event)["type"] == *kind && !gate.is_shut.swap(true, Ordering::Relaxed) {
            let entry = Audit { actor: "test".into(), action: "pause".into(), target: String::new(), version: None };
            store.save_settings(DEFAULT_WORKSPACE, "general", 0, "{}".into(), entry).await.unwrap().unwrap();
        }
    }
}

async fn enqueue(Engine { store, secrets, .. }: &Engine) {
    let input = json!(Input::of_person("go", Vec::new(), Delivery::Start, secrets).unwrap()).to_string();
    let (workspace, thread, setup, selection) = (DEFAULT_WORKSPACE.into(), "t".into(), String::new(), String::new());
    let run = NewRun { workspace, thread, request_id: None, input, setup, selection };
    let submission = Submission { run, member: "ann".into(), joins_any_thread: true, most_active: 9, claim: false };
    store.enqueue(submission).await.unwrap();
}

/// Executes the run that is due, as a new worker.
async fn work(rig: &Rig, gate: &Arc<Gate>, plugins: &[Arc<dyn Plugin>], stopper: &Stopper) -> Result<RunReport, Fault> {
    let (engine, mut options) = rig.parts();
    options.plugins.extend_from_slice(plugins);
    let due = engine.store.claim_next(1).await.unwrap().remove(0);
    let assignment = Assignment::new(&engine.store, due.into(), gate.clone(), stopper.clone());
    let session: Session = match assignment.open(&engine, options).await {
        Ok(session) => session,
        Err(fault) => return assignment.refuse(&engine, &rig.parts().1, fault).await,
    };
    assignment.execute(&session, true).await
}

async fn ask(rig: &Rig, gate: &Arc<Gate>, plugins: &[Arc<dyn Plugin>]) -> RunReport {
    enqueue(&rig.parts().0).await;
    work(rig, gate, plugins, &Stopper::default()).await.unwrap()
}

#[tokio::test]
async fn nothing_starts_and_no_answer_is_delivered_after_a_change_that_the_guard_refuses() {
    for (moment, requests, tool_log) in
        [("agent_start", 0, 0), ("tool_execution_start", 1, 0), ("turn_end", 1, 2), ("agent_settled", 2, 2)]
    {
        let (mut rig, gate) =
            (Rig::new([Answer::call("act", named("a")), Answer::text("secret")]), Arc::<Gate>::default());
        rig.hooks.push(Arc::new(ShutAt(moment, gate.clone(), rig.parts().0.store)));

        let report = ask(&rig, &gate, &[]).await;

        assert_eq!((code(&report), report.text.as_str()), (Some(FaultCode::WorkspacePaused), ""), "{moment}");
        assert_eq!((rig.model.requests().len(), rig.tools.log().len()), (requests, tool_log), "{moment}");
    }
}

#[tokio::test]
async fn a_refused_prompt_stays_out_of_the_thread_and_an_unchanged_workspace_is_checked_once() {
    let (rig, gate) = (Rig::new([Answer::call("act", named("a")), Answer::text("done")]), Arc::<Gate>::default());
    let shut = Arc::new(Gate { is_shut: true.into(), ..Gate::default() });

    assert_eq!(code(&ask(&rig, &shut, &[]).await), Some(FaultCode::WorkspacePaused));
    assert_eq!(ask(&rig, &gate, &[]).await.text, "done");

    assert_eq!(rig.transcript(), ["user: go", "calls: 1", "result: a"]);
    assert_eq!(gate.checks.load(Ordering::Relaxed), 1);
}

/// Fails with the code that it is given, or tells who called. It never lets a result be replayed.
struct Costs;

#[async_trait]
impl BuiltinTool for Costs {
    fn spec(&self) -> ToolSpec {
        let parameters = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
        ToolSpec::new(Tool { name: "costs".into(), description: "For tests".into(), parameters })
    }

    fn exposed_faults(&self) -> &'static [&'static str] {
        &["access_denied"]
    }

    async fn run(&self, host: &dyn Host, call: ToolInvocation) -> Result<ToolOutput, ToolFault> {
        let (run, key) = (host.control().unwrap().current_run().unwrap(), call.key.unwrap());
        assert_eq!(run.id, key.run);
        match call.arguments["name"].as_str().unwrap() {
            "listed" => Err(ToolFault::new("access_denied", "private")),
            "unlisted" => Err(ToolFault::new("database_down", "private")),
            _ => Ok(ToolOutput::text(format!("{} at {}", run.member.unwrap(), key.position))),
        }
    }

    async fn recheck(&self, _host: &dyn Host, _arguments: &Map<String, Value>) -> Result<(), ToolFault> {
        Err(ToolFault::new("access_denied", "private"))
    }
}

fn costs() -> [Arc<dyn Plugin>; 1] {
    [Arc::new(BuiltinTools(vec![Arc::new(Costs)]))]
}

#[tokio::test]
async fn a_built_in_tool_knows_its_caller_and_shows_the_model_only_listed_codes() {
    let calls =
        Answer::call("costs", named("listed")).and_call("costs", named("unlisted")).and_call("costs", named("who"));
    let rig = Rig::new([calls, Answer::text("done")]);

    ask(&rig, &Arc::default(), &costs()).await;

    assert_eq!(rig.transcript()[2..], ["result: access_denied", "result: extension_tool_failed", "result: ann at 2"]);
}

#[tokio::test]
async fn a_stored_result_is_rechecked_before_a_resumed_run_shows_it() {
    let rig = Rig::new([Answer::call("costs", named("who")).and_call("act", held("a")), Answer::text("done")]);
    let (gate, plugins, stopper) = (Arc::default(), costs(), Stopper::default());
    enqueue(&rig.parts().0).await;
    let suspend = async {
        until(async || !rig.events("tool_execution_end").is_empty()).await;
        stopper.suspend();
    };
    tokio::join!(work(&rig, &gate, &plugins, &stopper), suspend).0.unwrap_err();

    work(&rig, &gate, &plugins, &Stopper::default()).await.unwrap();

    assert_eq!(rig.transcript()[2..], ["result: access_denied", "result: This call was interrupted"]);
}

#[tokio::test]
async fn a_message_that_is_left_after_a_run_was_claimed_still_joins_that_run() {
    for is_replaced in [false, true] {
        let rig = Rig::new([Answer::text("one"), Answer::text("two")]);
        let (engine, session) = (rig.parts().0, used(&rig).await);
        enqueue(&engine).await;
        let due = engine.store.claim_next(1).await.unwrap().remove(0);
        let assignment = Assignment::new(&engine.store, due.into(), Arc::<Gate>::default(), Stopper::default());

        leave(&session, "late", Delivery::Aside).await.unwrap();
        let session = if is_replaced { rig.open().await } else { session };
        assignment.execute(&session, false).await.unwrap();

        assert_eq!(rig.transcript()[2..], ["user: late", "user: go"]);
    }
}
