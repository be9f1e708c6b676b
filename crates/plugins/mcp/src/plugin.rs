//! The `mcp` built-in: the servers of a workspace's configuration, which all its threads share.

use std::sync::Arc;

use async_trait::async_trait;
use pier_builtin::{Builtin, Declaration, Setting, SettingKind, Setup};
use pier_config::{ConfigError, read_text};
use pier_core::{Host, Instance, Plugin, PluginError, Prompt, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::{CustomMessage, Message};
use serde_json::{Map, Value};

use crate::names::Naming;
use crate::problems::Audience;
use crate::server::Server;
use crate::site::{LONGEST_START, TIMEOUT_SETTING};
use crate::toolbox::Toolbox;
use crate::{Origin, Site, config};

const SERVERS_SETTING: &str = "PIER_MCP_SERVERS";
/// In bytes.
const LARGEST_FILE: u64 = 16 << 20;

const DECLARATION: Declaration = Declaration {
    name: "mcp",
    title: "MCP servers",
    summary: "Offers the tools of MCP servers, over stdio or streamable HTTP.",
    tools: &[],
    settings: &[
        Setting {
            variable: SERVERS_SETTING,
            label: "Servers",
            help: "{\"mcpServers\": {...}}, as in .mcp.json. ${NAME} is one of the workspace's secrets. Without it, \
                   the default workspace reads .mcp.json.",
            kind: SettingKind::Json,
        },
        Setting {
            variable: TIMEOUT_SETTING,
            label: "Start timeout",
            help: "The seconds that a server has to start and list its tools. 30 unless set.",
            kind: SettingKind::Integer { min: 1, max: LONGEST_START as i64 },
        },
    ],
};

pub struct Mcp;

#[async_trait]
impl Builtin for Mcp {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    async fn start(&self, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
        let toolbox = Toolbox::new(servers(setup)?, Naming::Configured);
        toolbox.start().await;
        Ok(Arc::new(Servers(Arc::new(toolbox))))
    }

    async fn examine(&self, setup: Setup) -> Result<(), PluginError> {
        servers(setup).map(drop)
    }
}

/// None has started yet.
fn servers(setup: Setup) -> Result<Vec<Arc<Server>>, PluginError> {
    let failed = |error: ConfigError| PluginError::new(error.to_string());
    let entries = entries(&setup).map_err(failed)?;
    let Setup { is_tenant, env, host_env, paths, engine, problem, solved, .. } = setup;
    let site = Arc::new(Site {
        origin: if is_tenant { Origin::Operator } else { Origin::Owner },
        shell: host_env.parse("PIER_SHELL").map_err(failed)?.unwrap_or_default(),
        env,
        secrets: engine.secrets,
        private: paths.private(),
        workdir: paths.workdir,
        home: paths.home,
    });
    if let Err(error) = site.chosen_start_limit() {
        problem(format!("{error}; {} seconds apply", site.start_limit().as_secs()));
    }
    let audience = Audience { problem, solved };
    // Every entry is read before any server starts, so that none inherits another's secret.
    Ok(entries.iter().filter_map(|(name, entry)| Server::new(name, entry, &site, &audience)).collect())
}

/// A tenant can write files, so its servers come from the setting alone.
fn entries(Setup { is_tenant, env, paths, .. }: &Setup) -> Result<Map<String, Value>, ConfigError> {
    let setting = env.get(SERVERS_SETTING);
    if setting.is_some() || *is_tenant {
        return config::entries(setting.unwrap_or_default())
            .map_err(|cause| ConfigError::variable(SERVERS_SETTING, cause));
    }
    let path = paths.resolve(env.get("PI_MCP_CONFIG").unwrap_or(".mcp.json"));
    if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > LARGEST_FILE) {
        return Err(ConfigError::file(&path, format!("is not a file of at most {} MiB", LARGEST_FILE >> 20)));
    }
    let text =
        read_text(&path)?.ok_or_else(|| ConfigError::file(&path, "no such file (PI_MCP_CONFIG names another)"))?;
    config::entries(&text).map_err(|cause| ConfigError::file(&path, cause))
}

struct Servers(Arc<Toolbox>);

#[async_trait]
impl Plugin for Servers {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(ThreadTools { toolbox: self.0.clone(), host }))
    }

    async fn close(&self) {
        self.0.close().await;
    }
}

struct ThreadTools {
    toolbox: Arc<Toolbox>,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Instance for ThreadTools {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.toolbox.offer().specs.clone()
    }

    async fn before_run(&self, _trigger: &Message, _prompt: &mut Prompt) -> Vec<CustomMessage> {
        self.toolbox.revive();
        Vec::new()
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        self.toolbox.run(call, &*self.host).await
    }
}
