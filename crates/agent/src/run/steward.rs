//! The agent's own say in a session: its system prompt, and that no extension takes the name of one of its tools.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{Control, Fault, FaultCode, Host, Instance, ModelInput, Plugin, PluginError, Prompt, ToolSpec};

use crate::Agent;

const SCRATCH: &str = include_str!("../../prompts/scratch.md");

/// It comes after the agent's own tools and before its extensions.
#[derive(Clone)]
pub(super) struct Steward {
    agent: Agent,
    in_scratch: bool,
    reserved: Arc<[String]>,
    own_tools: Arc<Mutex<Vec<Arc<ToolSpec>>>>,
}

impl Steward {
    pub fn new(agent: &Agent, in_scratch: bool, reserved: Vec<String>) -> Self {
        Self { agent: agent.clone(), in_scratch, reserved: reserved.into(), own_tools: Arc::default() }
    }

    pub fn check_names(&self, control: &Control) -> Result<(), Fault> {
        let (all, own) = (control.all_tools(), self.own_tools.lock());
        let mut foreign = all.iter().filter(|spec| !own.iter().any(|own| Arc::ptr_eq(own, spec)));
        let Some(taken) = foreign.find(|spec| self.reserved.contains(&spec.tool.name)) else { return Ok(()) };
        let message =
            format!("an extension's tool {:?} has a name that is reserved for the agent's own", taken.tool.name);
        Err(Fault::new(FaultCode::ExtensionToolCollision, message))
    }
}

#[async_trait]
impl Plugin for Steward {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        *self.own_tools.lock() = host.control().map(|control| control.all_tools()).unwrap_or_default();
        Ok(Arc::new(Attached { steward: self.clone(), host }))
    }
}

struct Attached {
    steward: Steward,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Instance for Attached {
    fn extend_prompt(&self, prompt: &mut Prompt) {
        let Steward { agent, in_scratch, .. } = &self.steward;
        prompt.append_system_prompt.push_str(&agent.0.system_prompt);
        if *in_scratch {
            // The folder's name differs in each run, and would spoil the provider's cache.
            prompt.cwd.clear();
            if agent.0.core_tools.is_some() {
                prompt.sections.insert("sandbox".into(), SCRATCH.trim().into());
            }
        }
    }

    /// A handler may register a tool at any time.
    async fn before_request(&self, _input: &mut ModelInput) {
        if let Some(control) = self.host.control()
            && let Err(fault) = self.steward.check_names(&control)
        {
            control.fail(fault);
        }
    }
}
