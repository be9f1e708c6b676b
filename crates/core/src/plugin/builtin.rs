//! Tools that act with the service's own authority. Why one failed may be private, so the model reads only a code.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::{CallRef, Host, Instance, Plugin, PluginError, ToolInvocation, ToolOutput, ToolSpec};
use crate::Problem;

/// What the model reads of a fault that its tool does not list.
pub const TOOL_FAILED: &str = "extension_tool_failed";

#[async_trait]
pub trait BuiltinTool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// The codes of the faults that the model may be told of.
    fn exposed_faults(&self) -> &'static [&'static str];

    async fn run(&self, host: &dyn Host, call: ToolInvocation) -> Result<ToolOutput, ToolFault>;

    /// Whether a result that was stored before a crash may still be shown.
    async fn recheck(&self, _host: &dyn Host, _arguments: &Map<String, Value>) -> Result<(), ToolFault> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{code}: {detail}")]
pub struct ToolFault {
    pub code: &'static str,
    /// Never shown to the model.
    pub detail: String,
}

impl ToolFault {
    pub fn new(code: &'static str, detail: impl ToString) -> Self {
        Self { code, detail: detail.to_string() }
    }

    /// The code if it is one of `exposed`, and else [`TOOL_FAILED`].
    pub fn into_output(self, exposed: &[&str]) -> ToolOutput {
        ToolOutput::error(if exposed.contains(&self.code) { self.code } else { TOOL_FAILED })
    }
}

/// The plugin that offers these tools.
pub struct BuiltinTools(pub Vec<Arc<dyn BuiltinTool>>);

#[async_trait]
impl Plugin for BuiltinTools {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let tools = self.0.iter().map(|tool| (Arc::new(tool.spec()), tool.clone())).collect();
        Ok(Arc::new(ThreadTools { host, tools }))
    }
}

struct ThreadTools {
    host: Arc<dyn Host>,
    tools: Vec<(Arc<ToolSpec>, Arc<dyn BuiltinTool>)>,
}

impl ThreadTools {
    fn find(&self, name: &str) -> Option<&dyn BuiltinTool> {
        self.tools.iter().find(|(spec, _)| spec.tool.name == name).map(|(_, tool)| tool.as_ref())
    }

    fn present(&self, name: &str, tool: &dyn BuiltinTool, fault: ToolFault) -> ToolOutput {
        if !tool.exposed_faults().contains(&fault.code) {
            self.host.report(Problem { plugin: name.into(), event: "tool".into(), error: fault.code.into() });
        }
        fault.into_output(tool.exposed_faults())
    }
}

#[async_trait]
impl Instance for ThreadTools {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.tools.iter().map(|(spec, _)| spec.clone()).collect()
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let name = call.name.clone();
        let Some(tool) = self.find(&name) else { return ToolOutput::error(TOOL_FAILED) };
        tool.run(&*self.host, call).await.unwrap_or_else(|fault| self.present(&name, tool, fault))
    }

    async fn recheck_result(&self, CallRef { call, .. }: CallRef<'_>, output: &mut ToolOutput) {
        if let Some(tool) = self.find(&call.name)
            && let Err(fault) = tool.recheck(&*self.host, &call.arguments).await
        {
            *output = self.present(&call.name, tool, fault);
        }
    }
}
