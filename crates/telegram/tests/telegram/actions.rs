//! Approvals in a chat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::Workspace;
use pier_service::actions::{ActionKind, Approved, Draft, Sent, Timing};
use pier_service::team::Caller;
use pier_testkit::{BotApi, ChatMessage};
use serde_json::{Value, json};

use crate::rig::{ANN, BOB, GROUP, Rig, mention};

/// An outside service that takes notes, and never answers one that is `lost`.
#[derive(Default)]
struct Board {
    notes: Mutex<Vec<Value>>,
    is_searchable: AtomicBool,
    is_impatient: AtomicBool,
}

#[async_trait]
impl ActionKind for Board {
    fn tool(&self) -> Tool {
        Tool { name: "post".into(), description: "Posts a note.".into(), parameters: json!({ "type": "object" }) }
    }

    fn destination(&self, _: &Workspace) -> Option<String> {
        Some("the board".into())
    }

    async fn draft(&self, _: &Caller, payload: Value) -> Result<Draft, ToolFault> {
        Ok(Draft { payload, preview: "Post a note".into() })
    }

    async fn send(&self, Approved { payload, .. }: &Approved) -> Sent {
        self.notes.lock().push(payload.clone());
        if payload["note"] == "lost" { Sent::Unknown } else { Sent::Done(json!({ "number": 7 })) }
    }

    async fn find(&self, _: &Approved) -> Option<Value> {
        self.is_searchable.load(Ordering::SeqCst).then(|| json!({ "number": 8 }))
    }

    fn timing(&self) -> Timing {
        let request = if self.is_impatient.load(Ordering::SeqCst) { 500 } else { 600_000 };
        Timing { approval: Duration::from_secs(600), request: Duration::from_millis(request) }
    }
}

async fn propose(payload: &Value) -> (Rig, Arc<Board>, ChatMessage) {
    let (rig, board) = (Rig::start().await, Arc::new(Board::default()));
    rig.service.actions().register(board.clone());
    rig.allow_groups().await;
    rig.api.post(ANN, GROUP, mention(&format!("call post {payload}")));
    let card = rig.api.wait_for_text(GROUP, "waits for your approval");
    (rig, board, card)
}

fn tap_notice(api: &BotApi, number: usize) -> Value {
    api.wait_until("a tap's answer", |api| api.calls("answerCallbackQuery").into_iter().nth(number)).params["text"]
        .take()
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_requester_approves_and_exactly_what_was_shown_is_sent_once() {
    let payload = json!({ "note": "**<b>not bold</b>** & \u{202e}reversed" });
    let (rig, board, card) = propose(&payload).await;
    let shown = &card.text[card.text.find('{').unwrap()..];
    assert!(shown.contains("\\u202e") && serde_json::from_str::<Value>(shown).unwrap() == payload, "{shown}");

    rig.api.tap(BOB, &card, "Approve");
    assert_eq!(tap_notice(&rig.api, 0), "only the member who asked for an action may decide on it");
    assert_eq!(board.notes.lock().len(), 0);
    rig.api.tap(ANN, &card, "Approve");
    rig.api.tap(ANN, &card, "Approve");

    assert_eq!(tap_notice(&rig.api, 2), "the action has been decided already");
    assert!(rig.api.wait_for_text(GROUP, "post: done.").text.contains("\"number\": 7"));
    rig.until_outbox_is_empty().await;
    let messages = rig.api.messages(GROUP);
    assert_eq!((messages.len(), &messages[0].buttons), (2, &vec![("✓ Approve".to_owned(), None)]));
    assert_eq!(*board.notes.lock(), [payload]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rejected_action_is_not_sent_and_the_model_hears_of_it() {
    let (rig, board, card) = propose(&json!({ "note": "no" })).await;

    rig.api.tap(ANN, &card, "Reject");
    rig.api.wait_for_text(GROUP, "rejected. Nothing was sent.");
    rig.api.post(ANN, GROUP, mention("and now"));
    rig.until_requests(2);

    assert!(rig.last_request().body.to_string().contains("rejected") && board.notes.lock().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unknown_outcome_is_told_and_can_be_looked_for() {
    let (rig, board, card) = propose(&json!({ "note": "lost" })).await;

    rig.api.tap(ANN, &card, "Approve");
    let doubt = rig.api.wait_for_text(GROUP, "may or may not");
    board.is_searchable.store(true, Ordering::SeqCst);
    rig.api.tap(ANN, &doubt, "Check again");

    rig.api.wait_for_text(GROUP, "\"number\": 8");
    assert_eq!(board.notes.lock().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_effect_that_is_found_later_is_told_unasked() {
    let (rig, board, card) = propose(&json!({ "note": "lost" })).await;
    board.is_impatient.store(true, Ordering::SeqCst);

    rig.api.tap(ANN, &card, "Approve");
    rig.api.wait_for_text(GROUP, "may or may not");
    board.is_searchable.store(true, Ordering::SeqCst);

    rig.api.wait_for_text(GROUP, "\"number\": 8");
    assert_eq!(board.notes.lock().len(), 1);
}
