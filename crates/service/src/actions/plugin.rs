//! The model's side: the tools that propose, and the messages that tell the thread what came of it.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{
    CallKey, CallRef, Control, EntryBody, Exposure, Fault, FaultCode, Host, Instance, Plugin, PluginError, Prompt,
    Replay, TOOL_FAILED, ToolFault, ToolInvocation, ToolOutput, ToolSpec, Veto,
};
use pier_model::{Content, CustomMessage, Message};
use pier_store::{NewAction, Page};
use serde_json::{Value, json};

use super::{Action, ActionKind, ActionState};
use crate::ServiceError;
use crate::builtins::{WeakService, caller, run_id};

pub(crate) const OUTCOME_TYPE: &str = "action_outcome";
const OUTCOME_NOTE: &str = include_str!("../../prompts/action_outcome.md");
/// In bytes. A person is to read all of it.
const LARGEST_DRAFT: usize = 64 << 10;
/// How many of a thread's latest actions it can still be told of.
const REMEMBERED: u32 = 50;

pub(crate) struct ActionsPlugin {
    pub service: WeakService,
    /// Those that the workspace offers.
    pub kinds: Vec<Arc<dyn ActionKind>>,
}

struct ThreadActions {
    service: WeakService,
    host: Arc<dyn Host>,
    tools: Vec<(Arc<ToolSpec>, Arc<dyn ActionKind>)>,
    /// The last run that made a proposal.
    proposer: Mutex<Option<String>>,
}

#[async_trait]
impl Plugin for ActionsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        // A proposal ends its run and waits for the person, so it is the main agent's to make.
        if host.control().is_some_and(|control| control.is_child()) {
            return pier_core::BuiltinTools(Vec::new()).attach(host).await;
        }
        let offer = |kind: &Arc<dyn ActionKind>| {
            let (replay, exposure) = (Replay::Safe, Exposure::ModelOnly);
            (Arc::new(ToolSpec { sequential: true, replay, exposure, ..ToolSpec::new(kind.tool()) }), kind.clone())
        };
        let tools = self.kinds.iter().map(offer).collect();
        Ok(Arc::new(ThreadActions { service: self.service.clone(), host, tools, proposer: Mutex::default() }))
    }
}

#[async_trait]
impl Instance for ThreadActions {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.tools.iter().map(|(spec, _)| spec.clone()).collect()
    }

    async fn before_run(&self, _trigger: &Message, _prompt: &mut Prompt) -> Vec<CustomMessage> {
        let Some(control) = self.host.control() else { return Vec::new() };
        let actions = self.latest_actions().await.unwrap_or_else(|error| {
            control.fail(Fault::new(FaultCode::StorageFailed, error));
            Vec::new()
        });
        *self.proposer.lock() = actions.first().map(|latest| latest.run.clone());
        if actions.is_empty() { Vec::new() } else { untold(&control, &actions) }
    }

    /// After a proposal, nothing else is done in the member's name until they have spoken again.
    async fn before_tool(&self, CallRef { call, .. }: CallRef<'_>, _arguments: &mut Value) -> Option<Veto> {
        let has_proposed = *self.proposer.lock() == Some(run_id(&*self.host)?);
        let veto = || Veto { reason: Some("awaiting_approval".into()), terminate: true };
        // A proposal that is repeated after a crash must find itself.
        (has_proposed && self.kind(&call.name).is_none()).then(veto)
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let Some((kind, key)) = self.kind(&call.name).zip(call.key) else { return ToolOutput::error(TOOL_FAILED) };
        let run = key.run.clone();
        match self.propose(kind, key, call.arguments).await {
            Ok(id) => {
                *self.proposer.lock() = Some(run);
                let status = json!({ "status": "awaiting_approval", "approvalId": id });
                ToolOutput { terminate: true, details: Some(status.clone()), ..ToolOutput::text(status.to_string()) }
            }
            Err(fault) => ToolOutput::error(fault.code),
        }
    }
}

impl ThreadActions {
    fn kind(&self, name: &str) -> Option<&dyn ActionKind> {
        self.tools.iter().find(|(spec, _)| spec.tool.name == name).map(|(_, kind)| kind.as_ref())
    }

    async fn propose(&self, kind: &dyn ActionKind, key: CallKey, arguments: Value) -> Result<String, ToolFault> {
        let (service, by) = caller(&self.service, &*self.host).await?;
        let destination = kind.destination(&by.workspace).filter(|_| kind.permits(&by));
        let destination = destination.ok_or_else(|| ToolFault::new("access_denied", "not offered to this member"))?;
        let draft = json!(kind.draft(&by, arguments).await?).to_string();
        if draft.len() > LARGEST_DRAFT {
            return Err(ToolFault::new("action_too_large", draft.len()));
        }
        let CallKey { run, step, position } = key;
        let action = NewAction {
            workspace: by.workspace.id.clone(),
            run,
            step,
            position,
            thread: self.host.thread().name.clone(),
            member: by.member,
            kind: kind.tool().name,
            destination,
            draft,
            lifetime_ms: kind.timing().approval.as_millis() as i64,
        };
        let id = service.store.propose_action(action).await.map_err(ServiceError::from)?;
        id.ok_or_else(|| ToolFault::new("resolve_existing_proposal_first", "the member has one pending"))
    }

    /// Newest first.
    async fn latest_actions(&self) -> Result<Vec<Action>, ServiceError> {
        let (service, thread) = (self.service.upgrade()?, self.host.thread());
        let page = Page { before: None, limit: REMEMBERED };
        let records = service.store.actions(&thread.workspace, None, Some(thread.name.clone()), page).await?;
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let workspace = service.workspaces.snapshot(&thread.workspace).await?;
        records.iter().map(|record| Action::of(record, &workspace)).collect()
    }
}

/// The thread itself is the record of what it has been told, so a crash can neither lose a message nor repeat one.
fn untold(control: &Control, actions: &[Action]) -> Vec<CustomMessage> {
    let Ok(tree) = control.tree("", 0) else { return Vec::new() };
    let mut told = HashMap::new();
    for entry in &tree.entries {
        match &entry.body {
            EntryBody::CustomMessage { custom_type, details: Some(details), .. } if custom_type == OUTCOME_TYPE => {
                told.insert(&entry.id, details);
            }
            // It was set aside with a prompt that no model read.
            EntryBody::ContextEdit { target_id, replacement: None } => _ = told.remove(target_id),
            _ => {}
        }
    }
    let is_news = |action: &&Action| {
        action.state != ActionState::Pending && action.created_at.as_millisecond() >= tree.began.as_millisecond()
    };
    let outcomes = actions.iter().rev().filter(is_news).map(|Action { id, kind, state, result, error, .. }| {
        json!({ "approvalId": id, "kind": kind, "state": state, "result": result, "error": error })
    });
    let message = |outcome: Value| CustomMessage {
        custom_type: OUTCOME_TYPE.into(),
        content: Content::Text(format!("{OUTCOME_NOTE}{outcome}")),
        display: true,
        details: Some(outcome),
        timestamp: 0,
    };
    outcomes.filter(|outcome| !told.values().any(|known| *known == outcome)).map(message).collect()
}
