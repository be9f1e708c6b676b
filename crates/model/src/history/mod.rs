//! Turns any list of messages into a conversation that every provider accepts.
//!
//! The result borrows the messages' text. It starts and ends on the user's side, no two replies
//! touch, nothing is blank, and each call carries its one result. A longer thread repeats the
//! turns of a shorter one, so prompt caches keep working.

mod names;
mod owned;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use names::{Earlier, IdRule, legal_tool_name, provider_id};
pub(crate) use owned::to_messages;

use crate::{
    AssistantMessage, Block, Content, Image, Message, Modality, Model, Part, Thinking, ToolCall, ToolResultMessage,
};
use names::CallIds;

const CONTINUE: &str = "Continue.";
const INTERRUPTED: &str = "This call was interrupted before it returned a result. It may or may not have taken effect.";
const NO_OUTPUT: &str = "(no tool output)";
const NO_IMAGES: &str = "(image left out: this model reads only text)";
const UNREADABLE_IMAGE: &str = "(image left out: this model does not accept its format or size)";
const COMPACTED: &str = "The earlier part of this conversation was replaced by this summary:";
const BRANCHED: &str = "This conversation returned from another branch, summarised here:";

/// What one API accepts.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub ids: IdRule,
    pub image_types: &'static [&'static str],
    /// In bytes of base64.
    pub largest_image: usize,
}

impl Rules {
    pub const COMMON: Self = Self {
        ids: IdRule::Plain,
        image_types: &["image/png", "image/jpeg", "image/webp", "image/gif"],
        largest_image: 20 << 20,
    };
}

pub(crate) enum Turn<'a> {
    /// `is_string` if its content was given as one, and not as parts.
    User {
        pieces: Vec<Piece<'a>>,
        is_string: bool,
        timestamp: i64,
    },
    Assistant(Step<'a>),
}

pub(crate) enum Piece<'a> {
    Text(Cow<'a, str>),
    Image(&'a Image),
}

/// A reply that has text or a call, with the results of its calls.
pub(crate) struct Step<'a> {
    pub source: &'a AssistantMessage,
    /// Whether the model that is being asked wrote it. Only then does it have thinking and signatures.
    pub own: bool,
    pub blocks: Vec<Said<'a>>,
}

pub(crate) enum Said<'a> {
    /// Blank only when it is signed.
    Text {
        text: &'a str,
        signature: Option<&'a str>,
    },
    Thinking(&'a Thinking),
    Call(Call<'a>),
}

pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub signature: Option<&'a str>,
    pub source: &'a ToolCall,
    /// `None` if the call was interrupted.
    pub result: Option<&'a ToolResultMessage>,
    /// Never empty.
    pub output: Vec<Piece<'a>>,
}

pub(crate) fn repair<'a>(messages: &'a [Arc<Message>], model: &Model, rules: Rules) -> Vec<Turn<'a>> {
    repair_after(&Earlier::default(), messages, model, rules).0
}

/// Repairs one stretch of a thread. Unless it is the first, it must start with [a reply](is_reply).
/// Also gives what the next stretch must know of this one.
pub(crate) fn repair_after<'a>(
    earlier: &Earlier,
    messages: &'a [Arc<Message>],
    model: &Model,
    rules: Rules,
) -> (Vec<Turn<'a>>, CallIds<'a>) {
    let mut repair = Repair { model, rules, earlier, ids: earlier.next(rules.ids), turns: Vec::new(), answering: None };
    for message in messages {
        match &**message {
            Message::System(_) => {}
            Message::User(user) => repair.user(&user.content, matches!(user.content, Content::Text(_)), user.timestamp),
            Message::Custom(custom) => repair.user(&custom.content, false, custom.timestamp),
            Message::CompactionSummary(summary) => repair.summary(COMPACTED, &summary.summary, summary.timestamp),
            Message::BranchSummary(summary) => repair.summary(BRANCHED, &summary.summary, summary.timestamp),
            Message::Assistant(reply) => repair.assistant(reply),
            Message::ToolResult(result) => repair.result(result),
        }
    }
    repair.end_on_users_side();
    (repair.turns, repair.ids)
}

/// Whether the message becomes a turn of the model's.
pub(crate) fn is_reply(message: &Message) -> bool {
    message.as_assistant().is_some_and(says_something)
}

fn says_something(reply: &AssistantMessage) -> bool {
    let speaks = |block: &Block| match block {
        Block::Text(text) => !is_blank(&text.text),
        Block::Thinking(_) => false,
        Block::ToolCall(_) => true,
    };
    !reply.is_broken() && reply.content.iter().any(speaks)
}

struct Repair<'a, 'm> {
    model: &'m Model,
    rules: Rules,
    earlier: &'m Earlier,
    ids: CallIds<'a>,
    turns: Vec<Turn<'a>>,
    /// The turn of the latest reply, which is the only one that a result can belong to.
    answering: Option<usize>,
}

impl<'a> Repair<'a, '_> {
    fn user(&mut self, content: &'a Content, is_string: bool, timestamp: i64) {
        let pieces = match content {
            Content::Text(text) => Piece::unless_blank(text).into_iter().collect(),
            Content::Parts(parts) => self.pieces(parts),
        };
        if !pieces.is_empty() {
            self.turns.push(Turn::User { pieces, is_string, timestamp });
        }
    }

    fn summary(&mut self, lead: &str, summary: &str, timestamp: i64) {
        let text = format!("{lead}\n\n<summary>\n{summary}\n</summary>");
        self.turns.push(Turn::User { pieces: vec![Piece::Text(text.into())], is_string: false, timestamp });
    }

    fn assistant(&mut self, source: &'a AssistantMessage) {
        self.answering = None;
        if !says_something(source) {
            return;
        }
        let model = self.model;
        let own = source.model == model.id && source.provider == model.provider && source.api == model.api;
        let blocks = source.content.iter().filter_map(|block| self.said(block, own)).collect();
        self.end_on_users_side();
        self.answering = Some(self.turns.len());
        self.turns.push(Turn::Assistant(Step { source, own, blocks }));
    }

    fn said(&mut self, block: &'a Block, own: bool) -> Option<Said<'a>> {
        let if_own = |signature: &'a Option<String>| signature.as_deref().filter(|text| own && !text.is_empty());
        match block {
            Block::Text(text) => {
                let signature = if_own(&text.text_signature);
                (signature.is_some() || !is_blank(&text.text)).then_some(Said::Text { text: &text.text, signature })
            }
            Block::Thinking(thinking) => {
                let signed = if_own(&thinking.thinking_signature).is_some();
                (signed || (own && !thinking.redacted && !is_blank(&thinking.thinking)))
                    .then_some(Said::Thinking(thinking))
            }
            Block::ToolCall(source) => Some(Said::Call(Call {
                id: self.ids.assign(self.earlier, &source.id, own),
                name: legal_tool_name(&source.name),
                signature: if_own(&source.thought_signature),
                source,
                result: None,
                output: vec![Piece::Text(INTERRUPTED.into())],
            })),
        }
    }

    /// Calls that share an id take their results in order. A result without a call is dropped.
    fn result(&mut self, result: &'a ToolResultMessage) {
        let mut output = self.pieces(&result.content);
        if output.is_empty() {
            output.push(Piece::Text(NO_OUTPUT.into()));
        }
        let Some(Turn::Assistant(step)) = self.answering.and_then(|turn| self.turns.get_mut(turn)) else { return };
        let waiting = step.blocks.iter_mut().find_map(|block| match block {
            Said::Call(call) if call.result.is_none() && call.source.id == result.tool_call_id => Some(call),
            _ => None,
        });
        if let Some(call) = waiting {
            (call.result, call.output) = (Some(result), output);
        }
    }

    fn end_on_users_side(&mut self) {
        let timestamp = match self.turns.last() {
            None if self.earlier.exists() => return,
            None => 0,
            Some(Turn::Assistant(step)) if step.calls().next().is_none() => step.source.timestamp,
            Some(_) => return,
        };
        self.turns.push(Turn::User { pieces: vec![Piece::Text(CONTINUE.into())], is_string: false, timestamp });
    }

    fn pieces(&self, parts: &'a [Part]) -> Vec<Piece<'a>> {
        let fits = |image: &Image| {
            self.rules.image_types.contains(&image.mime_type.as_str())
                && (1..=self.rules.largest_image).contains(&image.data.len())
        };
        let piece = |part: &'a Part| match part {
            Part::Text(text) => Piece::unless_blank(&text.text),
            Part::Image(_) if !self.model.input.contains(&Modality::Image) => Some(Piece::Text(NO_IMAGES.into())),
            Part::Image(image) if fits(image) => Some(Piece::Image(image)),
            Part::Image(_) => Some(Piece::Text(UNREADABLE_IMAGE.into())),
        };
        parts.iter().filter_map(piece).collect()
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

impl<'a> Piece<'a> {
    fn unless_blank(text: &'a str) -> Option<Self> {
        (!is_blank(text)).then_some(Self::Text(text.into()))
    }
}

impl<'a> Step<'a> {
    pub fn calls(&self) -> impl Iterator<Item = &Call<'a>> {
        self.blocks.iter().filter_map(|block| match block {
            Said::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The blocks up to the last call or visible text, for APIs that refuse thinking that leads nowhere.
    pub fn concluded(&self) -> &[Said<'a>] {
        let concludes = |block: &Said| match block {
            Said::Text { text, .. } => !is_blank(text),
            Said::Thinking(_) => false,
            Said::Call(_) => true,
        };
        &self.blocks[..self.blocks.iter().rposition(concludes).map_or(0, |last| last + 1)]
    }
}

impl Call<'_> {
    pub fn failed(&self) -> bool {
        self.result.is_none_or(|result| result.is_error)
    }

    /// The text of the output, for APIs that take its images elsewhere. Never empty.
    pub fn texts(&self) -> Vec<&str> {
        let texts = self.output.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(&**text),
            Piece::Image(_) => None,
        });
        Some(texts.collect::<Vec<_>>()).filter(|texts| !texts.is_empty()).unwrap_or_else(|| vec!["(see the image)"])
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.output.iter().filter_map(|piece| match piece {
            Piece::Image(image) => Some(*image),
            Piece::Text(_) => None,
        })
    }
}
