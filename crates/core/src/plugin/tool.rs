use std::collections::HashMap;
use std::sync::Arc;

use pier_model::{Part, Tool, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub tool: Arc<Tool>,
    /// One line for the system prompt's list of tools. A tool without one is not listed there.
    pub prompt_snippet: Option<String>,
    /// Rules that join the system prompt while the tool is offered.
    pub prompt_guidelines: Vec<String>,
    /// A reply that calls this tool has all its calls run one after another.
    pub sequential: bool,
    pub replay: Replay,
    pub exposure: Exposure,
    /// Whether it is offered without a plugin having to turn it on.
    pub default_active: bool,
    /// One of the host's file and shell tools. A move in the tree turns it on only if the branch has it on.
    pub is_core: bool,
    /// It has a validator of its own, so its arguments are neither coerced nor checked against its schema.
    pub checks_own_input: bool,
}

impl ToolSpec {
    /// An ordinary tool: offered, run side by side with others, and never run twice.
    pub fn new(tool: Tool) -> Self {
        Self {
            tool: Arc::new(tool),
            prompt_snippet: None,
            prompt_guidelines: Vec::new(),
            sequential: false,
            replay: Replay::Unsafe,
            exposure: Exposure::Direct,
            default_active: true,
            is_core: false,
            checks_own_input: false,
        }
    }
}

/// Who may call a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exposure {
    /// The model and other tools, while it is active.
    Direct,
    /// The model, while it is active.
    ModelOnly,
    /// Other tools. The model only if a plugin turns it on.
    #[serde(alias = "codemode")]
    Deferred,
    Hidden,
}

/// Edits to the declarations of the active tools.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadoutChanges {
    /// By tool name.
    pub descriptions: HashMap<String, String>,
    /// Tools that stay active but that the model is not shown.
    pub hidden_declarations: Vec<String>,
}

/// A call, as hooks see it.
#[derive(Clone, Copy)]
pub struct CallRef<'a> {
    pub call: &'a ToolCall,
    /// The id of the call whose tool made this one.
    pub parent: Option<&'a str>,
}

/// What becomes of a call that a crash cut off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Replay {
    /// It may have had its effect, so the model is told that it was interrupted.
    #[default]
    Unsafe,
    /// It runs again.
    Safe,
}

/// A call's place in the ledger. Unlike the provider's id it is unique, and a call that runs again keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallKey {
    pub run: String,
    pub step: u32,
    pub position: u32,
}

pub struct ToolInvocation {
    pub id: String,
    /// `None` for a call that another tool makes.
    pub key: Option<CallKey>,
    pub name: String,
    /// Coerced and validated unless the tool checks its own input, then edited by hooks.
    pub arguments: Value,
    /// Fires when the run is stopped. The tool then has a short time to return before its future is dropped.
    pub cancel: CancellationToken,
    pub progress: Progress,
}

/// Receives a running tool's partial output. It never blocks.
pub type Progress = Arc<dyn Fn(ToolOutput) + Send + Sync>;

/// The JSON is Pi's `AgentToolResult`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolOutput {
    /// What the model reads.
    pub content: Vec<Part>,
    /// Stored with the result for plugins and displays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// The run ends without another model request when every call of a reply asks for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub terminate: bool,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Part::text(text)], ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, details: Some(Value::Object(serde_json::Map::new())), ..Self::text(text) }
    }
}

/// A hook's refusal of a call. The model reads the reason.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Veto {
    pub reason: Option<String>,
    pub terminate: bool,
}
