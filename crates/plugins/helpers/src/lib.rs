//! The `helper` tool, which hands a task to a child run.

mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use pier_builtin::{Builtin, Declaration, Setup};
use pier_core::{
    ChildOutcome, ChildTask, Event, Host, Instance, Listener, Plugin, PluginError, Progress, Prompt, Replay, RunReport,
    ToolInvocation, ToolOutput, ToolSpec,
};
use pier_model::Tool;
use serde_json::json;
use tokio::sync::Semaphore;

use settings::Settings;

const TOOL: &str = "helper";

static DECLARATION: Declaration = Declaration {
    name: "helpers",
    title: "Helpers",
    summary: "Lets the agent hand self-contained tasks to helper agents, which work side by side.",
    tools: &[TOOL],
    settings: settings::DECLARED,
};

pub struct Helpers;

struct Started {
    settings: Arc<Settings>,
    spec: Arc<ToolSpec>,
}

/// The plugin in a main agent's thread.
struct Delegator {
    settings: Arc<Settings>,
    spec: Arc<ToolSpec>,
    host: Arc<dyn Host>,
    room: Semaphore,
}

/// The plugin in a helper's thread, which gets no tool.
struct HelperRole;

#[async_trait]
impl Builtin for Helpers {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    async fn start(&self, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
        let task = json!({ "type": "string", "minLength": 1, "description": "All that the helper needs to know" });
        let tool = Tool {
            name: TOOL.into(),
            description: include_str!("../prompts/helper.md").trim_end().into(),
            parameters: json!({ "type": "object", "properties": { "task": task }, "required": ["task"] }),
        };
        let prompt_snippet = Some("Hand a self-contained task to a helper agent".into());
        let spec = Arc::new(ToolSpec { prompt_snippet, replay: Replay::Safe, ..ToolSpec::new(tool) });
        Ok(Arc::new(Started { settings: Arc::new(Settings::read(&setup)), spec }))
    }
}

#[async_trait]
impl Plugin for Started {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        if host.control().is_some_and(|control| control.is_child()) {
            return Ok(Arc::new(HelperRole));
        }
        let room = Semaphore::new(self.settings.most_at_once);
        Ok(Arc::new(Delegator { settings: self.settings.clone(), spec: self.spec.clone(), host, room }))
    }
}

#[async_trait]
impl Instance for HelperRole {
    fn extend_prompt(&self, prompt: &mut Prompt) {
        prompt.sections.insert("role".into(), include_str!("../prompts/role.md").trim_end().into());
    }

    async fn explain_missing_tool(&self, name: &str) -> Option<String> {
        (name == TOOL).then(|| "A helper cannot start helpers. Do the task yourself.".into())
    }
}

#[async_trait]
impl Instance for Delegator {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        vec![self.spec.clone()]
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let task = call.arguments["task"].as_str().unwrap_or_default();
        if task.trim().is_empty() {
            return ToolOutput::error("The task is blank.");
        }
        let Ok(_room) = self.room.try_acquire() else {
            let most = self.settings.most_at_once;
            return ToolOutput::error(format!(
                "At most {most} helpers can run at once. Wait for the running ones to finish, then call again."
            ));
        };
        let Some(control) = self.host.control() else { return ToolOutput::error("The thread has closed.") };
        let (model, thinking) = self.settings.choose(&control.registry());
        let (prompt, listener) = (task.to_owned(), show_tools(call.progress));
        let child = ChildTask { prompt, model, thinking, call: call.key, cancel: call.cancel, listener };
        match control.run_child(child).await {
            Ok(outcome) => present(outcome),
            Err(fault) => ToolOutput::error(format!("The helper failed: {fault}")),
        }
    }
}

/// The call's progress is the name of the tool that the helper is using.
fn show_tools(progress: Progress) -> Listener {
    Arc::new(move |event| {
        if let Event::ToolExecutionStart { call, .. } = event {
            progress(ToolOutput::text(call.tool_name.as_str()));
        }
    })
}

fn present(ChildOutcome { thread, report: RunReport { id, text, error, .. } }: ChildOutcome) -> ToolOutput {
    let output = match error {
        None if text.trim().is_empty() => ToolOutput::text("The helper finished without an answer."),
        None => ToolOutput::text(text),
        Some(fault) => ToolOutput::error(format!("The helper failed: {fault}\n\n{text}").trim_end()),
    };
    ToolOutput { details: Some(json!({ "conversationId": thread, "runId": id })), ..output }
}
