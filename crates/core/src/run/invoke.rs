//! One tool call, from its arguments to its output, with every hook on the way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pier_model::Part;
use serde_json::Value;
use tokio::sync::mpsc;

use super::Run;
use crate::session::OfferedTool;
use crate::{CallKey, CallLabel, CallRef, Event, Progress, ToolInvocation, ToolOutput};

/// How long a tool has to return once its run is cancelled.
const GRACE: Duration = Duration::from_secs(1);

pub(super) const INTERRUPTED: &str =
    "This call was interrupted. It may have had some or all of its effect: check before you repeat it.";
pub(super) const NEVER_STARTED: &str = "This call was interrupted before it started, and had no effect.";

pub(super) struct Answer {
    pub output: ToolOutput,
    pub duration_ms: Option<u64>,
}

impl Run {
    /// A call that another tool makes. The ledger has no row for it: its parent's covers it.
    pub(crate) async fn run_nested(&self, call: CallRef<'_>, progress: Progress) -> ToolOutput {
        self.announce_start(call).await;
        let refused = |output| Answer { output, duration_ms: None };
        let answer = match self.state.callable_tools().iter().find(|tool| tool.name() == call.call.name) {
            None => refused(ToolOutput::error(format!("Tool {} not found", call.call.name))),
            Some(tool) => match self.vet(tool, call).await {
                Ok(arguments) => {
                    self.consult_guard().await;
                    self.invoke(tool, call, None, arguments, Some(progress)).await
                }
                Err(output) => refused(*output),
            },
        };
        self.announce_end(call, &answer.output, answer.duration_ms).await;
        answer.output
    }

    /// The arguments to run the call with, once its tool, its schema and every hook have had their say.
    pub(super) async fn vet(&self, tool: &OfferedTool, call: CallRef<'_>) -> Result<Value, Box<ToolOutput>> {
        let refuse = |reason: String, terminate| {
            let mut output = ToolOutput { terminate, ..ToolOutput::error(reason) };
            self.redact(&mut output);
            Box::new(output)
        };
        let prepared = tool.owner.prepare_arguments(tool.name(), call.call.arguments.clone().into()).await;
        let mut arguments = prepared
            .and_then(|arguments| self.state.validate(tool, arguments))
            .map_err(|error| refuse(error, false))?;
        for instance in self.state.instances() {
            let veto = instance.before_tool(call, &mut arguments).await;
            if self.is_aborted() {
                return Err(refuse("Operation aborted".into(), false));
            }
            if let Some(veto) = veto {
                let reason = veto.reason.filter(|reason| !reason.is_empty());
                return Err(refuse(reason.unwrap_or_else(|| "Tool execution was blocked".into()), veto.terminate));
            }
        }
        Ok(arguments)
    }

    pub(super) async fn explain_missing_tool(&self, name: &str) -> String {
        for instance in self.state.instances() {
            if let Some(explanation) = instance.explain_missing_tool(name).await {
                return explanation;
            }
        }
        format!("Tool {name} not found")
    }

    /// Runs the tool, then the hooks on its output. Neither hooks nor the model see a secret in it.
    pub(super) async fn invoke(
        &self,
        tool: &OfferedTool,
        call: CallRef<'_>,
        key: Option<CallKey>,
        arguments: Value,
        progress: Option<Progress>,
    ) -> Answer {
        let began = Instant::now();
        let mut output = self.follow(tool, call, key, arguments.clone(), progress).await;
        let duration_ms = Some(began.elapsed().as_millis() as u64);
        self.redact(&mut output);
        for instance in self.state.instances() {
            instance.after_tool(call, &arguments, &mut output).await;
        }
        self.redact(&mut output);
        Answer { output, duration_ms }
    }

    /// Runs the tool, passing its progress on.
    async fn follow(
        &self,
        tool: &OfferedTool,
        call: CallRef<'_>,
        key: Option<CallKey>,
        arguments: Value,
        progress: Option<Progress>,
    ) -> ToolOutput {
        self.heed_parent().await;
        let stopper = self.stopper();
        if stopper.is_cancelled() {
            return ToolOutput::error(NEVER_STARTED);
        }
        let (sender, mut updates) = mpsc::unbounded_channel();
        let running = tool.owner.run_tool(ToolInvocation {
            id: call.call.id.clone(),
            key,
            name: call.call.name.clone(),
            arguments,
            cancel: stopper.cancel.child_token(),
            // Updates that come after the result have no reader.
            progress: Arc::new(move |partial| drop(sender.send(partial))),
        });
        let mut running = std::pin::pin!(stopper.with_grace(GRACE, running));
        let returned = loop {
            tokio::select! {
                biased;
                returned = &mut running => break returned,
                Some(partial) = updates.recv() => self.announce_update(call, partial, progress.as_ref()).await,
            }
        };
        updates.close();
        while let Ok(partial) = updates.try_recv() {
            self.announce_update(call, partial, progress.as_ref()).await;
        }

        match returned {
            // A plugin that stops the agent may be this very tool, whose result stands.
            Some(output) if !self.outer_stopper.is_cancelled() => output,
            returned => {
                let mut output = returned.unwrap_or_default();
                output.content.insert(0, Part::text(INTERRUPTED));
                ToolOutput { is_error: true, ..output }
            }
        }
    }

    pub(super) async fn announce_start(&self, call: CallRef<'_>) {
        self.emit(Event::ToolExecutionStart { call: label(call), args: call.call.arguments.clone().into() }).await;
    }

    async fn announce_update(&self, call: CallRef<'_>, mut partial_result: ToolOutput, progress: Option<&Progress>) {
        self.redact(&mut partial_result);
        if let Some(progress) = progress {
            progress(partial_result.clone());
        }
        let args = call.call.arguments.clone().into();
        self.emit(Event::ToolExecutionUpdate { call: label(call), args, partial_result }).await;
    }

    pub(super) async fn announce_end(&self, call: CallRef<'_>, output: &ToolOutput, duration_ms: Option<u64>) {
        let (result, is_error) = (output.clone(), output.is_error);
        self.emit(Event::ToolExecutionEnd { call: label(call), result, is_error, duration_ms }).await;
    }

    fn redact(&self, output: &mut ToolOutput) {
        self.state.redact_parts(&mut output.content);
        for value in output.details.iter_mut().chain(&mut output.structured_content) {
            self.state.engine.secrets.redact_json(value);
        }
    }
}

fn label(CallRef { call, parent }: CallRef) -> CallLabel {
    CallLabel {
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        parent_tool_call_id: parent.map(Into::into),
    }
}
