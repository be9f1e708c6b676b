//! What a run's stream carries, and the bookmark with which a reader resumes it.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{OpenQuestion, Run, RunStatus};
use crate::ServiceError;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunEvent {
    /// The run waits, or has been taken up.
    State { state: RunStatus },
    /// More of the reply that is arriving. Not stored.
    Text { delta: String },
    /// More of its reasoning. Not stored.
    Thinking { delta: String },
    /// An entry has joined the thread: Pi's `SessionEntry`.
    Entry {
        seq: u32,
        #[schema(value_type = Object)]
        entry: Box<RawValue>,
    },
    /// A tool call has begun, or has this output so far. Not stored.
    Tool { id: String, name: String, output: String },
    /// A plugin's word to the person. Not stored.
    Notice { level: String, text: String },
    /// The questions that are open now.
    Questions { questions: Vec<OpenQuestion> },
    /// The last event.
    End(Box<Run>),
}

impl RunEvent {
    /// Its `type`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::State { .. } => "state",
            Self::Text { .. } => "text",
            Self::Thinking { .. } => "thinking",
            Self::Entry { .. } => "entry",
            Self::Tool { .. } => "tool",
            Self::Notice { .. } => "notice",
            Self::Questions { .. } => "questions",
            Self::End(_) => "end",
        }
    }
}

/// How far a reader has got. As text it is an event's id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The reader has the run's entries before this one.
    pub(super) entry: u32,
    /// The place of the draft of which it has `text` and `thinking` bytes.
    pub(super) draft: u32,
    pub(super) text: u32,
    pub(super) thinking: u32,
}

impl Bookmark {
    pub(super) fn before_entry(entry: u32) -> Self {
        Self { entry, ..Self::default() }
    }
}

impl fmt::Display for Bookmark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { entry, text: 0, thinking: 0, .. } => write!(out, "{entry}"),
            Self { entry, draft, text, thinking } => write!(out, "{entry}-{draft}-{text}-{thinking}"),
        }
    }
}

impl FromStr for Bookmark {
    type Err = ServiceError;

    fn from_str(id: &str) -> Result<Self, ServiceError> {
        match id.splitn(4, '-').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[entry]) => Ok(Self::before_entry(entry)),
            Ok(&[entry, draft, text, thinking]) => Ok(Self { entry, draft, text, thinking }),
            _ => Err(ServiceError::invalid("Last-Event-ID is not the id of an event")),
        }
    }
}
