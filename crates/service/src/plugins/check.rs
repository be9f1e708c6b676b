//! `pier plugins check`, for an operator. It is a process of its own, so no plugin's source can upset the service.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use pier_core::FaultCode;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use utoipa::ToSchema;

use super::Plugins;
use crate::{ErrorKind, OwnerSetup, ServiceError};

/// The command gives a factory 60 seconds.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginCheck {
    tools: Vec<String>,
    hooks: Vec<String>,
    commands: Vec<String>,
    providers: Vec<String>,
    engine: String,
    engine_reason: String,
    /// What it refers to, and Pier does not give it.
    unsupported: Vec<String>,
    trust: SuggestedTrust,
    /// Why the factory did not finish.
    error: Option<String>,
}

/// The least that the plugin seems to need, from the names in its source.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SuggestedTrust {
    execution: String,
    /// `.` stands for a path that only the operator knows.
    grants: Vec<String>,
    reasons: Vec<String>,
}

impl Plugins {
    /// Runs the plugin's factory, confined to its own code and a scratch folder.
    pub async fn check(&self, path: &Path) -> Result<PluginCheck, ServiceError> {
        if !super::settings::is_path(path) {
            return Err(ServiceError::invalid("the path must be an absolute one"));
        }
        let OwnerSetup { env, paths, secrets, guest_command: (program, _) } = &self.owner;
        let mut command = Command::new(program);
        command.args(["plugins", "check", "--json"]).arg(path).env_clear().envs(env.iter());
        if let Some(file) = &paths.env_file {
            command.arg("--env-file").arg(file);
        }
        let failed = |cause: &str| {
            let cause = secrets.redact(cause.trim().trim_start_matches("pier: "));
            ServiceError::new(ErrorKind::Invalid, FaultCode::ExtensionLoadFailed.name(), format!("{cause:.2000}"))
        };
        let output = tokio::time::timeout(PATIENCE, command.stdin(Stdio::null()).kill_on_drop(true).output()).await;
        let output = output.map_err(|_| failed("the check did not end within 90 seconds"))?;
        let output = output.map_err(|error| failed(&format!("the check cannot start: {error}")))?;
        serde_json::from_slice(&output.stdout).map_err(|_| failed(&String::from_utf8_lossy(&output.stderr)))
    }
}
