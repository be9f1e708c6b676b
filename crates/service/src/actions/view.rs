use jiff::Timestamp;
use pier_store::ActionRecord;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Draft;
use crate::accounts::token;
use crate::{ServiceError, Workspace};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub id: String,
    /// The name of the tool that proposed it.
    pub kind: String,
    pub state: ActionState,
    /// Who asked, and who alone decides.
    pub member: String,
    pub run: String,
    pub thread: String,
    /// Exactly what is sent.
    pub payload: Value,
    /// Plain text.
    pub preview: String,
    /// Of the payload and the preview. An approval must repeat it.
    pub hash: String,
    /// For one that succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// For one that failed: a code of its kind's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ActionState {
    Pending,
    Expired,
    Rejected,
    /// Its member was removed, or its settings changed.
    Revoked,
    Sending,
    /// It may or may not have had its effect, and is never sent again.
    Unknown,
    Succeeded,
    Failed,
}

impl Action {
    pub(crate) fn of(record: &ActionRecord, workspace: &Workspace) -> Result<Self, ServiceError> {
        let Draft { payload, preview } = serde_json::from_str(&record.draft).map_err(ServiceError::internal)?;
        let expires_at = crate::time(record.expires_at);
        let state = match serde_json::from_value(record.state.as_str().into()).map_err(ServiceError::internal)? {
            ActionState::Pending if workspace.member(&record.member).is_none() => ActionState::Revoked,
            ActionState::Pending if expires_at <= Timestamp::now() => ActionState::Expired,
            state => state,
        };
        let outcome_if = |wanted| record.outcome.as_deref().filter(|_| state == wanted);
        let result = outcome_if(ActionState::Succeeded).map(serde_json::from_str).transpose();
        Ok(Self {
            id: record.id.clone(),
            kind: record.kind.clone(),
            state,
            member: record.member.clone(),
            run: record.run.clone(),
            thread: record.thread.clone(),
            payload,
            preview,
            hash: token::hash(&record.draft),
            result: result.map_err(ServiceError::internal)?,
            error: outcome_if(ActionState::Failed).map(Into::into),
            created_at: crate::time(record.created_at),
            expires_at,
        })
    }
}
