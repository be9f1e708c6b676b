//! Keeps a thread within its model's window: old messages give way to a summary, and huge results are clipped.
//! The thread itself keeps everything. Only what the model reads gets shorter.

mod plan;
mod transcript;

use std::sync::Arc;

use pier_model::{Message, ModelErrorKind, StopReason, Usage};
use pier_store::Durability;

use crate::history::ContextItem;
use crate::run::{Audience, Backoff, Run};
use crate::tokens::{BYTES_PER_TOKEN, Size};
use crate::{CompactionReason, CompactionResult, EntryBody, Event, Fault, FaultCode, ModelInput};
use plan::Plan;

const INSTRUCTIONS: &str = include_str!("../../prompts/summarise.md");
/// In bytes. A model that cannot take this much transcript cannot write a summary.
const SMALLEST_PIECE: usize = 1_000;

impl Run<'_> {
    pub(crate) async fn compact_if_full(&self) -> Result<(), Fault> {
        if self.session.engine.policy.compaction.enabled && self.context_tokens() > self.context_limit() {
            match self.compact(CompactionReason::Threshold).await {
                // The request may fit all the same, and has its own recovery if it does not.
                Err(fault) if matches!(fault.code, FaultCode::ModelRejected | FaultCode::ModelUnavailable) => {}
                done => return done.map(drop),
            }
        }
        Ok(())
    }

    /// Returns whether the context got shorter.
    pub(crate) async fn compact(&self, reason: CompactionReason) -> Result<bool, Fault> {
        let context = self.session.state.history().context().to_vec();
        let (tokens_before, limit) = (self.context_tokens(), self.context_limit());
        let keep_recent = self.session.engine.policy.compaction.keep_recent_tokens;
        let Plan { first_kept, clips } = Plan::new(&context, limit, keep_recent, reason);
        let clipped = !clips.is_empty();
        for clip in clips {
            self.journal.append(clip);
        }
        let Some(first_kept) = first_kept else { return Ok(clipped) };

        self.tell(&Event::CompactionStart { reason });
        let result = self.summarise(&context[..first_kept], limit).await.map(|(summary, usage)| {
            let first_kept_entry_id = context[first_kept].entry.id.clone();
            self.journal.append(EntryBody::Compaction {
                summary: summary.clone(),
                first_kept_entry_id: first_kept_entry_id.clone(),
                tokens_before,
                details: None,
                usage: Some(usage),
            });
            self.journal.note_progress();
            CompactionResult {
                summary,
                first_kept_entry_id,
                tokens_before,
                estimated_tokens_after: self.context_tokens(),
                usage,
            }
        });
        self.journal.commit(Durability::Written).await?;

        let fault = result.as_ref().err().cloned();
        let aborted = fault.as_ref().is_some_and(|fault| fault.code == FaultCode::Cancelled);
        self.tell(&Event::CompactionEnd {
            reason,
            will_retry: result.is_ok() && reason == CompactionReason::Overflow,
            result: result.ok(),
            aborted,
            error_message: fault.as_ref().filter(|_| !aborted).map(ToString::to_string),
        });
        fault.map_or(Ok(true), Err)
    }

    /// Feeds the transcript to the model in pieces that fit, each with the summary so far.
    async fn summarise(&self, items: &[ContextItem], limit: u64) -> Result<(String, Usage), Fault> {
        let transcript = transcript::write(items);
        let mut rest = transcript.as_str();
        let mut piece_len = ((limit * BYTES_PER_TOKEN / 2) as usize).max(SMALLEST_PIECE);
        let (mut summary, mut usage, mut backoff) = (String::new(), Usage::default(), Backoff::new(self));
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(piece_len));
            let messages = vec![Arc::new(Message::user(transcript::request(&summary, piece)))];
            let input = ModelInput { system: INSTRUCTIONS.into(), tools: Vec::new(), messages };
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
        Ok((summary, usage))
    }

    fn context_tokens(&self) -> u64 {
        let (loadout, messages) = (self.loadout(), self.session.state.history().messages());
        Size::of(&loadout.system, &loadout.declarations, &messages).likely()
    }

    /// The size at which compaction starts. A small window keeps a quarter free.
    fn context_limit(&self) -> u64 {
        let (policy, window) = (&self.session.engine.policy, self.session.model().context_window);
        let limit = window - policy.compaction.reserve_tokens.min(window / 4);
        policy.context_cap.map_or(limit, |cap| cap.min(limit))
    }
}
