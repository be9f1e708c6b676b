use std::sync::Arc;

use jiff::Timestamp;
use pier_model::{Content, CustomMessage, Message, ThinkingLevel, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A node in a thread's tree. Entries are never changed or removed. The JSON is Pi's `SessionEntry`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub body: EntryBody,
    pub id: String,
    pub parent_id: Option<String>,
    pub timestamp: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum EntryBody {
    Message {
        message: Arc<Message>,
    },
    ModelChange {
        provider: String,
        model_id: String,
    },
    ThinkingLevelChange {
        thinking_level: ThinkingLevel,
    },
    /// The summary stands for everything before the first kept entry.
    Compaction {
        summary: String,
        first_kept_entry_id: String,
        tokens_before: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(default)]
        from_hook: bool,
    },
    /// Stands for the branch that ended at `from_id`.
    BranchSummary {
        from_id: Option<String>,
        summary: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
        #[serde(default)]
        from_hook: bool,
    },
    /// Without a label, removes the target's.
    Label {
        target_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    SessionInfo {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// Spending that a plugin reports.
    Usage {
        kind: String,
        provider: String,
        model: String,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    /// A plugin's state. The model does not see it.
    Custom {
        custom_type: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        data: Option<Value>,
    },
    /// A plugin's message to the model.
    CustomMessage {
        custom_type: String,
        content: Content,
        display: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Value>,
    },
    /// Changes what the model sees of an earlier entry. Without a replacement, it sees nothing of it.
    ContextEdit {
        target_id: String,
        replacement: Option<Replacement>,
    },
    /// Bookkeeping that is no part of the tree. Plugins neither see nor add it.
    Marker(Marker),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "marker", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Marker {
    /// The thread starts a new tree, where Pi would start a new session file.
    Session { session_id: String },
    /// The thread goes on from this entry's parent.
    Leaf,
    /// A plugin chose these tools from among those.
    ActiveTools { active: Vec<String>, among: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    /// Text, or content in the form that the target's role has.
    pub content: Value,
}

impl EntryBody {
    pub(crate) fn of_message(message: Arc<Message>) -> Self {
        match message.as_ref() {
            Message::Custom(custom) => {
                let CustomMessage { custom_type, content, display, details, .. } = custom.clone();
                Self::CustomMessage { custom_type, content, display, details }
            }
            _ => Self::Message { message },
        }
    }
}
