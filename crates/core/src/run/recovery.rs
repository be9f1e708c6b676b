//! What a run does about a failed model request.

use std::sync::Arc;
use std::time::Duration;

use pier_config::RetrySettings;
use pier_model::{Content, Message, ModelError, ModelErrorKind, Part};
use serde_json::json;

use super::Run;
use crate::history::ContextItem;
use crate::{CompactionReason, EntryBody, Event, Fault, FaultCode, Replacement};

/// Each compaction after an overflow about halves what is kept, and a local server's real window
/// can be a hundredth of the one that it was declared with.
const OVERFLOW_LIMIT: u32 = 10;
/// A provider that asks for a longer wait is out of quota, not busy.
const LONGEST_REQUESTED_WAIT: Duration = Duration::from_secs(600);

pub(super) struct Recovery<'a> {
    run: &'a Run,
    backoff: Backoff,
    overflows: u32,
}

/// Counts failures in a row.
pub(crate) struct Backoff {
    settings: RetrySettings,
    retries: u32,
}

impl<'a> Recovery<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, backoff: Backoff::new(run), overflows: 0 }
    }

    pub fn will_retry(&self, error: &ModelError) -> bool {
        self.backoff.allows(error)
    }

    pub fn succeeded(&mut self) {
        self.backoff.end(self.run, None);
        self.start_afresh();
    }

    pub fn start_afresh(&mut self) {
        *self = Self::new(self.run);
    }

    /// Does what may let the request succeed, and returns whether to make it again.
    pub async fn mend(&mut self, error: &ModelError) -> Result<bool, Fault> {
        let run = self.run;
        if self.backoff.wait(run, error).await? {
            return Ok(true);
        }
        let mended = match error.kind {
            ModelErrorKind::ContextOverflow if run.state.engine.policy.compaction.enabled => {
                self.overflows += 1;
                self.overflows <= OVERFLOW_LIMIT && run.make_room(CompactionReason::Overflow).await?
            }
            ModelErrorKind::Rejected if error.message.to_lowercase().contains("image") => self.remove_images(error),
            ModelErrorKind::Rejected if error.message.contains("HTTP 400") => self.remove_refused_results(error),
            _ => false,
        };
        if !mended {
            self.backoff.end(run, Some(error));
        }
        Ok(mended)
    }

    /// A filter may object to a tool's result. If the thread was refused before, and still is with new input,
    /// the results that no reply has followed give way to a note.
    fn remove_refused_results(&self, error: &ModelError) -> bool {
        let context = self.run.state.history().branch.context().to_vec();
        let unanswered = context.iter().rev().take_while(|item| item.message.as_assistant().is_none());
        let is_unedited = |item: &&ContextItem| matches!(&item.entry.body, EntryBody::Message { message } if Arc::ptr_eq(message, &item.message));
        let results: Vec<_> =
            unanswered.filter(|item| matches!(*item.message, Message::ToolResult(_))).filter(is_unedited).collect();
        if results.is_empty() || self.run.state.history().branch.refusals_in_a_row() < 2 {
            return false;
        }
        for item in results {
            let content = format!("[This result was removed, because the provider said: {error}]").into();
            self.run.journal.append(EntryBody::ContextEdit {
                target_id: item.entry.id.clone(),
                replacement: Some(Replacement { content }),
            });
        }
        true
    }

    /// Providers do not say in any common way which image they refuse, so all give way to a note.
    fn remove_images(&self, error: &ModelError) -> bool {
        let note = Part::text(format!("[An image was removed here, because the provider said: {error}]"));
        let context = self.run.state.history().branch.context().to_vec();
        let mut removed = false;
        for item in context {
            let parts = match item.message.as_ref() {
                Message::ToolResult(result) => &result.content,
                Message::User(pier_model::UserMessage { content: Content::Parts(parts), .. })
                | Message::Custom(pier_model::CustomMessage { content: Content::Parts(parts), .. }) => parts,
                _ => continue,
            };
            if parts.iter().any(|part| part.as_text().is_none()) {
                let kept: Vec<_> =
                    parts.iter().map(|part| if part.as_text().is_some() { part } else { &note }).collect();
                let replacement = Some(Replacement { content: json!(kept) });
                self.run.journal.append(EntryBody::ContextEdit { target_id: item.entry.id.clone(), replacement });
                removed = true;
            }
        }
        removed
    }
}

impl Run {
    /// Input that cannot be sent, or not paid for, would fail or burden every later run too.
    /// It stays in the thread, out of the model's sight.
    pub(super) fn set_aside_unanswered_input(&self, fault: &mut Fault) {
        use FaultCode::{ContextOverflow, ModelRejected, MonthBudgetExceeded, RunBudgetExceeded};
        if !matches!(fault.code, ContextOverflow | ModelRejected | RunBudgetExceeded | MonthBudgetExceeded) {
            return;
        }
        let context = self.state.history().branch.context().to_vec();
        let unanswered: Vec<_> = context.iter().rev().take_while(|item| item.is_input()).collect();
        for item in &unanswered {
            self.journal.append(EntryBody::ContextEdit { target_id: item.entry.id.clone(), replacement: None });
        }
        if !unanswered.is_empty() {
            fault.message.push_str(" (later runs of the thread will not see this prompt)");
        }
    }
}

impl Backoff {
    pub fn new(run: &Run) -> Self {
        Self { settings: run.state.engine.policy.retry, retries: 0 }
    }

    /// Waits before the next try, or returns false at once if there is to be none.
    pub async fn wait(&mut self, run: &Run, error: &ModelError) -> Result<bool, Fault> {
        if !self.allows(error) {
            return Ok(false);
        }
        let RetrySettings { base_delay_ms, max_agent_delay_ms, max_retries, .. } = self.settings;
        let doubled = base_delay_ms.saturating_mul(2_u64.saturating_pow(self.retries));
        // Jitter keeps runs that failed together from returning together.
        let jittered = doubled.saturating_add(fastrand::u64(..=doubled / 8)).min(max_agent_delay_ms);
        let delay = Duration::from_millis(jittered).max(error.retry_after.unwrap_or_default());
        self.retries += 1;
        run.tell(&Event::AutoRetryStart {
            attempt: self.retries,
            max_attempts: max_retries,
            delay_ms: delay.as_millis() as u64,
            error_message: error.message.clone(),
        });
        run.stopper().unless_cancelled(tokio::time::sleep(delay)).await.map(|()| true)
    }

    /// Reports how the retries turned out, if there were any.
    pub fn end(&self, run: &Run, error: Option<&ModelError>) {
        if self.retries > 0 {
            let final_error = error.map(ToString::to_string);
            run.tell(&Event::AutoRetryEnd { success: error.is_none(), attempt: self.retries, final_error });
        }
    }

    fn allows(&self, error: &ModelError) -> bool {
        self.settings.enabled
            && self.retries < self.settings.max_retries
            && error.kind == ModelErrorKind::Transient
            && error.retry_after.is_none_or(|wait| wait <= LONGEST_REQUESTED_WAIT)
    }
}
