//! The system prompt and the tools that the agent offers its model.

use std::borrow::Cow;
use std::sync::Arc;

use pier_model::Tool;
use serde_json::{Map, Value};

use super::{OfferedTool, ThreadState};
use crate::{LoadoutChanges, Prompt};

#[derive(Clone)]
pub(crate) struct Loadout {
    pub prompt: Prompt,
    tools: Vec<OfferedTool>,
    pub declarations: Vec<Arc<Tool>>,
    pub sections: Map<String, Value>,
    /// What plugins have changed in `sections` for this turn.
    pub edits: Map<String, Value>,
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
        Self { system: prompt.text_of(&sections), prompt, tools, declarations, sections, edits: Map::new() }
    }

    pub fn with_edits(&self, edits: Map<String, Value>) -> Self {
        let mut edited = Self { edits, ..self.clone() };
        edited.system = match self.prompt.force_system_prompt.clone() {
            None => self.prompt.text_of(&edited.shown_sections()),
            // A forced prompt is most often the usual one with something added, so the edits are made in its text.
            Some(forced) => edited.edits.iter().fold(forced, |text, (name, new)| {
                match (self.sections.get(name).and_then(Value::as_str), new.as_str()) {
                    (Some(old), new) => text.replacen(old, new.unwrap_or_default(), 1),
                    (None, Some(new)) => text + "\n\n" + new,
                    (None, None) => text,
                }
            }),
        };
        edited
    }

    pub fn shown_sections(&self) -> Cow<'_, Map<String, Value>> {
        let mut sections = Cow::Borrowed(&self.sections);
        if !self.edits.is_empty() {
            sections.to_mut().extend(self.edits.clone());
            sections.to_mut().retain(|_, text| text.is_string());
        }
        sections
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
