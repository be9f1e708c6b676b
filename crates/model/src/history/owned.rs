//! A repaired history as messages again, for a plugin's API.

use std::sync::Arc;

use super::{Call, Piece, Said, Step, Turn};
use crate::{AssistantMessage, Block, Content, Message, Part, Text, ToolCall, ToolResultMessage, UserMessage};

pub(crate) fn to_messages(turns: &[Turn]) -> Vec<Arc<Message>> {
    let mut messages = Vec::new();
    for turn in turns {
        match turn {
            Turn::User { pieces, timestamp, .. } => {
                let user = UserMessage { content: Content::Parts(parts(pieces)), timestamp: *timestamp };
                messages.push(Message::User(user));
            }
            Turn::Assistant(step) => {
                let content = step.blocks.iter().map(block).collect();
                messages.push(Message::Assistant(AssistantMessage { content, ..step.source.clone() }));
                messages.extend(step.calls().map(|call| Message::ToolResult(result(step, call))));
            }
        }
    }
    messages.into_iter().map(Arc::new).collect()
}

fn parts(pieces: &[Piece]) -> Vec<Part> {
    let part = |piece: &Piece| match piece {
        Piece::Text(text) => Part::text(&**text),
        Piece::Image(image) => Part::Image((*image).clone()),
    };
    pieces.iter().map(part).collect()
}

fn block(said: &Said) -> Block {
    match said {
        Said::Text { text, signature } => {
            Block::Text(Text { text: (*text).to_owned(), text_signature: signature.map(str::to_owned) })
        }
        Said::Thinking(thinking) => Block::Thinking((*thinking).clone()),
        Said::Call(call) => Block::ToolCall(ToolCall {
            id: call.id.to_string(),
            thought_signature: call.signature.map(str::to_owned),
            ..call.source.clone()
        }),
    }
}

fn result(step: &Step, call: &Call) -> ToolResultMessage {
    ToolResultMessage {
        tool_call_id: call.id.to_string(),
        tool_name: call.source.name.clone(),
        content: parts(&call.output),
        details: call.result.and_then(|result| result.details.clone()),
        usage: call.result.and_then(|result| result.usage),
        is_error: call.failed(),
        duration_ms: call.result.and_then(|result| result.duration_ms),
        timestamp: call.result.map_or(step.source.timestamp, |result| result.timestamp),
    }
}
