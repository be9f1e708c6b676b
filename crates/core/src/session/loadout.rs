//! The system prompt and the tools that the agent offers its model.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pier_model::Tool;
use serde_json::{Map, Value};

use super::{OfferedTool, ThreadState};
use crate::{LoadoutChanges, Prompt};

#[derive(Clone)]
pub(crate) struct Loadout {
    wording: Arc<Wording>,
    tools: Vec<OfferedTool>,
    pub declarations: Vec<Arc<Tool>>,
    /// What plugins have changed in the sections for this turn.
    pub edits: Map<String, Value>,
    edited_system: Option<String>,
}

#[derive(PartialEq)]
struct Wording {
    system: String,
    sections: Arc<Map<String, Value>>,
    prompt: Prompt,
}

impl Wording {
    /// Runs that start together mostly have the same, and then hold it once.
    fn shared(self) -> Arc<Self> {
        static LATEST: Mutex<Weak<Wording>> = Mutex::new(Weak::new());
        let latest = LATEST.lock().upgrade();
        latest.filter(|latest| **latest == self).unwrap_or_else(|| {
            let new = Arc::new(self);
            *LATEST.lock() = Arc::downgrade(&new);
            new
        })
    }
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
        let wording = Wording { system: prompt.text_of(&sections), sections: Arc::new(sections), prompt }.shared();
        Self { wording, tools, declarations, edits: Map::new(), edited_system: None }
    }

    pub fn prompt(&self) -> &Prompt {
        &self.wording.prompt
    }

    /// Without the edits.
    pub fn sections(&self) -> &Map<String, Value> {
        &self.wording.sections
    }

    pub fn system(&self) -> &str {
        self.edited_system.as_ref().unwrap_or(&self.wording.system)
    }

    pub fn with_edits(&self, edits: Map<String, Value>) -> Self {
        let mut edited = Self { edits, ..self.clone() };
        edited.edited_system = Some(match self.prompt().force_system_prompt.clone() {
            None => self.prompt().text_of(&edited.shown_sections()),
            // A forced prompt is most often the usual one with something added, so the edits are made in its text.
            Some(forced) => edited.edits.iter().fold(forced, |text, (name, new)| {
                match (self.sections().get(name).and_then(Value::as_str), new.as_str()) {
                    (Some(old), new) => text.replacen(old, new.unwrap_or_default(), 1),
                    (None, Some(new)) => text + "\n\n" + new,
                    (None, None) => text,
                }
            }),
        });
        edited
    }

    pub fn shown_sections(&self) -> Arc<Map<String, Value>> {
        let mut sections = self.wording.sections.clone();
        if !self.edits.is_empty() {
            let edited = Arc::make_mut(&mut sections);
            edited.extend(self.edits.clone());
            edited.retain(|_, text| text.is_string());
        }
        sections
    }

    pub fn is_current(&self, state: &ThreadState) -> bool {
        let spec = |tool: &OfferedTool| Arc::as_ptr(&tool.spec);
        self.prompt().model == state.prompt_model()
            && state.active_tools().iter().map(spec).eq(self.tools.iter().map(spec))
    }

    pub fn tool(&self, name: &str) -> Option<&OfferedTool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }
}
