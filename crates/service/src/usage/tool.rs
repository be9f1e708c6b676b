//! `query_model_cost`.

use async_trait::async_trait;
use pier_core::{BuiltinTool, Host, Replay, ToolFault, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::Tool;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::UsageQuery;
use crate::builtins::WeakService;
use crate::team::Caller;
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
    async fn private_caller(&self, host: &dyn Host) -> Result<(Service, Actor), ToolFault> {
        let Caller { service, actor, is_private, .. } = Caller::of(&self.0, host, None).await?;
        is_private.then_some((service, actor)).ok_or_else(|| ToolFault::new(NOT_PRIVATE, "others read the thread"))
    }
}
