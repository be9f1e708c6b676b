//! The model's side: the tools that propose, and the messages that tell the thread what came of it.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use pier_core::{
    CallKey, CallRef, Exposure, Fault, FaultCode, Host, Instance, Plugin, PluginError, Prompt, Replay, TOOL_FAILED,
    ToolFault, ToolInvocation, ToolOutput, ToolSpec, Veto,
};
use pier_model::{CustomMessage, Message};
use pier_store::{NewAction, Page};
use serde_json::{Value, json};

use super::{Action, ActionKind, ActionState};
use crate::builtins::{WeakService, run_id};
use crate::team::Caller;
use crate::told::Told;
use crate::{Service, ServiceError, Workspace};

pub(crate) const OUTCOME_TYPE: &str = "action_outcome";
const OUTCOME_NOTE: &str = include_str!("../../prompts/action_outcome.md");
/// In bytes. A person is to read all of it.
const LARGEST_DRAFT: usize = 64 << 10;
/// How many of a thread's latest actions it can still be told of.
const REMEMBERED: u32 = 50;

pub(crate) struct ActionsPlugin {
    service: WeakService,
    /// Those that the workspace offers.
    pub tools: Vec<(Arc<ToolSpec>, Arc<dyn ActionKind>)>,
}

struct ThreadActions {
    service: WeakService,
    host: Arc<dyn Host>,
    tools: Vec<(Arc<ToolSpec>, Arc<dyn ActionKind>)>,
    /// The last run that made a proposal.
    proposer: Mutex<Option<String>>,
    told: Told,
}

impl ActionsPlugin {
    pub fn of(service: &Service, workspace: &Workspace) -> Option<Self> {
        let offer = |kind: Arc<dyn ActionKind>| {
            let (replay, exposure) = (Replay::Safe, Exposure::ModelOnly);
            (Arc::new(ToolSpec { sequential: true, replay, exposure, ..ToolSpec::new(kind.tool_in(workspace)) }), kind)
        };
        let offered = service.actions().kinds().into_iter().filter(|kind| kind.destination(workspace).is_some());
        let plugin = Self { service: WeakService::of(service), tools: offered.map(offer).collect() };
        service.actions().are_possible_in(workspace).then_some(plugin)
    }
}

#[async_trait]
impl Plugin for ActionsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        // A proposal ends its run and waits for the person, so it is the main agent's to make.
        if host.control().is_some_and(|control| control.is_child()) {
            return pier_core::BuiltinTools(Vec::new()).attach(host).await;
        }
        let (service, tools) = (self.service.clone(), self.tools.clone());
        let told = Told::new(OUTCOME_TYPE, OUTCOME_NOTE);
        Ok(Arc::new(ThreadActions { service, host, tools, proposer: Mutex::default(), told }))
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
        self.told.untold(&control, outcomes(&actions))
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
            Err(fault) if kind.explained_faults().contains(&fault.code) => ToolOutput::error(fault.to_string()),
            Err(fault) => ToolOutput::error(fault.code),
        }
    }
}

impl ThreadActions {
    fn kind(&self, name: &str) -> Option<&dyn ActionKind> {
        self.tools.iter().find(|(spec, _)| spec.tool.name == name).map(|(_, kind)| kind.as_ref())
    }

    async fn propose(&self, kind: &dyn ActionKind, key: CallKey, arguments: Value) -> Result<String, ToolFault> {
        let caller = Caller::of(&self.service, &*self.host, Some(&key)).await?;
        let (service, by) = (&caller.service, &caller.actor);
        let destination = kind.destination(&by.workspace).filter(|_| kind.permits(by));
        let destination = destination.ok_or_else(|| ToolFault::new("access_denied", "not offered to this member"))?;
        let draft = json!(kind.draft(&caller, arguments).await?).to_string();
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
            member: by.member.clone(),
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

fn outcomes(actions: &[Action]) -> Vec<(Timestamp, Value)> {
    let outcome = |Action { id, kind, state, result, error, created_at, .. }: &Action| {
        (*created_at, json!({ "approvalId": id, "kind": kind, "state": state, "result": result, "error": error }))
    };
    actions.iter().rev().filter(|action| action.state != ActionState::Pending).map(outcome).collect()
}
