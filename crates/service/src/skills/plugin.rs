//! A run's side: the versions that it pins, and the tools that they give it.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{
    BuiltinTool, BuiltinTools, CallRef, Fault, Host, Instance, Plugin, PluginError, Prompt, Replay, ToolFault,
    ToolInvocation, ToolOutput, ToolSpec,
};
use pier_model::{Message, Tool};
use pier_store::Store;
use serde_json::json;

use super::SkillContent;
use super::content::{Summary, check_slug};
use crate::builtins::{granted_tools, run_id};
use crate::{Service, ServiceError};

pub(crate) const LOAD_SKILL: &str = "load_skill";
const NOT_GRANTED: &str = "tool_not_granted";
const UNAVAILABLE: &str = "skill_unavailable";

#[derive(Clone)]
pub(crate) struct SkillsPlugin {
    /// `None` in a workspace without an enabled skill, whose runs then cost nothing more.
    active: Option<(Store, Arc<BuiltinTools>)>,
    names: Arc<[String]>,
}

struct ThreadSkills {
    store: Store,
    host: Arc<dyn Host>,
    /// All that could be granted.
    tools: Arc<dyn Instance>,
    grants: Mutex<Grants>,
}

#[derive(Default)]
struct Grants {
    run: Option<String>,
    tools: Vec<Arc<ToolSpec>>,
}

struct LoadSkill(Store);

impl SkillsPlugin {
    pub fn new(service: &Service, has_skills: bool) -> Self {
        let mut tools = granted_tools(service);
        tools.push(Arc::new(LoadSkill(service.store.clone())));
        let names = tools.iter().map(|tool| tool.spec().tool.name.clone()).collect();
        Self { active: has_skills.then(|| (service.store.clone(), Arc::new(BuiltinTools(tools)))), names }
    }
}

#[async_trait]
impl Plugin for SkillsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let Some((store, tools)) = &self.active else { return Ok(Arc::new(self.clone())) };
        let tools = tools.attach(host.clone()).await?;
        Ok(Arc::new(ThreadSkills { store: store.clone(), host, tools, grants: Mutex::default() }))
    }
}

/// Without skills, there is nothing to keep for a thread.
#[async_trait]
impl Instance for SkillsPlugin {
    async fn explain_missing_tool(&self, name: &str) -> Option<String> {
        self.names.iter().any(|own| own == name).then(|| NOT_GRANTED.into())
    }
}

#[async_trait]
impl Instance for ThreadSkills {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.grants.lock().tools.clone()
    }

    async fn before_run(&self, _trigger: &Message, prompt: &mut Prompt) -> Vec<pier_model::CustomMessage> {
        if let Err(fault) = self.pin(prompt).await
            && let Some(control) = self.host.control()
        {
            control.fail(fault);
        }
        Vec::new()
    }

    async fn explain_missing_tool(&self, name: &str) -> Option<String> {
        self.tools.tools().iter().any(|spec| spec.tool.name == name).then(|| NOT_GRANTED.into())
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        // A command can call a tool before its run has pinned anything. The last run's grants are not its own.
        let run = run_id(&*self.host);
        if self.grants.lock().run != run {
            return ToolOutput::error(NOT_GRANTED);
        }
        self.tools.run_tool(call).await
    }

    async fn recheck_result(&self, call: CallRef<'_>, output: &mut ToolOutput) {
        self.tools.recheck_result(call, output).await;
    }
}

impl ThreadSkills {
    async fn pin(&self, prompt: &mut Prompt) -> Result<(), Fault> {
        let Some(run) = run_id(&*self.host) else { return Ok(()) };
        let (mut list, mut granted) = (Vec::new(), Vec::new());
        for (id, summary) in self.store.pin_skills(&self.host.thread().workspace, &run).await? {
            let Summary { name, description, tools } = serde_json::from_str(&summary).map_err(Fault::corrupt)?;
            list.push(json!({ "id": id, "name": name, "description": description }).to_string());
            granted.extend(tools);
        }
        if !list.is_empty() {
            let text = format!("{}{}", include_str!("../../prompts/published_skills.md"), list.join("\n"));
            prompt.sections.insert("published_skills".into(), text.into());
            granted.push(LOAD_SKILL.into());
        }
        let tools = self.tools.tools().into_iter().filter(|spec| granted.contains(&spec.tool.name)).collect();
        *self.grants.lock() = Grants { run: Some(run), tools };
        Ok(())
    }
}

#[async_trait]
impl BuiltinTool for LoadSkill {
    fn spec(&self) -> ToolSpec {
        let tool = Tool {
            name: LOAD_SKILL.into(),
            description: "Read the instructions of one of the published skills.".into(),
            parameters: json!({ "type": "object", "properties": { "id": { "type": "string" } }, "required": ["id"] }),
        };
        ToolSpec { replay: Replay::Safe, ..ToolSpec::new(tool) }
    }

    fn exposed_faults(&self) -> &'static [&'static str] {
        &[UNAVAILABLE]
    }

    async fn run(&self, host: &dyn Host, call: ToolInvocation) -> Result<ToolOutput, ToolFault> {
        let (run, id) = (run_id(host).unwrap_or_default(), call.arguments["id"].as_str().unwrap_or_default());
        check_slug(id).map_err(|error| ToolFault::new(UNAVAILABLE, error))?;
        let pinned = self.0.pinned_skill(&host.thread().workspace, &run, id).await.map_err(ServiceError::from)?;
        let pinned = pinned.ok_or_else(|| ToolFault::new(UNAVAILABLE, "the run has not pinned it"))?;
        let SkillContent { body, settings, .. } = SkillContent::from_stored(&pinned.content)?;
        let text = format!("{}\n\nSettings for your answer: {}", body.trim_end(), json!(settings));
        Ok(ToolOutput { details: Some(json!({ "id": id, "version": pinned.version })), ..ToolOutput::text(text) })
    }
}
