//! The thread records its prompt and tools as Pi does: in system messages that hold only what changed.

use std::collections::HashMap;
use std::sync::Arc;

use pier_model::{SystemMessage, Tool, ToolName, now_ms};
use serde_json::{Map, Value};

#[derive(Clone, Default)]
pub(crate) struct SystemState {
    sections: Arc<Map<String, Value>>,
    tools: Vec<Arc<Tool>>,
}

impl SystemState {
    pub(super) fn apply(&mut self, change: &SystemMessage) {
        if self.sections.is_empty() && !change.sections.values().any(Value::is_null) {
            self.sections = change.sections.clone();
        } else {
            let sections = Arc::make_mut(&mut self.sections);
            sections.extend(Map::clone(&change.sections));
            sections.retain(|_, text| !text.is_null());
        }
        self.tools.retain(|tool| !change.tools_removed.iter().any(|removed| removed.name == tool.name));
        self.tools.extend(change.tools_added.iter().cloned());
    }

    /// The one message that stands for all the changes so far.
    pub fn as_message(&self) -> SystemMessage {
        SystemMessage { sections: self.sections.clone(), tools_added: self.tools.clone(), ..SystemMessage::default() }
    }

    /// The message that leads from this state to the given one, if they differ.
    pub fn change_to(&self, sections: &Arc<Map<String, Value>>, tools: &[Arc<Tool>]) -> Option<SystemMessage> {
        let is_same = |(one, other): (&Arc<Tool>, &Arc<Tool>)| Arc::ptr_eq(one, other) || one == other;
        if self.tools.len() == tools.len() && self.tools.iter().zip(tools).all(is_same) && self.sections == *sections {
            return None;
        }
        let change = SystemMessage {
            sections: if self.sections.is_empty() { sections.clone() } else { Arc::new(self.changed(sections)) },
            tools_added: missing(tools, &self.tools).cloned().collect(),
            tools_removed: missing(&self.tools, tools).map(|tool| ToolName { name: tool.name.clone() }).collect(),
            ..SystemMessage::default()
        };
        (change != SystemMessage::default()).then(|| SystemMessage { timestamp: now_ms(), ..change })
    }

    fn changed(&self, sections: &Map<String, Value>) -> Map<String, Value> {
        let changed = sections.iter().filter(|(name, text)| self.sections.get(*name) != Some(text));
        let removed =
            self.sections.keys().filter(|name| !sections.contains_key(*name)).map(|name| (name, &Value::Null));
        changed.chain(removed).map(|(name, text)| (name.clone(), text.clone())).collect()
    }
}

/// Those of `tools` that `others` lacks, or has in another form.
fn missing<'a>(tools: &'a [Arc<Tool>], others: &'a [Arc<Tool>]) -> impl Iterator<Item = &'a Arc<Tool>> {
    let others: HashMap<_, _> = others.iter().map(|tool| (tool.name.as_str(), tool)).collect();
    tools.iter().filter(move |tool| others.get(tool.name.as_str()) != Some(tool))
}
