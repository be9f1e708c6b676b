//! The index's tools, over the sources of the caller's workspace.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pier_core::{TOOL_FAILED, ToolFault};
use pier_index::{Call, CallError, ToolSpec};
use pier_model::Tool;
use pier_service::team::{Caller, TeamTool};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::mirrors::Mirrors;
use crate::source::Source;
use crate::sync::snapshot_of;

/// How long a call waits for a first index, and for the refresh of one that it could answer from.
const FIRST_PATIENCE: Duration = Duration::from_secs(50);
const REFRESH_PATIENCE: Duration = Duration::from_secs(5);

pub struct CodeTool {
    pub spec: &'static ToolSpec,
    pub mirrors: Arc<Mirrors>,
}

#[async_trait]
impl TeamTool for CodeTool {
    fn tool(&self) -> Tool {
        let ToolSpec { name, description, parameters } = self.spec;
        Tool { name: name.clone(), description: description.clone(), parameters: parameters.clone() }
    }

    fn faults(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn explained_faults(&self) -> &'static [&'static str] {
        &["invalid_arguments", "unknown_target", "code_truth_unavailable", "file_not_found", "symbol_not_found"]
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let fault = |CallError { code, message }| ToolFault::new(code, message);
        let (call, sources) =
            (Call::parse(&self.spec.name, &arguments).map_err(fault)?, Source::all(&caller.actor.workspace)?);

        let is_meant = |source: &&Source| call.target().is_none_or(|name| name.eq_ignore_ascii_case(&source.name));
        let start = |source: &Source| {
            let patience = if snapshot_of(source).is_some() { REFRESH_PATIENCE } else { FIRST_PATIENCE };
            timeout_at(Instant::now() + patience, self.mirrors.sync(&caller.service, source, false))
        };
        let syncs: Vec<_> = sources.iter().filter(is_meant).filter(|it| self.mirrors.is_due(it)).map(start).collect();
        for sync in syncs {
            // Its target tells of a sync that has failed or goes on.
            sync.await.ok();
        }

        let mirrors = self.mirrors.clone();
        let answer = move || call.run(&sources.iter().map(|source| mirrors.target(source)).collect::<Vec<_>>());
        let answer = tokio::task::spawn_blocking(answer).await.map_err(|error| ToolFault::new(TOOL_FAILED, error))?;
        answer.map(Value::String).map_err(fault)
    }
}
