//! `query_model_cost`.

use async_trait::async_trait;
use pier_core::{BuiltinTool, Host, Replay, ToolFault, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::Tool;
use pier_store::ChatName;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::UsageQuery;
use crate::builtins::{WeakService, caller};
use crate::{Actor, Service, ServiceError};

const NOT_PRIVATE: &str = "model_cost_requires_private_chat";

pub(crate) struct CostTool(pub WeakService);

#[async_trait]
impl BuiltinTool for CostTool {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "scope": { "type": "string", "enum": ["self", "workspace"] },
            "period": { "type": "string", "enum": ["today", "month", "retained"] },
        });
        let tool = Tool {
            name: "query_model_cost".into(),
            description: include_str!("../../prompts/query_model_cost.md").trim().into(),
            parameters: json!({ "type": "object", "properties": properties, "additionalProperties": false }),
        };
        ToolSpec { replay: Replay::Safe, ..ToolSpec::new(tool) }
    }

    fn exposed_faults(&self) -> &'static [&'static str] {
        &["access_denied", NOT_PRIVATE]
    }

    async fn run(&self, host: &dyn Host, call: ToolInvocation) -> Result<ToolOutput, ToolFault> {
        let (service, by) = self.private_caller(host).await?;
        let query = UsageQuery::deserialize(call.arguments).map_err(ServiceError::invalid)?;
        Ok(ToolOutput::text(json!(service.usage(&by, query).await?.summary).to_string()))
    }

    async fn recheck(&self, host: &dyn Host, arguments: &Map<String, Value>) -> Result<(), ToolFault> {
        let (_, by) = self.private_caller(host).await?;
        let query = UsageQuery::deserialize(Value::from(arguments.clone())).map_err(ServiceError::invalid)?;
        Ok(query.authorize(&by)?)
    }
}

impl CostTool {
    /// An admin may write in a member's thread, where that member would read the result.
    async fn private_caller(&self, host: &dyn Host) -> Result<(Service, Actor), ToolFault> {
        let (service, by) = caller(&self.0, host).await?;
        if ChatName::of(&host.thread().name).is_some_and(ChatName::is_group) {
            return Err(ToolFault::new(NOT_PRIVATE, "the chat is a group"));
        }
        let thread = service.store.thread(&by.workspace.id, &host.thread().name).await.map_err(ServiceError::from)?;
        if thread.and_then(|thread| thread.member).is_some_and(|starter| starter != by.member) {
            return Err(ToolFault::new(NOT_PRIVATE, "another member started the thread"));
        }
        Ok((service, by))
    }
}
