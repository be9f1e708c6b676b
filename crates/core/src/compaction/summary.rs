//! Has the model summarise messages.

use std::sync::Arc;

use pier_model::{Message, ModelErrorKind, StopReason, Usage};

use super::transcript;
use crate::history::ContextItem;
use crate::models::Audience;
use crate::run::{Backoff, Run};
use crate::tokens::BYTES_PER_TOKEN;
use crate::{Fault, FaultCode, ModelInput, Summary};

const INSTRUCTIONS: &str = include_str!("../../prompts/summarise.md");
/// In bytes. A model that cannot take this much transcript cannot write a summary.
const SMALLEST_PIECE: usize = 1_000;

impl Run {
    /// Feeds the transcript to the model in pieces that fit, each with the summary so far.
    /// `extra` joins Pier's own instructions, or with `replace` takes their place.
    pub(crate) async fn summarise(
        &self,
        items: &[ContextItem],
        extra: Option<&str>,
        replace: bool,
    ) -> Result<Summary, Fault> {
        let instructions = match extra {
            Some(extra) if replace => extra.to_owned(),
            Some(extra) => format!("{INSTRUCTIONS}\nAlso: {extra}"),
            None => INSTRUCTIONS.to_owned(),
        };
        let transcript = transcript::write(items);
        let mut rest = transcript.as_str();
        let mut piece_len = ((self.context_limit() * BYTES_PER_TOKEN / 2) as usize).max(SMALLEST_PIECE);
        let (mut summary, mut usage, mut backoff) = (String::new(), Usage::default(), Backoff::new(self));
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(piece_len));
            let messages = vec![Arc::new(Message::user(transcript::request(&summary, piece)))];
            let input = ModelInput { system: instructions.clone(), tools: Vec::new(), messages: Arc::new(messages) };
            let (reply, failure) = self.request(&input, Audience::Internal).await?;
            usage += reply.usage;
            match failure {
                Some(error) if backoff.wait(self, &error).await? => {}
                Some(error) if error.kind == ModelErrorKind::ContextOverflow && piece.len() > SMALLEST_PIECE => {
                    piece_len = piece.len() / 2;
                }
                Some(error) => {
                    backoff.end(self, Some(&error));
                    return Err(error.into());
                }
                None if reply.stop_reason == StopReason::Aborted => return Err(Fault::cancelled()),
                None if reply.stop_reason == StopReason::Length || reply.text().trim().is_empty() => {
                    return Err(Fault::new(FaultCode::ModelRejected, "the model gave no whole summary of the thread"));
                }
                None => {
                    std::mem::replace(&mut backoff, Backoff::new(self)).end(self, None);
                    (summary, rest) = (reply.text(), after);
                }
            }
        }
        Ok(Summary { summary, usage: Some(usage), ..Summary::default() })
    }
}
