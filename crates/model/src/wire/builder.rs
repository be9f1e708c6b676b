//! Assembles a reply, and the events that describe it, from any API's deltas.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::history::{is_blank, legal_tool_name, provider_id};
use crate::{
    AssistantMessage, Block, Model, ModelError, ModelErrorKind, Request, StopReason, StreamEvent, Text, Thinking,
    ToolCall, Usage,
};

const CUT_OFF: &str = "the arguments were cut off before their end";

/// A block of the reply that can still grow.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot(usize);

struct Draft {
    /// Its place in the message. A call whose id has been used may prove to be a repeat, so it and
    /// the calls after it get no place, and no events, until the reply ends.
    place: Option<usize>,
    call: Option<CallDraft>,
    open: bool,
}

#[derive(Default)]
pub(super) struct CallDraft {
    pub id: String,
    pub name: String,
    pub arguments: String,
    signature: Option<String>,
}

pub(super) struct Builder {
    model: Arc<Model>,
    message: AssistantMessage,
    drafts: Vec<Draft>,
    events: VecDeque<StreamEvent>,
    call_ids: HashSet<String>,
    holding_calls: bool,
    /// The name that the model was given, and the real one, of each tool whose name is not legal.
    aliases: Vec<(String, String)>,
    stop: Option<StopReason>,
    /// The bytes of text, thinking and arguments so far.
    pub written: usize,
}

impl Builder {
    pub fn new(model: Arc<Model>, request: Request) -> Self {
        let aliases = request.tools.iter().filter_map(|tool| match legal_tool_name(&tool.name) {
            Cow::Owned(alias) => Some((alias, tool.name.clone())),
            Cow::Borrowed(_) => None,
        });
        Self {
            message: AssistantMessage { thinking_level: Some(request.thinking), ..AssistantMessage::pending(&model) },
            model,
            drafts: Vec::new(),
            events: VecDeque::new(),
            call_ids: HashSet::new(),
            holding_calls: false,
            aliases: aliases.collect(),
            stop: None,
            written: 0,
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn message(&self) -> &AssistantMessage {
        &self.message
    }

    pub fn next_event(&mut self) -> Option<StreamEvent> {
        self.events.pop_front()
    }

    pub fn identify(&mut self, response_id: &str, model: &str) {
        if self.message.response_id.is_none() && !response_id.is_empty() {
            self.message.response_id = Some(response_id.to_owned());
        }
        if self.message.response_model.is_none() && !model.is_empty() && model != self.model.id {
            self.message.response_model = Some(model.to_owned());
        }
    }

    /// Sets the token counts, and prices them.
    pub fn count(&mut self, tokens: Usage) {
        self.message.usage = tokens.priced(&self.model.cost);
    }

    /// Replaces the estimated total with what the provider says that it charged.
    pub fn charge(&mut self, dollars: f64) {
        self.message.usage.cost.total = dollars;
    }

    /// Records that the model stopped by itself, or at its token limit.
    pub fn stop(&mut self, reason: StopReason, raw: Option<&str>) {
        self.message.raw_stop_reason = raw.map(str::to_owned);
        self.stop = Some(reason);
    }

    pub fn has_stopped(&self) -> bool {
        self.stop.is_some()
    }

    pub fn open_text(&mut self) -> Slot {
        let place = self.place(Block::Text(Text::default()));
        self.open(Some(place), None)
    }

    pub fn open_thinking(&mut self, redacted: bool) -> Slot {
        let place = self.place(Block::Thinking(Thinking { redacted, ..Thinking::default() }));
        self.open(Some(place), None)
    }

    pub fn open_call(&mut self, id: &str, name: &str) -> Slot {
        let call = CallDraft { id: id.to_owned(), name: name.to_owned(), ..CallDraft::default() };
        self.holding_calls |= !id.is_empty() && !self.call_ids.insert(provider_id(id).to_owned());
        let started =
            ToolCall { id: self.call_id(id, self.drafts.len()), name: self.tool(name), ..ToolCall::default() };
        let place = (!self.holding_calls).then(|| self.place(Block::ToolCall(started)));
        self.open(place, Some(call))
    }

    /// The call in `slot`, as the model has spelled it so far.
    pub fn call(&mut self, slot: Slot) -> Option<&mut CallDraft> {
        self.drafts[slot.0].call.as_mut()
    }

    /// The text, the thinking or the arguments so far.
    pub fn content(&self, slot: Slot) -> &str {
        let draft = &self.drafts[slot.0];
        match (&draft.call, draft.place.map(|place| &self.message.content[place])) {
            (Some(call), _) => &call.arguments,
            (_, Some(Block::Text(text))) => &text.text,
            (_, Some(Block::Thinking(thinking))) => &thinking.thinking,
            _ => "",
        }
    }

    pub fn append(&mut self, slot: Slot, delta: &str) {
        let draft = &mut self.drafts[slot.0];
        if delta.is_empty() || !draft.open {
            return;
        }
        self.written += delta.len();
        if let Some(call) = &mut draft.call {
            call.arguments.push_str(delta);
        }
        let Some(content_index) = draft.place else { return };
        self.events.push_back(match &mut self.message.content[content_index] {
            Block::Text(text) => {
                text.text.push_str(delta);
                StreamEvent::TextDelta { content_index, delta: delta.to_owned() }
            }
            Block::Thinking(thinking) => {
                thinking.thinking.push_str(delta);
                StreamEvent::ThinkingDelta { content_index, delta: delta.to_owned() }
            }
            Block::ToolCall(_) => StreamEvent::ToolcallDelta { content_index, delta: delta.to_owned() },
        });
    }

    /// The block's signature, to set or to extend. A call's counts only until the call is closed.
    pub fn signature(&mut self, slot: Slot) -> Option<&mut Option<String>> {
        let draft = &mut self.drafts[slot.0];
        match (&mut draft.call, draft.place.map(|place| &mut self.message.content[place])) {
            (Some(call), _) => Some(&mut call.signature),
            (_, Some(Block::Text(text))) => Some(&mut text.text_signature),
            (_, Some(Block::Thinking(thinking))) => Some(&mut thinking.thinking_signature),
            _ => None,
        }
    }

    /// Replaces the block's signature, unless `signature` is empty.
    pub fn sign(&mut self, slot: Slot, signature: &str) {
        if let Some(field) = self.signature(slot).filter(|_| !signature.is_empty()) {
            *field = Some(signature.to_owned());
        }
    }

    /// Ends a block before the reply ends. A call without arguments stays open: only the stop
    /// reason tells whether it has none or was cut off.
    pub fn close(&mut self, slot: Slot) {
        let draft = &self.drafts[slot.0];
        if draft.place.is_some() && draft.call.as_ref().is_none_or(|call| !is_blank(&call.arguments)) {
            self.end(slot, false);
        }
    }

    /// Ends the reply. It is an error if the model never stopped.
    pub fn finish(&mut self) -> Result<(), ModelError> {
        let early = || ModelError::new(ModelErrorKind::Transient, "the reply ended before it was complete");
        let stop = self.stop.ok_or_else(early)?;
        let usage = self.message.usage;
        // Some servers cut an input that is too long down to the window, and then have no room to answer.
        if stop == StopReason::Length && usage.output == 0 && usage.total_tokens >= self.model.context_window / 100 * 99
        {
            return Err(ModelError::new(ModelErrorKind::ContextOverflow, "the input fills the context window"));
        }
        for index in 0..self.drafts.len() {
            self.end(Slot(index), stop == StopReason::Length && index + 1 == self.drafts.len());
        }
        let has_calls = self.message.tool_calls().next().is_some();
        self.message.stop_reason = if stop == StopReason::Stop && has_calls { StopReason::ToolUse } else { stop };
        Ok(())
    }

    fn open(&mut self, place: Option<usize>, call: Option<CallDraft>) -> Slot {
        self.drafts.push(Draft { place, call, open: true });
        Slot(self.drafts.len() - 1)
    }

    fn place(&mut self, block: Block) -> usize {
        let content_index = self.message.content.len();
        self.events.push_back(match &block {
            Block::Text(_) => StreamEvent::TextStart { content_index },
            Block::Thinking(_) => StreamEvent::ThinkingStart { content_index },
            Block::ToolCall(call) => {
                StreamEvent::ToolcallStart { content_index, id: call.id.clone(), tool_name: call.name.clone() }
            }
        });
        self.message.content.push(block);
        content_index
    }

    fn end(&mut self, slot: Slot, at_token_limit: bool) {
        let draft = &mut self.drafts[slot.0];
        if !std::mem::take(&mut draft.open) {
            return;
        }
        let place = match (draft.place, draft.call.take()) {
            (place, Some(call)) => self.settle(slot, place, call, at_token_limit),
            (place, None) => place,
        };
        let Some(content_index) = place else { return };
        self.events.push_back(match &self.message.content[content_index] {
            Block::Text(text) => StreamEvent::TextEnd { content_index, content: text.text.clone() },
            Block::Thinking(thinking) => StreamEvent::ThinkingEnd { content_index, content: thinking.thinking.clone() },
            Block::ToolCall(call) => StreamEvent::ToolcallEnd { content_index, tool_call: call.clone() },
        });
    }

    /// Puts a whole call in the message and returns its place, unless it is a repeat.
    fn settle(&mut self, slot: Slot, place: Option<usize>, draft: CallDraft, at_token_limit: bool) -> Option<usize> {
        let arguments = read_arguments(&draft.arguments, at_token_limit);
        let call = ToolCall {
            id: self.call_id(&draft.id, slot.0),
            name: self.tool(&draft.name),
            arguments_error: arguments.as_ref().err().cloned(),
            arguments: arguments.unwrap_or_default(),
            thought_signature: draft.signature,
        };
        if let Some(place) = place {
            self.message.content[place] = Block::ToolCall(call);
            return Some(place);
        }
        if self.message.tool_calls().any(|earlier| call.repeats(earlier)) {
            return None;
        }
        let content_index = self.place(Block::ToolCall(call));
        self.events.push_back(StreamEvent::ToolcallDelta { content_index, delta: draft.arguments });
        Some(content_index)
    }

    fn call_id(&self, given: &str, slot: usize) -> String {
        if given.is_empty() { format!("call_{:x}_{slot}", self.message.timestamp) } else { given.to_owned() }
    }

    fn tool(&self, name: &str) -> String {
        self.aliases.iter().find(|(alias, _)| alias == name).map_or(name, |(_, real)| real).to_owned()
    }
}

/// Arguments are taken exactly as they came or not at all: a mended `write` would lose the end of a file.
fn read_arguments(text: &str, at_token_limit: bool) -> Result<Map<String, Value>, String> {
    if is_blank(text) {
        return if at_token_limit { Err(CUT_OFF.to_owned()) } else { Ok(Map::new()) };
    }
    match serde_json::from_str(text) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("the arguments are not a JSON object".to_owned()),
        Err(error) if error.is_eof() => Err(CUT_OFF.to_owned()),
        Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
    }
}
