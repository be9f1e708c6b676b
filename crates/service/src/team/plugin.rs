//! What a workspace's team built-ins give a thread: tools, prompt sections, briefings and their notices.

use std::sync::Arc;

use async_trait::async_trait;
use pier_core::{
    Control, Fault, FaultCode, Host, Instance, ModelInput, Plugin, PluginError, Problem, Prompt, Replay, TOOL_FAILED,
    ToolFault, ToolInvocation, ToolOutput, ToolSpec,
};
use pier_model::{Content, CustomMessage, Message, Part, ToolResultMessage};
use serde_json::{Value, json};

use super::{Caller, TeamPlugin, TeamTool, is_on};
use crate::told::Told;
use crate::{ErrorKind, Service, ServiceError, WeakService, Workspace};

const NOTICE_TYPE: &str = "task_notice";
const NOTICE_NOTE: &str = include_str!("../../prompts/task_notice.md");
/// In a result's details.
const GRANT: &str = "readByGrant";
const WITHDRAWN: &str = "result_withdrawn: the operator has changed the settings since this was read. Ask again.";
/// How many of a thread's latest notices it can still be told of.
const REMEMBERED: u32 = 20;

pub(crate) struct TeamsPlugin(Arc<Offer>);

struct Offer {
    service: WeakService,
    /// Those that are on, with their sections of the system prompt.
    plugins: Vec<(Arc<dyn TeamPlugin>, Option<String>)>,
    tools: Vec<(Arc<ToolSpec>, Arc<dyn TeamTool>)>,
}

struct ThreadTeams {
    offer: Arc<Offer>,
    host: Arc<dyn Host>,
    told: Told,
}

impl TeamsPlugin {
    /// `None` for a workspace that has never set one up.
    pub fn of(service: &Service, workspace: &Workspace) -> Option<Self> {
        if workspace.team.is_empty() {
            return None;
        }
        let (mut plugins, mut tools) = (Vec::new(), Vec::new());
        for plugin in service.team().all().into_iter().filter(|plugin| is_on(&**plugin, workspace)) {
            for tool in plugin.tools(workspace) {
                tools.push((Arc::new(ToolSpec { replay: Replay::Safe, ..ToolSpec::new(tool.tool()) }), tool));
            }
            plugins.push((plugin.clone(), plugin.prompt(workspace)));
        }
        Some(Self(Arc::new(Offer { service: WeakService::of(service), plugins, tools })))
    }
}

#[async_trait]
impl Plugin for TeamsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(ThreadTeams { offer: self.0.clone(), host, told: Told::new(NOTICE_TYPE, NOTICE_NOTE) }))
    }
}

#[async_trait]
impl Instance for ThreadTeams {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.offer.tools.iter().map(|(spec, _)| spec.clone()).collect()
    }

    fn extend_prompt(&self, prompt: &mut Prompt) {
        for (plugin, text) in &self.offer.plugins {
            if let Some(text) = text {
                prompt.sections.insert(plugin.declaration().name.replace('-', "_"), text.trim().into());
            }
        }
    }

    async fn before_run(&self, _trigger: &Message, _prompt: &mut Prompt) -> Vec<CustomMessage> {
        let Some(control) = self.host.control().filter(|control| !control.is_child()) else { return Vec::new() };
        self.news(&control).await.unwrap_or_else(|error| {
            // A run whose member has gone is for its guard to stop.
            if error.kind != ErrorKind::Forbidden {
                control.fail(Fault::new(FaultCode::StorageFailed, error));
            }
            Vec::new()
        })
    }

    async fn before_request(&self, input: &mut ModelInput) {
        for at in 0..input.messages.len() {
            if let Message::ToolResult(result) = &*input.messages[at]
                && let Some(grant) = result.details.as_ref().and_then(|details| details[GRANT].as_str())
                && self.tool(&result.tool_name).and_then(|tool| tool.grant()).as_deref() != Some(grant)
            {
                let content = vec![Part::text(WITHDRAWN)];
                let withdrawn = ToolResultMessage { content, is_error: true, ..result.clone() };
                Arc::make_mut(&mut input.messages)[at] = Arc::new(Message::ToolResult(withdrawn));
            }
        }
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let (name, cancel) = (call.name.clone(), call.cancel.clone());
        let Some(tool) = self.tool(&name) else { return ToolOutput::error(TOOL_FAILED) };
        match cancel.run_until_cancelled(self.run(tool, call)).await {
            Some(Ok(text)) => {
                ToolOutput { details: tool.grant().map(|grant| json!({ GRANT: grant })), ..ToolOutput::text(text) }
            }
            Some(Err(fault)) if tool.explained_faults().contains(&fault.code) => ToolOutput::error(fault.to_string()),
            Some(Err(ToolFault { code, .. })) if code == "access_denied" || tool.faults().contains(&code) => {
                ToolOutput::error(code)
            }
            Some(Err(ToolFault { code, .. })) => {
                self.host.report(Problem { plugin: name, event: "tool".into(), error: code.into() });
                ToolOutput::error(TOOL_FAILED)
            }
            None => ToolOutput::error("interrupted"),
        }
    }
}

impl ThreadTeams {
    fn tool(&self, name: &str) -> Option<&dyn TeamTool> {
        self.offer.tools.iter().find(|(spec, _)| spec.tool.name == name).map(|(_, tool)| tool.as_ref())
    }

    async fn run(&self, tool: &dyn TeamTool, call: ToolInvocation) -> Result<String, ToolFault> {
        let mut caller = Caller::of(&self.offer.service, &*self.host, call.key.as_ref()).await?;
        if call.key.is_none() {
            // A call that another tool makes is never repeated.
            caller.call = uuid::Uuid::now_v7().to_string();
        }
        let mut result = tool.run(&caller, call.arguments).await?;
        // The session knows only the secrets that the workspace had when it was opened.
        caller.actor.workspace.engine.secrets.redact_json(&mut result);
        Ok(if let Value::String(text) = result { text } else { result.to_string() })
    }

    async fn news(&self, control: &Control) -> Result<Vec<CustomMessage>, ServiceError> {
        let caller = Caller::of(&self.offer.service, &*self.host, None).await?;
        let notices =
            caller.service.team().latest_notices(&caller.actor.workspace.id, &caller.thread, REMEMBERED).await?;
        let latest =
            notices.iter().map(|notice| (notice.at, json!({ "id": notice.id, "text": notice.text }))).collect();
        let told = self.told.untold(control, latest).into_iter();
        // The person has had them already.
        let mut messages: Vec<_> = told.map(|message| CustomMessage { display: false, ..message }).collect();
        for (plugin, _) in &self.offer.plugins {
            messages.extend(plugin.briefing(&caller).await?.map(|text| CustomMessage {
                custom_type: format!("{}_briefing", plugin.declaration().name),
                content: Content::Text(text),
                display: false,
                details: None,
                timestamp: 0,
            }));
        }
        Ok(messages)
    }
}
