//! What a thread's extensions have registered. The guest pushes each change.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use pier_core::{Command, Exposure, Replay, ToolSpec};
use pier_model::Tool;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default)]
pub struct Registry {
    pub tools: Vec<RegisteredTool>,
    /// The last that the supervisor did not allow.
    pub refused_tool: Option<String>,
    pub commands: Vec<Command>,
    pub flags: Vec<String>,
    /// One that takes a value, and was given without.
    pub valueless_flag: Option<String>,
    /// As Pi's prompt options list them.
    pub skills: Vec<Value>,
    pub mcp_servers: Option<Arc<pier_mcp::Registered>>,
    /// The extensions that handle each event.
    subscribers: HashMap<String, Vec<String>>,
}

#[derive(Clone)]
pub struct RegisteredTool {
    pub extension: String,
    pub spec: Arc<ToolSpec>,
    pub prepares_arguments: bool,
    pub minds_loadout: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolDeclaration {
    pub extension: String,
    #[serde(flatten)]
    pub tool: Tool,
    prompt_snippet: Option<String>,
    prompt_guidelines: Vec<String>,
    pub sequential: bool,
    replay: Replay,
    prepares_arguments: bool,
    /// Whether it has a `prepareLoadout` or a `directCallError`.
    pub minds_loadout: bool,
    exposure: Exposure,
    default_active: bool,
}

#[derive(Deserialize)]
pub struct Subscribers {
    pub event: String,
    extensions: Vec<String>,
}

impl Registry {
    pub fn declare_tool(&mut self, declaration: ToolDeclaration) {
        let ToolDeclaration {
            extension,
            tool,
            prompt_snippet,
            prompt_guidelines,
            sequential,
            replay,
            exposure,
            default_active,
            prepares_arguments,
            minds_loadout,
        } = declaration;
        let known = self.tools.iter().position(|known| known.spec.tool.name == tool.name);
        let spec = Arc::new(ToolSpec {
            tool: Arc::new(tool),
            prompt_snippet,
            prompt_guidelines,
            sequential,
            replay,
            exposure,
            default_active,
            is_core: false,
            checks_own_input: false,
        });
        let place = known.map_or(self.tools.len()..self.tools.len(), |index| index..index + 1);
        self.tools.splice(place, [RegisteredTool { extension, spec, prepares_arguments, minds_loadout }]);
    }

    /// Gives up its own copy of each tool that is as usual.
    pub fn share_tools(&mut self, usual: &OnceLock<Vec<Arc<ToolSpec>>>) {
        let usual = usual.get_or_init(|| self.tools.iter().map(|tool| tool.spec.clone()).collect());
        for (tool, usual) in self.tools.iter_mut().zip(usual).filter(|(tool, usual)| tool.spec == **usual) {
            tool.spec = usual.clone();
        }
    }

    pub fn tool(&self, name: &str) -> Option<RegisteredTool> {
        self.tools.iter().find(|tool| tool.spec.tool.name == name).cloned()
    }

    pub fn subscribe(&mut self, Subscribers { event, extensions }: Subscribers) {
        self.subscribers.insert(event, extensions);
    }

    /// The events that have a handler.
    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.subscribers.iter().filter(|(_, extensions)| !extensions.is_empty()).map(|(event, _)| event.as_str())
    }

    pub fn subscribers(&self, event: &str) -> &[String] {
        self.subscribers.get(event).map_or(&[], Vec::as_slice)
    }
}
