//! Lists of messages as deltas, so that each message crosses the pipe once.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use pier_model::{Content, Message, SystemMessage, Tool};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::guest::CallError;

/// A piece of a list, in terms of an earlier list.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Piece {
    /// A start and a count in the earlier list.
    Run(usize, usize),
    New(Arc<Message>),
}

// Derived, it would hide what is wrong with a message behind "did not match any variant".
impl<'de> Deserialize<'de> for Piece {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let piece = match Value::deserialize(deserializer)? {
            run @ Value::Array(_) => serde_json::from_value(run).map(|(start, count)| Self::Run(start, count)),
            message => serde_json::from_value(message).map(Self::New),
        };
        piece.map_err(de::Error::custom)
    }
}

pub fn delta(earlier: &[Arc<Message>], messages: &[Arc<Message>]) -> Vec<Piece> {
    let positions = LazyCell::new(|| earlier.iter().map(Arc::as_ptr).zip(0..).collect::<HashMap<_, usize>>());
    let mut pieces = Vec::new();
    let mut expected = 0;
    for message in messages {
        let found = match earlier.get(expected) {
            Some(next) if Arc::ptr_eq(next, message) || next == message => Some(expected),
            _ => positions.get(&Arc::as_ptr(message)).copied(),
        };
        match (found, pieces.last_mut()) {
            (Some(index), Some(Piece::Run(_, count))) if index == expected => *count += 1,
            (Some(index), _) => pieces.push(Piece::Run(index, 1)),
            (None, _) => pieces.push(Piece::New(message.clone())),
        }
        expected = found.unwrap_or(expected) + 1;
    }
    pieces
}

pub fn apply(earlier: &[Arc<Message>], pieces: Vec<Piece>) -> Result<Vec<Arc<Message>>, CallError> {
    let mut messages = Vec::with_capacity(earlier.len());
    for piece in pieces {
        match piece {
            Piece::New(message) => messages.push(message),
            Piece::Run(start, count) => {
                let run = earlier.get(start..).and_then(|rest| rest.get(..count));
                messages.extend_from_slice(run.ok_or_else(|| CallError::Invalid("messages it was not sent".into()))?);
            }
        }
    }
    Ok(messages)
}

/// A request as Pi's extensions see it, with the prompt and the tools in a leading message.
pub fn with_system_message(system: &str, tools: &[Arc<Tool>], messages: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let content = Content::Text(system.to_owned());
    let head = Message::System(SystemMessage { content, tools_added: tools.to_vec(), ..SystemMessage::default() });
    std::iter::once(Arc::new(head)).chain(messages.iter().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(range: std::ops::Range<usize>) -> Vec<Arc<Message>> {
        range.map(|number| Arc::new(Message::user(number.to_string()))).collect()
    }

    #[test]
    fn a_window_that_slides_sends_only_the_new_message() {
        let all = numbered(0..1000);
        assert_eq!(delta(&all[..999], &all[10..]), [Piece::Run(10, 989), Piece::New(all[999].clone())]);
    }

    #[test]
    fn applying_a_delta_gives_the_list_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let all = numbered(0..12);
        for _ in 0..500 {
            let mut pick = || (0..random.usize(..12)).map(|_| all[random.usize(..12)].clone()).collect::<Vec<_>>();
            let (earlier, later) = (pick(), pick());
            assert_eq!(apply(&earlier, delta(&earlier, &later)).unwrap(), later);
        }
    }

    #[test]
    fn a_run_past_the_end_is_refused() {
        assert!(apply(&numbered(0..2), vec![Piece::Run(1, usize::MAX)]).is_err());
    }
}
