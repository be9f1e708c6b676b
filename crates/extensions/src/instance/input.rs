//! Commands, and the `input` event.

use std::sync::Arc;

use pier_core::{Delivery, Input};
use pier_model::{Content, Message, Part, UserMessage};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::guest::CallError;
use crate::thread::Thread;

/// A user's message in the form that Pi's events have.
#[derive(Serialize, Deserialize)]
pub struct Prompted {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Part>,
}

impl Prompted {
    pub fn of(content: &Content) -> Self {
        let images = match content {
            Content::Parts(parts) => parts.iter().filter(|part| part.as_text().is_none()).cloned().collect(),
            Content::Text(_) => Vec::new(),
        };
        Self { text: content.text(), images }
    }
}

pub async fn run_command(thread: &Thread, index: usize, arguments: &str) {
    let Some(command) = thread.registry(|registry| registry.commands.get(index).cloned()) else { return };
    let run = async {
        let (seat, limit) = (thread.seat().await?, thread.time_limit());
        let call = seat.request("runCommand", json!({ "index": index, "args": arguments }))?;
        call.finish_by(seat.state.command_clock.after(limit), limit).await
    };
    let report = |error: CallError| {
        thread.report_for(&format!("command:{}", command.name), "command", &error.about("The command"))
    };
    run.await.unwrap_or_else(report);
}

/// Returns false if an extension has handled the input. A guard that cannot answer lets nothing through.
pub async fn screen(thread: &Thread, input: &mut Input) -> bool {
    #[derive(Deserialize)]
    #[serde(tag = "action", rename_all = "lowercase")]
    enum Outcome {
        Continue,
        Transform(Prompted),
        Handled,
    }

    let Message::User(UserMessage { content, timestamp }) = input.message.as_ref() else { return true };
    let is_wanted = thread.handles("input") || input.expands && content.text().starts_with('/');
    if thread.is_read_only() || !is_wanted {
        return true;
    }
    let mut event = json!(Prompted::of(content));
    (event["source"], event["expands"]) = (json!(input.source), json!(input.expands));
    if input.delivery != Delivery::Start && !thread.state().host.is_idle() {
        event["streamingBehavior"] = json!(input.delivery);
    }
    match thread.fire("input", event).await {
        Ok(Outcome::Continue) => {}
        Ok(Outcome::Transform(Prompted { text, images })) => {
            let content = Content::Parts(std::iter::once(Part::text(text)).chain(images).collect());
            input.message = Arc::new(Message::User(UserMessage { content, timestamp: *timestamp }));
        }
        Ok(Outcome::Handled) => return false,
        Err(error) => {
            thread.fail(&format!("The input handler of {}", thread.handlers("input")), &error);
            return false;
        }
    }
    true
}
