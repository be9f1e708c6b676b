use std::sync::Arc;

use async_trait::async_trait;
use pier_core::{Boundary, BoundaryKind, CallRef, EntryDraft, Instance, ModelInput, Prompt, RunState, Stopper, Veto};
use pier_model::{Content, CustomMessage, Message};
use pier_testkit::{Answer, until};
use serde_json::Value;

use crate::rig::{Rig, named};

fn note(text: &str) -> CustomMessage {
    CustomMessage { custom_type: "note".into(), content: Content::Text(text.into()), ..CustomMessage::default() }
}

#[tokio::test]
async fn a_resumed_run_keeps_its_hook_s_prompt_and_gets_its_message_once() {
    struct Briefing;
    #[async_trait]
    impl Instance for Briefing {
        async fn before_run(&self, _trigger: &Message, prompt: &mut Prompt) -> Vec<CustomMessage> {
            prompt.append_system_prompt = "Speak softly.".into();
            prompt.selected_tools.retain(|name| name == "look");
            vec![note("briefing")]
        }
    }
    let mut rig = Rig::new([Answer::text("never ends").hang(), Answer::text("done")]);
    rig.hooks.push(Arc::new(Briefing));

    rig.resume(&rig.crash("go", rig.until_requests(1)).await).await;

    let requests = rig.model.requests();
    assert_eq!(requests[0].body, requests[1].body);
    assert!(requests[1].system.contains("Speak softly.") && requests[1].tools.len() == 1);
    assert_eq!(rig.transcript(), ["user: go", "user: briefing"]);
}

#[tokio::test]
async fn a_context_hook_cannot_make_a_request_that_the_provider_refuses() {
    struct DropsResults;
    #[async_trait]
    impl Instance for DropsResults {
        async fn before_request(&self, input: &mut ModelInput) {
            Arc::make_mut(&mut input.messages).retain(|message| !matches!(**message, Message::ToolResult(_)));
        }
    }
    let mut rig = Rig::new([Answer::call("act", named("a")), Answer::text("done")]);
    rig.hooks.push(Arc::new(DropsResults));

    assert_eq!(rig.ask("go").await.text, "done");
}

#[tokio::test]
async fn a_plugin_continues_a_run_only_by_giving_the_model_something_to_answer() {
    struct Insists(parking_lot::Mutex<Vec<EntryDraft>>);
    #[async_trait]
    impl Instance for Insists {
        async fn at_boundary(&self, boundary: &mut Boundary<'_>) {
            if matches!(boundary.kind, BoundaryKind::BeforeSettle) {
                (boundary.entries, boundary.keep_going) = (std::mem::take(&mut *self.0.lock()), true);
            }
        }
    }
    let mut rig = Rig::new([Answer::text("draft"), Answer::text("final")]);
    rig.hooks.push(Arc::new(Insists(vec![EntryDraft::CustomMessage(note("check it"))].into())));

    assert_eq!(rig.ask("go").await.text, "final");

    assert_eq!(rig.transcript(), ["user: go", "model: draft", "user: check it"]);
    assert_eq!(rig.events("extension_error").len(), 1);
}

#[tokio::test]
async fn a_hook_that_never_returns_cannot_hold_up_a_cancelled_run() {
    struct Stuck;
    #[async_trait]
    impl Instance for Stuck {
        async fn before_tool(&self, _call: CallRef<'_>, _arguments: &mut Value) -> Option<Veto> {
            std::future::pending().await
        }
    }
    let mut rig = Rig::new([Answer::call("act", named("a")), Answer::text("done")]);
    rig.hooks.push(Arc::new(Stuck));
    let ((session, run_id), stopper) = (rig.submit("go").await, Stopper::default());

    let (report, ()) = tokio::join!(session.execute(&run_id, &stopper), async {
        until(async || !rig.events("tool_execution_start").is_empty()).await;
        stopper.cancel();
    });
    rig.ask("again").await;

    assert_eq!(report.unwrap().state, RunState::Cancelled);
    assert_eq!(rig.transcript()[2..], ["result: This call was interrupted before it started", "user: again"]);
}
