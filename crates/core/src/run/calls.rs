//! A reply's tool calls. Each is checked, recorded, run and answered, and none that may have run runs again.

use std::sync::Arc;

use futures_util::future::try_join_all;
use pier_model::{Message, StopReason, ToolCall, ToolResultMessage, now_ms};
use pier_store::Durability;
use serde_json::Value;

use super::Run;
use super::invoke::{Answer, INTERRUPTED, NEVER_STARTED};
use super::journal::CallRecord;
use crate::history::Step;
use crate::session::{Loadout, OfferedTool};
use crate::{CallKey, CallRef, EntryBody, Fault, Replay, ToolOutput};

const CUT_OFF: &str = "This call did not run: the reply reached its output limit, so the arguments may be incomplete.";
const LONGEST_QUICK_CALL_MS: u64 = 20;

/// A call and its place in the ledger.
#[derive(Clone, Copy)]
struct Call<'a> {
    step: u32,
    position: u32,
    call: &'a ToolCall,
}

enum Checked<'a> {
    /// It will not run, or not again.
    Answered(ToolOutput),
    Ready {
        tool: &'a OfferedTool,
        arguments: Value,
    },
}

impl Run {
    /// Gives every call of the step its result. Also returns whether they all ask for the run to end.
    pub(super) async fn run_calls(&self, step: Step) -> Result<(Step, bool), Fault> {
        if !step.has_open_calls() {
            return Ok((step, false));
        }
        let loadout = self.loadout();
        let cut_off = step.reply.as_assistant().is_some_and(|reply| reply.stop_reason == StopReason::Length);
        let calls: Vec<_> = calls_of(&step).collect();
        let in_sequence =
            calls.iter().any(|Call { call, .. }| loadout.tool(&call.name).is_some_and(|tool| tool.spec.sequential));
        let open = &calls[step.results.len()..];
        for batch in open.chunks(if in_sequence { 1 } else { open.len() }) {
            self.run_batch(&loadout, batch, cut_off).await?;
        }

        let terminates = |call: &Call| matches!(self.journal.call(call.step, call.position), Some(CallRecord::Finished(output)) if output.terminate);
        let terminate = calls.iter().all(terminates);
        self.journal.close_step(step.seq);
        Ok((self.latest_step().unwrap_or(step), terminate))
    }

    /// Gives the step's open calls their results from the ledger alone, for a run that cannot go on.
    pub(super) fn close_calls(&self, step: &Step) {
        for Call { step, position, call } in calls_of(step).skip(step.results.len()) {
            let output = match self.journal.call(step, position) {
                Some(CallRecord::Finished(output)) => *output,
                Some(CallRecord::Started) => ToolOutput::error(INTERRUPTED),
                None => ToolOutput::error(NEVER_STARTED),
            };
            self.journal
                .append(EntryBody::of_message(Arc::new(result_message(call, Answer { output, duration_ms: None }))));
        }
        self.journal.close_step(step.seq);
    }

    /// Checks the calls one by one, runs them side by side, and adds their results in their order.
    async fn run_batch(&self, loadout: &Loadout, batch: &[Call<'_>], cut_off: bool) -> Result<(), Fault> {
        let mut checked = Vec::new();
        for &call in batch {
            let of_model = CallRef { call: call.call, parent: None };
            self.announce_start(of_model).await;
            let verdict = self.check(loadout, call, cut_off).await;
            if let Checked::Answered(output) = &verdict {
                self.journal.record_call(call.step, call.position, CallRecord::Finished(output.clone().into()));
                self.announce_end(of_model, output, None).await;
            }
            checked.push((call, verdict));
        }

        let mut durability = None;
        for (call, verdict) in &checked {
            if let Checked::Ready { tool, .. } = verdict {
                self.journal.record_call(call.step, call.position, CallRecord::Started);
                let repeatable = tool.spec.replay == Replay::Safe;
                durability = durability.max(Some(if repeatable { Durability::Written } else { Durability::Synced }));
            }
        }
        if let Some(durability) = durability {
            self.journal.commit(durability).await?;
        }

        let is_alone = batch.len() == 1;
        let answers =
            try_join_all(checked.into_iter().map(|(call, verdict)| self.answer(call, verdict, is_alone))).await?;
        for (Call { call, .. }, answer) in batch.iter().zip(answers) {
            self.add_message(result_message(call, answer)).await;
        }
        Ok(())
    }

    async fn check<'a>(
        &self,
        loadout: &'a Loadout,
        Call { step, position, call }: Call<'_>,
        cut_off: bool,
    ) -> Checked<'a> {
        let tool = loadout.tool(&call.name);
        let repeatable = tool.is_some_and(|tool| tool.spec.replay == Replay::Safe);
        let refusal = match (self.journal.call(step, position), tool, &call.arguments_error) {
            (Some(CallRecord::Finished(mut output)), ..) => {
                if let Some(tool) = tool {
                    tool.owner.recheck_result(CallRef { call, parent: None }, &mut output).await;
                }
                return Checked::Answered(*output);
            }
            (Some(CallRecord::Started), ..) if !repeatable => INTERRUPTED.into(),
            _ if self.stopper().is_cancelled() => NEVER_STARTED.into(),
            _ if cut_off => CUT_OFF.into(),
            (_, None, _) => self.explain_missing_tool(&call.name).await,
            (_, _, Some(error)) => format!("Invalid arguments for tool \"{}\": {error}", call.name),
            (_, Some(tool), None) => {
                return match self.vet(tool, CallRef { call, parent: None }).await {
                    Ok(arguments) => Checked::Ready { tool, arguments },
                    Err(output) => Checked::Answered(*output),
                };
            }
        };
        Checked::Answered(ToolOutput::error(refusal))
    }

    async fn answer(
        &self,
        Call { step, position, call }: Call<'_>,
        checked: Checked<'_>,
        is_alone: bool,
    ) -> Result<Answer, Fault> {
        let (tool, arguments) = match checked {
            Checked::Answered(output) => return Ok(Answer { output, duration_ms: None }),
            Checked::Ready { tool, arguments } => (tool, arguments),
        };
        let call = CallRef { call, parent: None };
        let key = CallKey { run: self.journal.run_id().to_owned(), step, position };
        let answer = self.invoke(tool, call, Some(key), arguments, None).await;
        self.journal.record_call(step, position, CallRecord::Finished(answer.output.clone().into()));
        self.note_progress();
        // A quick call's result can go with the next request's commit. During any other the run may have been steered,
        // which it must learn before that turn begins.
        if !is_alone || answer.duration_ms.is_some_and(|ms| ms > LONGEST_QUICK_CALL_MS) {
            self.journal.commit(Durability::Written).await?;
        }
        self.announce_end(call, &answer.output, answer.duration_ms).await;
        Ok(answer)
    }
}

fn calls_of(step: &Step) -> impl Iterator<Item = Call<'_>> {
    step.calls().zip(0..).map(|(call, position)| Call { step: step.seq, position, call })
}

fn result_message(call: &ToolCall, Answer { output, duration_ms }: Answer) -> Message {
    let ToolOutput { content, details, usage, is_error, .. } = output;
    let (tool_call_id, tool_name, timestamp) = (call.id.clone(), call.name.clone(), now_ms());
    Message::ToolResult(ToolResultMessage {
        tool_call_id,
        tool_name,
        content,
        details,
        usage,
        is_error,
        duration_ms,
        timestamp,
    })
}
