use std::sync::Arc;

use pier_config::Secrets;
use pier_model::{Content, Image, Message, Part, UserMessage, now_ms};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fault, FaultCode};

/// In bytes.
pub const LARGEST_INPUT: usize = 32 << 20;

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
    /// The person's own words, where a front end keeps them apart from what it and the plugins make of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub words: Option<String>,
}

impl Input {
    /// What a person sent, without any secret in it.
    pub fn of_person(text: &str, images: Vec<Image>, delivery: Delivery, secrets: &Secrets) -> Result<Self, Fault> {
        if text.trim().is_empty() {
            return Err(Fault::new(FaultCode::InputInvalid, "the prompt is blank"));
        }
        if text.len() + images.iter().map(|image| image.data.len()).sum::<usize>() > LARGEST_INPUT {
            let problem = format!("the prompt is larger than {} MiB", LARGEST_INPUT >> 20);
            return Err(Fault::new(FaultCode::InputInvalid, problem));
        }
        let parts = std::iter::once(Part::text(secrets.redact(text))).chain(images.into_iter().map(Part::Image));
        let message = Message::User(UserMessage { content: Content::Parts(parts.collect()), timestamp: now_ms() });
        Ok(Self { message: Arc::new(message), delivery, source: Some(Source::Interactive), expands: true, words: None })
    }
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
