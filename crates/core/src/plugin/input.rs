use std::sync::Arc;

use pier_model::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A message on its way into the thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    /// A user's message or a custom one.
    pub message: Arc<Message>,
    pub delivery: Delivery,
    /// Set on a user's message until the plugins have screened it.
    pub source: Option<Source>,
    /// Whether a leading `/name` means a command, a skill or a template.
    pub expands: bool,
}

/// When a message joins the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// Once the agent is idle, and sets it to work.
    Start,
    /// Once the current tool calls are done. For an idle agent, as `Start`.
    Steer,
    /// Once the agent would otherwise stop. For an idle agent, as `Start`.
    FollowUp,
    /// Beside the next message that sets the agent to work.
    NextTurn,
    /// As soon as it cannot come between a call and its result. It asks for no reply.
    Aside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A person, in Pi's word.
    Interactive,
    Extension,
}

/// The JSON is Pi's `SlashCommandInfo`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// `extension` for one that runs. A `prompt` or a `skill` only expands, when its input is screened.
    pub source: String,
    pub source_info: Value,
}

impl Command {
    pub(crate) fn runs(&self) -> bool {
        self.source == "extension"
    }
}
