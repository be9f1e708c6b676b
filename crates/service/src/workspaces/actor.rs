use std::sync::Arc;

use pier_store::Audit;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Workspace;
use crate::Operator;

/// In order of rights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Starts runs, and sees their own.
    Member,
    /// Also sees all runs, and manages members, skills and budgets.
    Admin,
    /// Also manages other owners.
    Owner,
}

/// Someone who has proved who they are, within one workspace.
#[derive(Clone)]
pub struct Actor {
    /// As it was when they did.
    pub workspace: Arc<Workspace>,
    /// Empty for an operator whose own member was removed. They can configure the workspace, and start no run.
    pub member: String,
    pub role: Role,
    /// Set if they came with an operator's login. No API token has an operator's rights.
    pub operator: Option<Operator>,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Admin => "admin",
            Self::Owner => "owner",
        }
    }

    pub(super) fn named(name: &str) -> Self {
        [Self::Owner, Self::Admin].into_iter().find(|role| role.name() == name).unwrap_or(Self::Member)
    }
}

impl Actor {
    pub fn of_member(workspace: Arc<Workspace>, member: &str) -> Option<Self> {
        let role = workspace.member(member)?.role;
        Some(Self { workspace, member: member.to_owned(), role, operator: None })
    }

    pub(super) fn of_operator(workspace: Arc<Workspace>, operator: &Operator) -> Option<Self> {
        workspace.operator_id.as_ref().filter(|id| **id == operator.id)?;
        let linked = workspace.members.iter().find(|member| member.operator_id.as_ref() == Some(&operator.id));
        let member = linked.map(|member| member.id.clone()).unwrap_or_default();
        Some(Self { workspace, member, role: Role::Owner, operator: Some(operator.clone()) })
    }

    pub fn is_admin(&self) -> bool {
        self.role >= Role::Admin
    }

    /// An entry for something that they are doing.
    pub fn audit(&self, action: &str, target: &str) -> Audit {
        match &self.operator {
            Some(operator) => operator.audit(action, target),
            None => Audit {
                actor: format!("member:{}", self.member),
                action: action.into(),
                target: target.into(),
                version: None,
            },
        }
    }
}
