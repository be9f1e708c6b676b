use std::sync::Arc;

use pier_model::{CustomMessage, Message, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Replacement;

/// A point between model requests, where the thread may safely grow.
pub struct Boundary<'a> {
    pub kind: BoundaryKind<'a>,
    pub outcome: Outcome,
    /// Entries to add. They must pass [`Host::context`](super::Host::context).
    pub entries: Vec<EntryDraft>,
    /// Asks for a model request even if the run would end here.
    pub keep_going: bool,
}

pub enum BoundaryKind<'a> {
    /// A reply and the results of its calls have been stored.
    TurnEnd {
        turn_index: usize,
        message: &'a Arc<Message>,
        message_entry_id: &'a str,
        tool_results: &'a [Arc<Message>],
        tool_result_entry_ids: &'a [String],
    },
    /// The run is about to end.
    BeforeSettle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Completed,
    Aborted,
    Error,
}

/// An entry that a plugin wants added. The JSON is Pi's `SessionBoundaryDraft`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum EntryDraft {
    Custom {
        custom_type: String,
        data: Option<Value>,
    },
    CustomMessage(CustomMessage),
    ContextEdit {
        target_id: String,
        replacement: Option<Replacement>,
    },
    /// Without a first kept entry, the summary replaces the whole context.
    Compaction {
        summary: String,
        first_kept_entry_id: Option<String>,
        details: Option<Value>,
        usage: Option<Usage>,
    },
}
