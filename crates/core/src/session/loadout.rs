//! The system prompt and the tools that the agent offers its model.

use std::sync::Arc;

use pier_model::Tool;
use serde_json::{Map, Value};

use super::{OfferedTool, ThreadState};
use crate::{LoadoutChanges, Prompt};

pub(crate) struct Loadout {
    pub prompt: Prompt,
    tools: Vec<OfferedTool>,
    pub declarations: Vec<Arc<Tool>>,
    pub sections: Map<String, Value>,
    pub system: String,
}

impl Loadout {
    /// `prompt` is brought up to date with the thread's model and its active tools.
    pub fn new(state: &ThreadState, mut prompt: Prompt, changes: LoadoutChanges) -> Self {
        let LoadoutChanges { mut descriptions, hidden_declarations } = changes;
        let tools = state.active_tools();
        prompt.describe(tools.iter().map(|tool| tool.spec.as_ref()));
        prompt.selected_tools = tools.iter().map(|tool| tool.name().to_owned()).collect();
        (prompt.model, prompt.hidden_tools) = (state.prompt_model(), hidden_declarations);

        let shown = tools.iter().map(|tool| &tool.spec.tool).filter(|tool| !prompt.hidden_tools.contains(&tool.name));
        let declare = |tool: &Arc<Tool>| match descriptions.remove(&tool.name) {
            Some(description) => Arc::new(Tool { description, ..Tool::clone(tool) }),
            None => tool.clone(),
        };
        let declarations = shown.map(declare).collect();
        let mut sections = prompt.rendered_sections();
        sections.values_mut().for_each(|text| state.engine.secrets.redact_json(text));
        prompt.force_system_prompt.iter_mut().for_each(|text| state.engine.secrets.redact_in_place(text));
        Self { system: prompt.text_of(&sections), prompt, tools, declarations, sections }
    }

    pub fn is_current(&self, state: &ThreadState) -> bool {
        let spec = |tool: &OfferedTool| Arc::as_ptr(&tool.spec);
        self.prompt.model == state.prompt_model()
            && state.active_tools().iter().map(spec).eq(self.tools.iter().map(spec))
    }

    pub fn tool(&self, name: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }
}
