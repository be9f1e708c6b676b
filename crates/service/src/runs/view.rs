//! A run as callers see it.

use jiff::Timestamp;
use pier_core::{Fault, FaultCode, RunReport, RunState};
use pier_model::Usage;
use pier_store::{RunPhase, RunView, StateFilter};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, Type};

use super::OpenQuestion;
use crate::ServiceError;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    /// The thread's name.
    pub thread: String,
    pub state: RunStatus,
    /// The first words of the prompt. Only lists have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headline: Option<String>,
    /// The answer. Empty until the run has ended.
    pub text: String,
    /// Pi's `Usage`: tokens, and their cost in US dollars. Zero until the run has ended.
    #[schema(value_type = Object)]
    pub usage: Usage,
    /// `code` and `message`, for a run that failed or was cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<RunError>)]
    pub error: Option<Fault>,
    /// Who asked. A run from the command line has nobody.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// For a child run, such as a helper: the run that started it, whose `usage` includes this one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
    /// What the run is waiting to be told. Lists of runs leave them out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub questions: Vec<OpenQuestion>,
}

/// Describes a [`Fault`].
#[derive(ToSchema)]
pub struct RunError {
    #[schema(schema_with = fault_codes)]
    pub code: String,
    pub message: String,
}

fn fault_codes() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(FaultCode::ALL.iter().map(|code| code.name())))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    /// It waits for a worker, or for the runs ahead of it in its thread.
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
}

impl RunStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }

    pub(super) fn filter(self) -> StateFilter {
        let ended = |state: RunState| StateFilter::Ended(state.name().into());
        match self {
            Self::Queued => StateFilter::Queued,
            Self::Running => StateFilter::Running,
            Self::Completed => ended(RunState::Completed),
            Self::Failed => ended(RunState::Failed),
            Self::Cancelled => ended(RunState::Cancelled),
        }
    }
}

impl Run {
    pub(super) fn of(stored: RunView) -> Result<Self, ServiceError> {
        let run = Self {
            id: stored.id,
            thread: stored.thread,
            state: if matches!(stored.state, RunPhase::Running) { RunStatus::Running } else { RunStatus::Queued },
            headline: None,
            text: String::new(),
            usage: Usage::default(),
            error: None,
            member: stored.member,
            request_id: stored.request_id,
            parent: stored.parent,
            created_at: crate::time(stored.created_at),
            finished_at: stored.finished_at.map(crate::time),
            questions: Vec::new(),
        };
        let Some(outcome) = stored.outcome else { return Ok(run) };
        let RunReport { state, text, usage, error, .. } = RunReport::from_stored(&outcome)?;
        let state = match state {
            RunState::Completed => RunStatus::Completed,
            RunState::Failed => RunStatus::Failed,
            RunState::Cancelled => RunStatus::Cancelled,
        };
        Ok(Self { state, text, usage, error, ..run })
    }
}
