use pier_model::Usage;
use serde::{Deserialize, Serialize};

use crate::{Fault, FaultCode};

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub id: String,
    pub state: RunState,
    /// The answer. A run that failed has none, unless the fault is that its answer was cut off.
    pub text: String,
    /// Of all the run's model requests, compaction included.
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Completed,
    Failed,
    Cancelled,
}

impl RunState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl RunReport {
    pub fn new(run_id: &str, error: Option<Fault>) -> Self {
        let state = match error.as_ref().map(|fault| fault.code) {
            None => RunState::Completed,
            Some(FaultCode::Cancelled | FaultCode::Superseded) => RunState::Cancelled,
            Some(_) => RunState::Failed,
        };
        Self { id: run_id.to_owned(), state, text: String::new(), usage: Usage::default(), error }
    }

    pub(crate) fn has_answer(&self) -> bool {
        self.error.is_none() || !self.text.is_empty()
    }

    /// Reads the outcome of a finished run.
    pub fn from_stored(outcome: &str) -> Result<Self, Fault> {
        serde_json::from_str(outcome).map_err(Fault::corrupt)
    }

    pub fn to_stored(&self) -> Result<String, Fault> {
        serde_json::to_string(self).map_err(Fault::corrupt)
    }
}
