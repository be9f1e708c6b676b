//! Messages as plain text, so that the model summarises the conversation and does not join it.

use pier_model::{Block, Message, Part};
use serde_json::json;

use crate::history::ContextItem;

/// In bytes. What mattered in a long result or argument shows in what the model did next.
const LONGEST_TOOL_TEXT: usize = 2_000;

pub(super) fn write(items: &[ContextItem]) -> String {
    let mut lines = Vec::new();
    for item in items {
        match item.message.as_ref() {
            Message::User(message) => lines.push(format!("[user]\n{}", message.content.text())),
            Message::Custom(message) => lines.push(format!("[{}]\n{}", message.custom_type, message.content.text())),
            Message::CompactionSummary(message) => lines.push(earlier_note(&message.summary)),
            Message::BranchSummary(message) => lines.push(earlier_note(&message.summary)),
            Message::Assistant(reply) => lines.extend(reply.content.iter().filter_map(|block| match block {
                Block::Text(text) => Some(format!("[agent]\n{}", text.text)),
                Block::ToolCall(call) => Some(format!(
                    "[call to {}]\n{}",
                    call.name,
                    clip(&json!(call.arguments).to_string(), LONGEST_TOOL_TEXT)
                )),
                Block::Thinking(_) => None,
            })),
            Message::ToolResult(result) => {
                let (kind, text) = (if result.is_error { "error" } else { "result" }, Part::join_text(&result.content));
                lines.push(format!("[{kind} from {}]\n{}", result.tool_name, clip(&text, LONGEST_TOOL_TEXT)));
            }
            Message::System(_) => {}
        }
    }
    lines.join("\n\n")
}

pub(super) fn request(summary_so_far: &str, piece: &str) -> String {
    let earlier = if summary_so_far.is_empty() { String::new() } else { earlier_note(summary_so_far) + "\n\n" };
    format!("<transcript>\n{earlier}{piece}\n</transcript>\n\nWrite the hand-over note.")
}

fn earlier_note(summary: &str) -> String {
    format!("[earlier note]\n{summary}")
}

/// Keeps about `len` bytes of `text`, half from each end.
pub(super) fn clip(text: &str, len: usize) -> String {
    if text.len() <= len {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(len / 2), text.ceil_char_boundary(text.len() - len / 2));
    format!("{}\n[The middle is left out, to fit the context window.]\n{}", &text[..head], &text[tail..])
}
