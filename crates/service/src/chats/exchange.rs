//! What a chat is shown of a run's entries.

use pier_core::{Entry, EntryBody, RunReport};
use pier_model::{Message, StopReason};

use super::{ChatCommand, Chats, clip};
use crate::actions::OUTCOME_TYPE;
use crate::{ServiceError, Workspace};

const ENTRIES_AT_ONCE: u32 = 256;
/// In characters, of a message that is named as discarded or unanswered.
const LONGEST_QUOTE: usize = 80;

/// What a run's entries have for its letter.
pub(super) struct Exchange {
    /// A run that was given more while it answered has several.
    pub answers: Vec<String>,
    /// Quotes of the messages that came after the prompt, and that no reply has followed.
    pub unread: Vec<String>,
}

impl Chats<'_> {
    pub(super) async fn exchange(
        self,
        workspace: &Workspace,
        report: &RunReport,
        posted: &[String],
    ) -> Result<Exchange, ServiceError> {
        let (mut shown, mut unread, mut has_prompt, mut from) = (Vec::new(), Vec::new(), false, 0);
        loop {
            let page = self.0.store.run_entries(&workspace.id, &report.id, from, ENTRIES_AT_ONCE).await?;
            let Some(last) = page.last() else { break };
            from = last.seq + 1;
            for stored in &page {
                let Ok(entry) = serde_json::from_str::<Entry>(&stored.body) else { continue };
                shown.extend(shown_entry(&report.id, stored.seq, &entry));
                let EntryBody::Message { message } = &entry.body else { continue };
                match &**message {
                    Message::User(_) if std::mem::replace(&mut has_prompt, true) => {
                        unread.push(quote(message, workspace));
                    }
                    Message::Assistant(_) => unread.clear(),
                    _ => {}
                }
            }
        }
        // As when it was cut off, or came with a call that ended the run.
        let is_apart = !report.text.trim().is_empty() && !shown.iter().any(|(_, text)| *text == report.text);
        let unposted = shown.into_iter().filter(|(id, _)| !posted.contains(id)).map(|(_, text)| text);
        Ok(Exchange { answers: unposted.chain(is_apart.then(|| report.text.clone())).collect(), unread })
    }
}

/// The Markdown of an answer, or of a plugin's message to the person, and the id under which it is posted if it is
/// not left to the run's own letter.
pub fn shown_entry(run: &str, seq: u32, entry: &Entry) -> Option<(String, String)> {
    let text = match &entry.body {
        EntryBody::Message { message } => {
            let reply = message.as_assistant()?;
            (reply.stop_reason == StopReason::Stop && reply.tool_calls().next().is_none()).then(|| reply.text())?
        }
        EntryBody::CustomMessage { custom_type, content, display: true, .. } if custom_type != OUTCOME_TYPE => {
            content.text()
        }
        _ => return None,
    };
    (!text.trim().is_empty()).then(|| (format!("{run}:{seq}"), text))
}

/// The start of a person's message, as they typed it.
pub(super) fn quote(message: &Message, workspace: &Workspace) -> String {
    let Message::User(message) = message else { return String::new() };
    let text = ChatCommand::as_typed(&message.content.text());
    clip(&workspace.engine.secrets.redact(&text), LONGEST_QUOTE)
}
