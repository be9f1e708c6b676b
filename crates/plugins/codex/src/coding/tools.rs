//! Which tools a workspace is offered, and the refusals that they share.

use std::sync::Arc;

use pier_core::ToolFault;
use pier_service::team::{Caller, TeamTool};
use pier_service::{ServiceError, Workspace};
use serde_json::{Value, json};

use super::{direct, status};
use crate::{Policy, Target};

pub const TOOLS: &[&str] = &[
    "propose_coding_task",
    "coding_task_status",
    "cancel_coding_task",
    "start_development_task",
    "send_development_input",
    "development_task_status",
    "cancel_development_task",
];

pub const FAULTS: &[&str] = &[
    "coding_repository_unavailable",
    "coding_direct_execution_disabled",
    "coding_maintainer_required",
    "coding_initiator_required",
    "coding_source_required",
    "coding_source_used",
    "coding_current_request_required",
    "coding_configuration_changed",
    "coding_capacity_reached",
    "coding_input_too_large",
    "coding_task_not_found",
    "coding_task_stopped",
];

/// Beside [`Proposal`](super::Proposal)'s.
pub fn tools(workspace: &Workspace) -> Vec<Arc<dyn TeamTool>> {
    let mut tools: Vec<Arc<dyn TeamTool>> = Vec::new();
    for policy in [Policy::Reviewed, Policy::Direct] {
        let targets = Target::with_policy(workspace, policy);
        if targets.is_empty() {
            continue;
        }
        if policy == Policy::Direct {
            tools.push(Arc::new(direct::Start { repository_id: repository_parameter(&targets) }));
            tools.push(Arc::new(direct::SendInput));
        }
        tools.push(Arc::new(status::Status { policy, cancels: false }));
        tools.push(Arc::new(status::Status { policy, cancels: true }));
    }
    tools
}

/// The repository, if it has this policy and the caller maintains it.
pub fn maintained(caller: &Caller, repository: u64, policy: Policy) -> Result<Target, ToolFault> {
    match Target::of(&caller.actor.workspace, repository) {
        Some(target) if target.rules.policy != policy && policy == Policy::Direct => {
            Err(refusal("coding_direct_execution_disabled"))
        }
        Some(target) if !target.is_maintainer(&caller.actor.member) => Err(refusal("coding_maintainer_required")),
        Some(target) if target.rules.policy == policy => Ok(target),
        _ => Err(refusal("coding_repository_unavailable")),
    }
}

pub fn repository_parameter(targets: &[Target]) -> Value {
    let names: Vec<_> =
        targets.iter().map(|it| format!("{} is {}", it.repository.id, it.repository.full_name)).collect();
    json!({ "type": "integer", "minimum": 1, "description": names.join("; ") })
}

pub fn refusal(code: &'static str) -> ToolFault {
    ToolFault::new(code, code)
}

/// Keeps the code of an error that the model may read.
pub fn fault(error: ServiceError) -> ToolFault {
    FAULTS.iter().find(|code| **code == error.code).map_or_else(|| error.into(), |code| refusal(code))
}
