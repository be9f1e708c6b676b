//! The host side of JavaScript plugins.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pier_config::{Env, Secrets};
use pier_core::{Host, Instance, Plugin, PluginError};

pub struct ExtensionOptions {
    pub paths: Vec<PathBuf>,
    pub guest_command: (PathBuf, Vec<OsString>),
    pub cwd: PathBuf,
    pub cache_dir: PathBuf,
    pub env: Arc<Env>,
    pub secrets: Secrets,
    pub tool_timeout: Duration,
    pub optional: Vec<PathBuf>,
}

pub struct Extensions;

impl Extensions {
    pub fn start(_options: ExtensionOptions) -> Result<Self, PluginError> {
        Ok(Self)
    }
}

#[async_trait::async_trait]
impl Plugin for Extensions {
    async fn attach(&self, _host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Err(PluginError("This build cannot run extensions.".into()))
    }
}
