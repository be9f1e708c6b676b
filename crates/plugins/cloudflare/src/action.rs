//! `propose_cloudflare_action`.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::actions::{ActionKind, Approved, Draft, Sent};
use pier_service::team::Caller;
use pier_service::{Actor, Workspace};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::api::{Api, Failure, Http};
use crate::change::{Payload, Proposal};
use crate::fault::{self, Fault, INPUT_INVALID, UNREACHABLE};
use crate::session::Session;
use crate::settings;

pub const TOOL: &str = "propose_cloudflare_action";
/// With the write's own 15 seconds it fits a send's 30, so a slow read fails the action and leaves no doubt.
const PREPARATION: Duration = Duration::from_secs(14);

pub struct CloudflareAction(pub Arc<Http>);

#[async_trait]
impl ActionKind for CloudflareAction {
    fn tool(&self) -> Tool {
        let description = include_str!("../prompts/propose_cloudflare_action.md").trim().into();
        Tool { name: TOOL.into(), description, parameters: Proposal::schema() }
    }

    fn destination(&self, workspace: &Workspace) -> Option<String> {
        settings::grant(workspace)
    }

    fn permits(&self, member: &Actor) -> bool {
        member.is_admin()
    }

    fn explained_faults(&self) -> &'static [&'static str] {
        fault::OF_TOOLS
    }

    async fn draft(&self, caller: &Caller, arguments: Value) -> Result<Draft, ToolFault> {
        let session = Session::of_caller(&self.0, caller)?;
        let proposal = Proposal::deserialize(arguments).map_err(Fault::invalid)?;
        session.check_grant(proposal.zone())?;
        let payload = proposal.draft(&session.api().await?).await?;
        Ok(Draft { preview: payload.preview()?, payload: json!(payload) })
    }

    async fn send(&self, action: &Approved) -> Sent {
        let Some((session, payload)) = self.open(action) else { return Sent::Refused(INPUT_INVALID) };
        let api = match timeout(PREPARATION, self.prepare(&session, &payload, &action.origin.member)).await {
            Ok(Ok(api)) => api,
            Ok(Err(fault)) => return Sent::Refused(fault.code),
            Err(_) => return Sent::Refused(UNREACHABLE),
        };
        match payload.send(&api).await {
            Ok(outcome) => Sent::Done(outcome),
            Err(Failure::Refused(fault)) => Sent::Refused(fault.code),
            Err(Failure::Unknown(fault)) => {
                tracing::warn!(code = "cloudflare_outcome_unknown", action = %action.id, cause = %fault.message);
                Sent::Unknown
            }
        }
    }

    async fn find(&self, action: &Approved) -> Option<Value> {
        let (session, payload) = self.open(action)?;
        payload.find(&session.api().await.ok()?).await.ok()?
    }
}

impl CloudflareAction {
    fn open(&self, action: &Approved) -> Option<(Session, Payload)> {
        Session::of(&self.0, &action.service, &action.workspace).ok().zip(Payload::deserialize(&action.payload).ok())
    }

    /// The reads take seconds, so the member's authority is judged once more after them.
    async fn prepare<'a>(&self, session: &'a Session, payload: &Payload, member: &str) -> Result<Api<'a>, Fault> {
        session.check_grant(&payload.zone_id)?;
        let api = session.api().await?;
        payload.reread(&api).await?;
        let workspace = session.current_workspace().await?;
        workspace.check_pauses()?;
        if !Actor::of_member(workspace, member).is_some_and(|member| self.permits(&member)) {
            return Err(Fault::new("access_denied", "the member may no longer change Cloudflare"));
        }
        Ok(api)
    }
}
