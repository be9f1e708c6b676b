use std::collections::BTreeMap;

use serde_json::Value;

use crate::Wire;

/// A request that the stand-in accepted.
#[derive(Clone, Debug)]
pub struct Seen {
    pub wire: Wire,
    /// The request's target, such as `/v1/messages`.
    pub path: String,
    /// By lowercase name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub model: String,
    pub system: String,
    pub tools: Vec<SeenTool>,
    pub max_tokens: Option<u64>,
    pub turns: Vec<Turn>,
    /// The base64 of every image, wherever it was.
    pub images: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SeenTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// A message as it reads on any wire. Several texts in one are joined by line breaks.
#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    User(String),
    Assistant { text: String, calls: Vec<Call> },
    ToolResult { id: String, text: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl Seen {
    /// The texts of the user messages.
    pub fn prompts(&self) -> Vec<&str> {
        self.turns
            .iter()
            .filter_map(|turn| if let Turn::User(text) = turn { Some(text.as_str()) } else { None })
            .collect()
    }

    /// The texts of the tool results that follow the last user message.
    pub fn latest_results(&self) -> Vec<&str> {
        let start = self.turns.iter().rposition(|turn| matches!(turn, Turn::User(_))).unwrap_or(0);
        let results = self.turns[start..].iter().filter_map(|turn| match turn {
            Turn::ToolResult { text, .. } => Some(text.as_str()),
            _ => None,
        });
        results.collect()
    }
}
