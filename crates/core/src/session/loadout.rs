//! The system prompt and the tools that a run offers its model.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use pier_config::Secrets;
use pier_model::Tool;
use pier_schema::Validator;
use serde_json::{Map, Value};

use crate::{Instance, Prompt, ToolSpec};

#[derive(Default)]
pub(crate) struct Loadout {
    prompt: Prompt,
    /// Tools that a hook took out of the prompt for this run.
    withheld: HashSet<String>,
    pub tools: Vec<OfferedTool>,
    pub declarations: Vec<Arc<Tool>>,
    pub sections: Map<String, Value>,
    pub system: String,
}

pub(crate) struct OfferedTool {
    pub spec: Arc<ToolSpec>,
    pub owner: Arc<dyn Instance>,
    validator: OnceLock<Result<Validator, String>>,
}

impl Loadout {
    /// Offers those of `tools` that `prompt` selects.
    pub fn new(prompt: Prompt, tools: Vec<OfferedTool>, secrets: &Secrets) -> Self {
        let selected: HashSet<_> = prompt.offered_tools().collect();
        let names = tools.iter().map(|tool| &tool.spec.tool.name);
        let withheld = names.filter(|name| !selected.contains(name)).cloned().collect();
        Self::build(prompt, withheld, tools, secrets)
    }

    /// The loadout for the plugins' current tools, if they have changed.
    pub fn updated(&self, tools: Vec<OfferedTool>, secrets: &Secrets) -> Option<Self> {
        let now = tools.iter().filter(|tool| !self.withholds(tool)).map(|tool| Arc::as_ptr(&tool.spec));
        let changed = !now.eq(self.tools.iter().map(|tool| Arc::as_ptr(&tool.spec)));
        changed.then(|| Self::build(self.prompt.clone(), self.withheld.clone(), tools, secrets))
    }

    pub fn withholds(&self, tool: &OfferedTool) -> bool {
        self.withheld.contains(&tool.spec.tool.name)
    }

    pub fn tool(&self, name: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.spec.tool.name == name)
    }

    fn build(mut prompt: Prompt, withheld: HashSet<String>, mut tools: Vec<OfferedTool>, secrets: &Secrets) -> Self {
        tools.retain(|tool| !withheld.contains(&tool.spec.tool.name));
        prompt.select(tools.iter().map(|tool| tool.spec.as_ref()));
        let mut sections = prompt.rendered_sections();
        sections.values_mut().for_each(|text| secrets.redact_json(text));
        let system = Prompt::join(&sections);
        let declarations = tools.iter().map(|tool| tool.spec.tool.clone()).collect();
        Self { prompt, withheld, tools, declarations, sections, system }
    }
}

impl OfferedTool {
    /// The instances' tools in order. A later tool takes the place of an earlier one with its name.
    pub fn collect(instances: impl IntoIterator<Item = Arc<dyn Instance>>) -> Vec<Self> {
        let (mut tools, mut places) = (Vec::new(), HashMap::new());
        for owner in instances {
            for spec in owner.tools() {
                let place = *places.entry(spec.tool.name.clone()).or_insert(tools.len());
                let tool = Self { spec, owner: owner.clone(), validator: OnceLock::new() };
                match tools.get_mut(place) {
                    Some(earlier) => *earlier = tool,
                    None => tools.push(tool),
                }
            }
        }
        tools
    }

    /// Coerces and checks a call's arguments. The error is for the model.
    pub fn validate(&self, arguments: Value) -> Result<Value, String> {
        let Tool { name, parameters, .. } = self.spec.tool.as_ref();
        let compile =
            || Validator::new(parameters).map_err(|error| format!("Tool \"{name}\" has a bad schema: {error}"));
        let validator = self.validator.get_or_init(compile).as_ref().map_err(String::clone)?;
        validator.parse(name, arguments).map_err(|error| error.to_string())
    }
}
