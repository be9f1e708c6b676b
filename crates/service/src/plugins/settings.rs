//! What an operator says about a workspace's plugins, and the rules for it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pier_core::FaultCode;
use pier_sandbox::{Execution, Grant, JsEngine, Trust};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::CORE_TOOLS;
use crate::{ErrorKind, ServiceError};

const MOST_PLUGINS: usize = 32;
const MOST_TOOLS: usize = 32;
const MOST_GRANTS: usize = 64;
/// In bytes, as is `LONGEST_PATH`.
const LONGEST_NAME: usize = 64;
const LONGEST_PATH: usize = 4_096;
/// Core tools that are off until an extension activates them.
const INACTIVE_TOOLS: [&str; 3] = ["grep", "find", "ls"];

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PluginSettings {
    /// In load order.
    pub plugins: Vec<PluginEntry>,
    /// Whether runs have `read`, `write`, `edit` and `bash`. Without it, only the default workspace's do.
    pub core_tools: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PluginEntry {
    pub id: String,
    /// Any label. Changing it pins the code as it is now.
    pub version: String,
    /// An absolute `.ts`, `.js` or `.mjs` file that the API and the workers all see.
    #[schema(value_type = String)]
    pub path: PathBuf,
    #[serde(default)]
    pub enabled: bool,
    /// Every tool that it may register.
    #[serde(default)]
    pub tools: Vec<String>,
    /// `read-only`, `sandboxed` or `trusted`.
    #[serde(default = "read_only")]
    #[schema(value_type = String, default = "read-only")]
    pub execution: Execution,
    /// `auto`, `embedded` or `node`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub engine: JsEngine,
    /// As `--allow` takes them, such as `net=example.com`.
    #[serde(default)]
    pub grants: Vec<String>,
    /// If given, exactly the workspace's own id.
    #[serde(default, skip_serializing)]
    pub workspaces: Option<Vec<String>>,
}

fn read_only() -> Execution {
    Execution::ReadOnly
}

impl PluginEntry {
    /// The order of the grants makes no difference to it.
    pub(super) fn trust(&self) -> Result<Trust, String> {
        let mut typed: Vec<_> = self.grants.iter().collect();
        typed.sort();
        let grants = typed.into_iter().map(|grant| grant.parse()).collect::<Result<Vec<Grant>, _>>();
        grants.and_then(|grants| Trust::new(self.execution, grants)).map_err(|error| error.to_string())
    }

    pub(super) fn invalid(&self, cause: impl std::fmt::Display) -> ServiceError {
        invalid(format!("plugin {:.LONGEST_NAME$}: {cause}", self.id))
    }

    fn check(&self, workspace: &str, temporary: &Path) -> Result<(), String> {
        let require = |holds: bool, rule: &str| holds.then_some(()).ok_or_else(|| rule.to_owned());
        require(is_name(&self.id, "_-."), "an id must be 1 to 64 letters, digits or _-.")?;
        require(is_name(&self.version, "_-.+"), "a version must be 1 to 64 letters, digits or _-.+")?;
        let is_entry = self.path.extension().is_some_and(|kind| ["ts", "js", "mjs"].iter().any(|known| kind == *known));
        require(is_entry && is_path(&self.path), "the path must be an absolute one to a .ts, .js or .mjs file")?;
        require(self.tools.len() <= MOST_TOOLS, "it may declare at most 32 tools")?;
        require(
            self.tools.iter().all(|tool| is_name(tool, "_-")),
            "a tool's name must be 1 to 64 letters, digits or _-",
        )?;
        require(self.grants.len() <= MOST_GRANTS, "it may have at most 64 grants")?;
        require(
            self.workspaces.as_ref().is_none_or(|ids| *ids == [workspace]),
            "workspaces must hold just this workspace's id",
        )?;

        let grants = self.trust()?.grants;
        require(grants.read.iter().chain(&grants.write).all(|path| is_path(path)), "a granted path must be absolute")?;
        for path in grants.read.iter().chain(&grants.write) {
            let holds_temporary = path.canonicalize().is_ok_and(|real| temporary.starts_with(real));
            require(
                !holds_temporary,
                "no grant may hold the temporary folder, where other plugins keep their code and files",
            )?;
        }
        Ok(())
    }
}

/// `builtin_tools` are the service's own and its channels', beside the core tools.
pub(super) fn check(
    plugins: &[PluginEntry],
    workspace: &str,
    builtin_tools: &[String],
    temporary: &Path,
) -> Result<(), ServiceError> {
    if plugins.len() > MOST_PLUGINS {
        return Err(invalid(format!("a workspace may have at most {MOST_PLUGINS} plugins")));
    }
    let (mut ids, mut paths) = (HashSet::new(), HashSet::new());
    let reserved = CORE_TOOLS.iter().copied().chain(INACTIVE_TOOLS);
    let mut taken: HashSet<_> = builtin_tools.iter().map(String::as_str).chain(reserved).collect();
    for plugin in plugins {
        plugin.check(workspace, temporary).map_err(|cause| plugin.invalid(cause))?;
        if !ids.insert(&plugin.id) || !paths.insert(plugin.path.canonicalize().unwrap_or_else(|_| plugin.path.clone()))
        {
            return Err(plugin.invalid("another plugin has the same id or the same file"));
        }
        if let Some(tool) = plugin.tools.iter().find(|tool| !taken.insert(tool)) {
            return Err(collision(&plugin.id, tool));
        }
    }
    Ok(())
}

pub(super) fn collision(plugin: &str, tool: &str) -> ServiceError {
    let message = format!("plugin {plugin}: the tool name {tool} is taken");
    ServiceError::new(ErrorKind::Invalid, FaultCode::ExtensionToolCollision.name(), message)
}

pub(super) fn invalid(message: String) -> ServiceError {
    ServiceError::new(ErrorKind::Invalid, FaultCode::ExtensionConfigurationInvalid.name(), message)
}

fn is_name(text: &str, marks: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len()) && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}

pub(super) fn is_path(path: &Path) -> bool {
    path.is_absolute()
        && path.to_str().is_some_and(|text| text.len() <= LONGEST_PATH && !text.contains(char::is_control))
}
