//! Changes to a session, before and after. The JSON is that of Pi's extension events.

use std::sync::Arc;

use pier_config::CompactionSettings;
use pier_model::{Message, Model, ThinkingLevel, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CompactionReason, Entry};

/// Why an instance starts or stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionReason {
    Startup,
    Quit,
    Reload,
    New,
    Resume,
    Fork,
}

/// A change that plugins may still cancel.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Proposal {
    #[serde(rename = "session_before_switch")]
    Switch {
        reason: SessionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        target_session_file: Option<String>,
    },
    #[serde(rename = "session_before_fork")]
    Fork { entry_id: String, position: &'static str },
    #[serde(rename = "session_before_tree")]
    Tree { preparation: TreePreparation },
    #[serde(rename = "session_before_compact")]
    Compact {
        preparation: CompactionPreparation,
        #[serde(skip_serializing_if = "Option::is_none")]
        custom_instructions: Option<String>,
        reason: CompactionReason,
        will_retry: bool,
    },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TreePreparation {
    pub target_id: String,
    pub old_leaf_id: Option<String>,
    pub common_ancestor_id: Option<String>,
    pub entries_to_summarize: Vec<Arc<Entry>>,
    pub user_wants_summary: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_instructions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace_instructions: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionPreparation {
    pub first_kept_entry_id: String,
    pub messages_to_summarize: Vec<Arc<Message>>,
    pub tokens_before: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_summary: Option<String>,
    pub settings: CompactionSettings,
}

/// A plugin's answer to a [`Proposal`].
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Verdict {
    pub cancel: bool,
    /// Takes the place of the summary that Pier would have the model write.
    #[serde(alias = "compaction")]
    pub summary: Option<Summary>,
    pub custom_instructions: Option<String>,
    pub replace_instructions: Option<bool>,
    pub label: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub summary: String,
    /// For a compaction that keeps something else than was proposed.
    pub first_kept_entry_id: Option<String>,
    pub details: Option<Value>,
    pub usage: Option<Usage>,
}

/// Something that plugins hear of and the user does not.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Notice {
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    SessionCompact {
        compaction_entry: Arc<Entry>,
        from_extension: bool,
        reason: CompactionReason,
        will_retry: bool,
    },
    SessionCompactFailed {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
        aborted: bool,
        will_retry: bool,
        from_extension: bool,
    },
    SessionTree {
        new_leaf_id: Option<String>,
        old_leaf_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        summary_entry: Option<Arc<Entry>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        from_extension: Option<bool>,
    },
    ModelSelect {
        model: Arc<Model>,
        #[serde(skip_serializing_if = "Option::is_none")]
        previous_model: Option<Arc<Model>>,
        source: &'static str,
    },
    ThinkingLevelSelect {
        level: ThinkingLevel,
        previous_level: ThinkingLevel,
    },
    /// One plugin's word to the others. `sender` lets it know its own.
    Broadcast {
        sender: u64,
        channel: String,
        data: Value,
    },
}
