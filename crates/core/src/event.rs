use std::sync::Arc;

use pier_model::{Message, StreamEvent, ThinkingLevel, Usage};
use serde::Serialize;
use serde_json::Value;

use crate::{Entry, ToolOutput};

/// Receives a session's events, in order. The run waits for it.
pub type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Something that happened in a run. The JSON is that of Pi's JSON mode.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    /// An attempt begins. A retry, or recovery from an overflow, begins another.
    AgentStart,
    AgentEnd {
        messages: Vec<Arc<Message>>,
        will_retry: bool,
    },
    /// The agent has stopped working. A plugin may still give it more.
    AgentSettled {
        aborted: bool,
    },
    TurnStart {
        /// Counts from zero in each attempt.
        #[serde(skip)]
        turn_index: usize,
    },
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    MessageStart {
        message: Arc<Message>,
    },
    /// A change to the reply that the last `MessageStart` began.
    MessageUpdate {
        usage: Usage,
        assistant_message_event: StreamEvent,
    },
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        #[serde(flatten)]
        call: CallLabel,
        args: Value,
    },
    ToolExecutionUpdate {
        #[serde(flatten)]
        call: CallLabel,
        args: Value,
        partial_result: ToolOutput,
    },
    ToolExecutionEnd {
        #[serde(flatten)]
        call: CallLabel,
        result: ToolOutput,
        is_error: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    QueueUpdate {
        steering: Vec<String>,
        follow_up: Vec<String>,
    },
    CompactionStart {
        reason: CompactionReason,
    },
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<CompactionResult>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
    EntryAppended {
        entry: Arc<Entry>,
    },
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    ThinkingLevelChanged {
        level: ThinkingLevel,
    },
    /// Goes to the user only: plugins do not observe it.
    ExtensionError(Problem),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CompactionReason {
    Manual,
    Threshold,
    Overflow,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionResult {
    pub summary: String,
    pub first_kept_entry_id: String,
    pub tokens_before: u64,
    pub estimated_tokens_after: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

/// Which call an event is about.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallLabel {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_call_id: Option<String>,
}

/// A plugin's failure that does not stop the run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    #[serde(rename = "extensionPath")]
    pub plugin: String,
    /// The event or activity in which it failed.
    pub event: String,
    pub error: String,
}
