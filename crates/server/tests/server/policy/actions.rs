use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::actions::{ActionKind, Approved, Draft, Sent, Timing};
use pier_service::{Actor, Workspace};
use pier_testkit::until;
use serde_json::{Value, json};

use super::team::{Process, Team, call, obedient_model, run};
use crate::harness::{Caller, Reply};

/// An outside service that takes notes. A note's text says how the request goes.
#[derive(Default)]
struct Board {
    requests: Mutex<Vec<(String, Value)>>,
    is_searchable: AtomicBool,
    has_moved: AtomicBool,
    is_admins_only: AtomicBool,
    expires_at_once: AtomicBool,
    is_impatient: AtomicBool,
}

#[async_trait]
impl ActionKind for Board {
    fn tool(&self) -> Tool {
        Tool {
            name: "propose_note".into(),
            description: "Posts a note.".into(),
            parameters: json!({ "type": "object" }),
        }
    }

    fn destination(&self, _: &Workspace) -> Option<String> {
        Some(self.has_moved.load(Ordering::SeqCst).to_string())
    }

    fn permits(&self, member: &Actor) -> bool {
        member.is_admin() || !self.is_admins_only.load(Ordering::SeqCst)
    }

    async fn draft(&self, _: &pier_service::team::Caller, arguments: Value) -> Result<Draft, ToolFault> {
        let text = arguments["text"].as_str().ok_or_else(|| ToolFault::new("note_blank", "a private detail"))?;
        Ok(Draft { payload: json!({ "note": text }), preview: format!("Post: {text}") })
    }

    async fn send(&self, Approved { id, payload, .. }: &Approved) -> Sent {
        self.requests.lock().push((id.clone(), payload.clone()));
        match payload["note"].as_str() {
            Some("refuse") => Sent::Refused("board_full"),
            Some("lose the reply") => Sent::Unknown,
            Some("hang") => std::future::pending().await,
            _ => Sent::Done(json!({ "number": 7 })),
        }
    }

    async fn find(&self, Approved { id, .. }: &Approved) -> Option<Value> {
        let has_arrived = self.requests.lock().iter().any(|(sent, _)| sent == id);
        (has_arrived && self.is_searchable.load(Ordering::SeqCst)).then(|| json!({ "number": 7 }))
    }

    fn timing(&self) -> Timing {
        let unless = |flag: &AtomicBool, millis| {
            Duration::from_millis(if flag.load(Ordering::SeqCst) { millis } else { 600_000 })
        };
        Timing { approval: unless(&self.expires_at_once, 0), request: unless(&self.is_impatient, 300) }
    }
}

async fn start() -> (Team, Process, Arc<Board>) {
    let (team, board) = (Team::new(obedient_model()).await, Arc::new(Board::default()));
    let process = team.start_with(Some(board.clone())).await;
    (team, process, board)
}

async fn propose(caller: &Caller, text: &str) -> Value {
    let run = run(caller, "notes", json!([["propose_note", { "text": text }]])).await;
    let action = caller.get("/api/v1/actions?thread=notes").await.ok()["items"][0].clone();
    assert_eq!((&run["state"], &action["run"]), (&json!("completed"), &run["id"]));
    action
}

fn path(action: &Value) -> String {
    format!("/api/v1/actions/{}", action["id"].as_str().unwrap())
}

async fn approve(caller: &Caller, action: &Value) -> Reply {
    caller.post(&format!("{}/approve", path(action)), json!({ "hash": action["hash"] })).await
}

/// The states that the model has been told of, at the thread's next run.
async fn told(team: &Team, caller: &Caller) -> Vec<String> {
    run(caller, "notes", json!([])).await;
    let texts = team.last_request().turns.into_iter().filter_map(|turn| match turn {
        pier_testkit::Turn::User(text) => Some(text),
        _ => None,
    });
    let state = |line: &str| Some(serde_json::from_str::<Value>(line).ok()?.get("state")?.as_str()?.to_owned());
    texts.collect::<Vec<_>>().join("\n").lines().filter_map(state).collect()
}

#[tokio::test]
async fn only_the_member_who_asked_sends_exactly_what_they_saw_and_the_thread_hears_of_it_once() {
    let (team, process, board) = start().await;
    let ((member, _), (other, _)) = (team.member(&process, "member").await, team.member(&process, "member").await);

    let action = propose(&member, "Lunch").await;

    assert_eq!((&action["state"], &action["preview"]), (&json!("pending"), &json!("Post: Lunch")));
    assert_eq!(team.model.requests().len(), 1);
    assert_eq!(approve(&team.owner(&process), &action).await.refusal(), (403, "approval_denied"));
    assert_eq!(approve(&other, &action).await.refusal(), (404, "not_found"));
    assert_eq!(other.get("/api/v1/actions").await.ok()["items"], json!([]));
    let altered = json!({ "id": action["id"], "hash": "another" });
    assert_eq!(approve(&member, &altered).await.refusal(), (409, "approval_changed"));
    assert!(board.requests.lock().is_empty() && told(&team, &member).await.is_empty());

    let sent = approve(&member, &action).await.ok();

    assert_eq!((&sent["state"], &sent["result"]), (&json!("succeeded"), &json!({ "number": 7 })));
    assert_eq!(approve(&member, &action).await.refusal(), (409, "approval_consumed"));
    assert_eq!(*board.requests.lock(), [(action["id"].as_str().unwrap().to_owned(), action["payload"].clone())]);
    assert_eq!(told(&team, &member).await, ["succeeded"]);
    assert_eq!(told(&team, &member).await, ["succeeded"]);
}

#[tokio::test]
async fn approvals_that_race_through_two_processes_send_once_on_postgres() {
    let (team, board) = (Team::new(obedient_model()).await.on_postgres(), Arc::new(Board::default()));
    let processes = [team.start_with(Some(board.clone())).await, team.start_with(Some(board.clone())).await];
    let owners = processes.each_ref().map(|process| team.owner(process));

    for round in 1..=5 {
        let action = propose(&owners[0], "Lunch").await;
        let replies =
            futures_util::future::join_all(owners.iter().cycle().take(8).map(|it| approve(it, &action))).await;

        let count = |refusal| replies.iter().filter(|reply| reply.refusal() == refusal).count();
        assert_eq!((count((200, "")), count((409, "approval_consumed")), board.requests.lock().len()), (1, 7, round));
    }
}

#[tokio::test]
async fn an_action_whose_sender_died_is_found_by_another_process_and_not_sent_again() {
    let (team, board) = (Team::new(obedient_model()).await, Arc::new(Board::default()));
    board.is_impatient.store(true, Ordering::SeqCst);
    let first = team.start_with(Some(board.clone())).await;
    let owner = team.owner(&first);
    let action = propose(&owner, "hang").await;
    tokio::select! {
        _ = approve(&owner, &action) => {}
        () = until(async || !board.requests.lock().is_empty()) => {}
    }

    first.kill().await;
    board.is_searchable.store(true, Ordering::SeqCst);
    let second = team.start_with(Some(board.clone())).await;

    let owner = team.owner(&second);
    assert_eq!(approve(&owner, &action).await.refusal(), (409, "approval_consumed"));
    until(async || owner.get(&path(&action)).await.ok()["state"] == "succeeded").await;
    assert_eq!((told(&team, &owner).await, board.requests.lock().len()), (vec!["succeeded".to_owned()], 1));
}

#[tokio::test]
async fn an_unknown_outcome_is_told_as_such_until_its_effect_is_found() {
    let (team, process, board) = start().await;
    let owner = team.owner(&process);
    let action = propose(&owner, "lose the reply").await;
    let reconcile = async || owner.post(&format!("{}/reconcile", path(&action)), json!({})).await.ok()["state"].clone();

    assert_eq!(approve(&owner, &action).await.ok()["state"], "unknown");
    assert_eq!((reconcile().await, told(&team, &owner).await), (json!("unknown"), vec!["unknown".to_owned()]));

    board.is_searchable.store(true, Ordering::SeqCst);
    assert_eq!(reconcile().await, "succeeded");
    assert_eq!(told(&team, &owner).await, ["unknown", "succeeded"]);
    assert_eq!(board.requests.lock().len(), 1);
}

#[tokio::test]
async fn a_proposal_that_is_rejected_stale_or_expired_is_never_sent() {
    let (team, process, board) = start().await;
    let (member, _) = team.member(&process, "member").await;

    let rejected = propose(&member, "a").await;
    member.post(&format!("{}/reject", path(&rejected)), json!({})).await.ok();
    assert_eq!(approve(&member, &rejected).await.refusal(), (409, "approval_consumed"));

    let stale = propose(&member, "b").await;
    board.has_moved.store(true, Ordering::SeqCst);
    assert_eq!(approve(&member, &stale).await.refusal(), (409, "approval_stale"));

    board.expires_at_once.store(true, Ordering::SeqCst);
    assert_eq!(approve(&member, &propose(&member, "c").await).await.refusal(), (409, "approval_expired"));
    assert!(board.requests.lock().is_empty());

    board.expires_at_once.store(false, Ordering::SeqCst);
    assert_eq!(approve(&member, &propose(&member, "refuse").await).await.ok()["error"], "board_full");
    assert_eq!(told(&team, &member).await, ["rejected", "revoked", "expired", "failed"]);
}

#[tokio::test]
async fn authority_is_judged_again_at_the_approval() {
    let (team, process, board) = start().await;
    let (owner, (admin, admin_path)) = (team.owner(&process), team.member(&process, "admin").await);
    board.is_admins_only.store(true, Ordering::SeqCst);
    let action = propose(&admin, "Lunch").await;

    team.configure(&process, json!({ "paused": true })).await;
    assert_eq!(approve(&admin, &action).await.refusal().1, "workspace_paused");
    team.configure(&process, json!({})).await;

    owner.put(&admin_path, json!({ "name": "admin", "role": "member" })).await.ok();
    assert_eq!(approve(&admin, &action).await.refusal(), (403, "access_denied"));
    assert_eq!(call(&admin, "more", "propose_note", json!({ "text": "a" })).await, "access_denied");

    owner.delete(&admin_path).await.ok();
    assert_eq!(owner.get(&path(&action)).await.ok()["state"], "revoked");
    assert!(board.requests.lock().is_empty());
}

#[tokio::test]
async fn a_proposal_ends_the_run_s_calls_and_a_member_has_one_at_a_time() {
    let (team, process, _) = start().await;
    let owner = team.owner(&process);
    assert_eq!(call(&owner, "t", "propose_note", json!({})).await, "note_blank");
    assert_eq!(call(&owner, "t", "propose_note", json!({ "text": "x".repeat(70_000) })).await, "action_too_large");

    run(&owner, "notes", json!([["propose_note", { "text": "a" }], ["bash", { "command": "echo ran" }]])).await;

    let history = owner.get("/api/v1/threads/notes/history").await.ok().to_string();
    assert!(history.contains(r#""text":"awaiting_approval""#), "{history}");
    assert_eq!(call(&owner, "t", "propose_note", json!({ "text": "b" })).await, "resolve_existing_proposal_first");
}
