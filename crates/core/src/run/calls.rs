//! A reply's tool calls. Each is checked, recorded, run and answered, and none that may have run runs again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use pier_model::{Message, Part, StopReason, ToolCall, ToolResultMessage, now_ms};
use pier_store::Durability;
use serde_json::Value;
use tokio::sync::mpsc;

use super::Run;
use super::journal::CallRecord;
use crate::history::Step;
use crate::session::{Loadout, OfferedTool};
use crate::{EntryBody, Event, Fault, Replay, ToolInvocation, ToolOutput};

/// How long a tool has to return once its run is cancelled.
const GRACE: Duration = Duration::from_secs(1);

const INTERRUPTED: &str =
    "This call was interrupted. It may have had some or all of its effect: check before you repeat it.";
const NEVER_STARTED: &str = "This call was interrupted before it started, and had no effect.";
const CUT_OFF: &str = "This call did not run: the reply reached its output limit, so the arguments may be incomplete.";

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

struct Answer {
    output: ToolOutput,
    duration_ms: Option<u64>,
}

impl Run<'_> {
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
        Ok((self.journal.latest_step().unwrap_or(step), terminate))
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
            let ToolCall { id, name, arguments, .. } = call.call.clone();
            self.emit(Event::ToolExecutionStart { tool_call_id: id, tool_name: name, args: arguments.into() }).await;
            let verdict = self.check(loadout, call, cut_off).await;
            if let Checked::Answered(output) = &verdict {
                self.journal.record_call(call.step, call.position, CallRecord::Finished(output.clone().into()));
                self.announce_end(call.call, output, None).await;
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

        let answers = try_join_all(checked.into_iter().map(|(call, verdict)| self.answer(call, verdict))).await?;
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
            (Some(CallRecord::Finished(output)), ..) => return Checked::Answered(*output),
            (Some(CallRecord::Started), ..) if !repeatable => INTERRUPTED.into(),
            _ if self.stopper.is_cancelled() => NEVER_STARTED.into(),
            _ if cut_off => CUT_OFF.into(),
            (_, None, _) => format!("Tool {} not found", call.name),
            (_, _, Some(error)) => format!("Invalid arguments for tool \"{}\": {error}", call.name),
            (_, Some(tool), None) => match self.vet(tool, call).await {
                Ok(arguments) => return Checked::Ready { tool, arguments },
                Err(mut output) => {
                    self.redact(&mut output);
                    return Checked::Answered(*output);
                }
            },
        };
        Checked::Answered(ToolOutput::error(refusal))
    }

    /// The arguments to run the call with, once its tool, its schema and every hook have had their say.
    async fn vet(&self, tool: &OfferedTool, call: &ToolCall) -> Result<Value, Box<ToolOutput>> {
        let prepared = tool.owner.prepare_arguments(&call.name, call.arguments.clone().into()).await;
        let mut arguments = prepared.and_then(|arguments| tool.validate(arguments)).map_err(ToolOutput::error)?;
        for instance in &self.session.instances {
            if let Some(veto) = instance.before_tool(call, &mut arguments).await {
                let reason = veto.reason.filter(|reason| !reason.is_empty());
                let output = ToolOutput::error(reason.unwrap_or_else(|| "Tool execution was blocked".into()));
                return Err(Box::new(ToolOutput { terminate: veto.terminate, ..output }));
            }
        }
        Ok(arguments)
    }

    async fn answer(&self, Call { step, position, call }: Call<'_>, checked: Checked<'_>) -> Result<Answer, Fault> {
        let (tool, arguments) = match checked {
            Checked::Answered(output) => return Ok(Answer { output, duration_ms: None }),
            Checked::Ready { tool, arguments } => (tool, arguments),
        };
        let began = Instant::now();
        let mut output = self.invoke(tool, call, arguments.clone()).await;
        let duration_ms = Some(began.elapsed().as_millis() as u64);

        self.redact(&mut output);
        for instance in &self.session.instances {
            instance.after_tool(call, &arguments, &mut output).await;
        }
        self.redact(&mut output);
        self.journal.record_call(step, position, CallRecord::Finished(output.clone().into()));
        self.journal.note_progress();
        self.journal.commit(Durability::Written).await?;
        self.announce_end(call, &output, duration_ms).await;
        Ok(Answer { output, duration_ms })
    }

    /// Runs the tool, passing its progress on.
    async fn invoke(&self, tool: &OfferedTool, call: &ToolCall, arguments: Value) -> ToolOutput {
        if self.stopper.is_cancelled() {
            return ToolOutput::error(NEVER_STARTED);
        }
        let (sender, mut updates) = mpsc::unbounded_channel();
        let running = tool.owner.run_tool(ToolInvocation {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments,
            cancel: self.stopper.cancel.child_token(),
            // Updates that come after the result have no reader.
            progress: Arc::new(move |partial| drop(sender.send(partial))),
        });
        let mut running = std::pin::pin!(self.stopper.with_grace(GRACE, running));
        let returned = loop {
            tokio::select! {
                biased;
                returned = &mut running => break returned,
                Some(partial) = updates.recv() => self.announce_update(call, partial).await,
            }
        };
        updates.close();
        while let Ok(partial) = updates.try_recv() {
            self.announce_update(call, partial).await;
        }

        let mut output = returned.unwrap_or_default();
        if self.stopper.is_cancelled() {
            output.content.insert(0, Part::text(INTERRUPTED));
            output.is_error = true;
        }
        output
    }

    async fn announce_update(&self, call: &ToolCall, mut partial_result: ToolOutput) {
        self.redact(&mut partial_result);
        let (tool_call_id, tool_name, args) = (call.id.clone(), call.name.clone(), call.arguments.clone().into());
        self.emit(Event::ToolExecutionUpdate { tool_call_id, tool_name, args, partial_result }).await;
    }

    async fn announce_end(&self, call: &ToolCall, output: &ToolOutput, duration_ms: Option<u64>) {
        let (tool_call_id, tool_name, is_error) = (call.id.clone(), call.name.clone(), output.is_error);
        self.emit(Event::ToolExecutionEnd { tool_call_id, tool_name, result: output.clone(), is_error, duration_ms })
            .await;
    }

    fn redact(&self, output: &mut ToolOutput) {
        self.redact_parts(&mut output.content);
        for value in output.details.iter_mut().chain(&mut output.structured_content) {
            self.session.engine.secrets.redact_json(value);
        }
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
