//! Keeps a thread within its model's window: old messages give way to a summary, and huge results are clipped.
//! The thread itself keeps everything. Only what the model reads gets shorter.

mod plan;
mod summary;
mod transcript;

use pier_model::Message;
use pier_store::Durability;

use crate::history::ContextItem;
use crate::run::Run;
use crate::{
    CompactionPreparation, CompactionReason, CompactionResult, EntryBody, Event, Fault, FaultCode, Notice, Proposal,
    Summary,
};
use plan::Plan;

impl Run {
    pub(crate) async fn compact_if_full(&self) -> Result<(), Fault> {
        if self.state.engine.policy.compaction.enabled && self.state.context_tokens() > self.context_limit() {
            match Box::pin(self.make_room(CompactionReason::Threshold)).await {
                // The request may fit all the same, and has its own recovery if it does not.
                Err(fault) if matches!(fault.code, FaultCode::ModelRejected | FaultCode::ModelUnavailable) => {}
                done => return done.map(drop),
            }
        }
        Ok(())
    }

    /// Returns whether the context got shorter.
    pub(crate) async fn make_room(&self, reason: CompactionReason) -> Result<bool, Fault> {
        let (_, Plan { first_kept, clips }) = self.plan(reason);
        let clipped = !clips.is_empty();
        let summarised = match first_kept {
            None => false,
            Some(_) => match self.compact(reason, None).await {
                // A plugin cancelled the summary.
                Err(fault) if fault.code == FaultCode::Cancelled && !self.stopper().is_cancelled() => false,
                done => done.map(|_| true)?,
            },
        };
        for clip in clips {
            self.journal.append(clip);
        }
        Ok(clipped || summarised)
    }

    /// Replaces all but the latest messages with a summary, by a plugin or else by the model.
    pub(crate) async fn compact(
        &self,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<CompactionResult, Fault> {
        self.tell(&Event::CompactionStart { reason });
        let mut from_extension = false;
        let result = self.write_summary(reason, instructions, &mut from_extension).await;
        let fault = result.as_ref().err();
        let aborted = fault.is_some_and(|fault| fault.code == FaultCode::Cancelled);
        let error_message = fault.filter(|_| !aborted).map(|fault| format!("Compaction failed: {fault}"));
        let will_retry = result.is_ok() && reason == CompactionReason::Overflow;
        self.tell(&Event::CompactionEnd {
            reason,
            will_retry,
            result: result.clone().ok(),
            aborted,
            error_message: error_message.clone(),
        });
        if result.is_err() {
            self.notify(Notice::SessionCompactFailed { reason, error_message, aborted, will_retry, from_extension })
                .await;
        }
        result
    }

    async fn write_summary(
        &self,
        reason: CompactionReason,
        custom_instructions: Option<String>,
        from_hook: &mut bool,
    ) -> Result<CompactionResult, Fault> {
        let (context, Plan { first_kept, .. }) = self.plan(reason);
        let first_kept = first_kept.ok_or_else(|| {
            let leaf = self.state.history().branch.entries().last().cloned();
            let is_done = leaf.is_some_and(|leaf| matches!(leaf.body, EntryBody::Compaction { .. }));
            let cause = if is_done { "Already compacted" } else { "Nothing to compact (session too small)" };
            Fault::new(FaultCode::InputInvalid, cause)
        })?;
        let (old, proposed_id, tokens_before) =
            (&context[..first_kept], &context[first_kept].entry.id, self.state.context_tokens());
        let mut messages_to_summarize: Vec<_> = old.iter().map(|item| item.message.clone()).collect();
        let previous_summary = match old[0].message.as_ref() {
            Message::CompactionSummary(previous) => Some(previous.summary.clone()),
            _ => None,
        };
        messages_to_summarize.drain(..usize::from(previous_summary.is_some()));
        let (first_kept_entry_id, settings) = (proposed_id.clone(), self.state.engine.policy.compaction);
        let preparation = CompactionPreparation {
            first_kept_entry_id,
            messages_to_summarize,
            tokens_before,
            previous_summary,
            settings,
        };
        let will_retry = reason == CompactionReason::Overflow;

        let verdict = self
            .propose(Proposal::Compact {
                preparation,
                custom_instructions: custom_instructions.clone(),
                reason,
                will_retry,
            })
            .await;
        *from_hook = verdict.summary.is_some();
        let Summary { summary, first_kept_entry_id, details, usage } = match verdict.summary {
            _ if verdict.cancel => return Err(Fault::new(FaultCode::Cancelled, "Compaction cancelled")),
            Some(summary) => summary,
            None => self.summarise(old, custom_instructions.as_deref(), false).await?,
        };
        let first_kept_entry_id = first_kept_entry_id.unwrap_or_else(|| proposed_id.clone());
        let compaction_entry = self.journal.append(EntryBody::Compaction {
            summary: self.state.engine.secrets.redact(&summary).into_owned(),
            first_kept_entry_id: first_kept_entry_id.clone(),
            tokens_before,
            details: details.clone(),
            usage,
            from_hook: *from_hook,
        });
        self.journal.note_progress();
        self.journal.commit(Durability::Written).await?;
        let estimated_tokens_after = self.state.context_tokens();
        self.notify(Notice::SessionCompact { compaction_entry, from_extension: *from_hook, reason, will_retry }).await;
        Ok(CompactionResult { summary, first_kept_entry_id, tokens_before, estimated_tokens_after, usage, details })
    }

    fn plan(&self, reason: CompactionReason) -> (Vec<ContextItem>, Plan) {
        let context = self.state.history().branch.context().to_vec();
        let plan =
            Plan::new(&context, self.context_limit(), self.state.engine.policy.compaction.keep_recent_tokens, reason);
        (context, plan)
    }

    /// The size at which compaction starts. A small window keeps a quarter free.
    fn context_limit(&self) -> u64 {
        let policy = &self.state.engine.policy;
        let window = self.state.models.model().map_or(u64::from(u32::MAX), |model| model.context_window);
        let limit = window - policy.compaction.reserve_tokens.min(window / 4);
        policy.context_cap.map_or(limit, |cap| cap.min(limit))
    }
}
