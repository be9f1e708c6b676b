//! The system prompt: the parts that plugins edit, and the text that they become.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::ToolSpec;

/// The parts of a system prompt. The JSON is Pi's `systemPromptOptions`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Prompt {
    /// Replaces the preamble, the list of tools and the rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub custom_prompt: Option<String>,
    /// Replaces everything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub force_system_prompt: Option<String>,
    pub selected_tools: Vec<String>,
    pub hidden_tools: Vec<String>,
    /// One line of text for each tool name.
    pub tool_snippets: Map<String, Value>,
    /// A list of rules for each tool name.
    pub tool_guidelines: Map<String, Value>,
    pub prompt_guidelines: Vec<String>,
    pub append_system_prompt: String,
    /// Further text by name, in order.
    pub sections: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<PromptModel>,
    pub cwd: String,
    pub context_files: Vec<ContextFile>,
    pub skills: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PromptModel {
    pub id: String,
    pub name: String,
    pub provider: String,
}

/// A file of standing instructions, such as `AGENTS.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContextFile {
    pub path: String,
    pub content: String,
}

const PREAMBLE: &str = include_str!("../prompts/preamble.md");
const SKILLS: &str = include_str!("../prompts/skills.md");
const RULES: &str = include_str!("../prompts/rules.md");

impl Prompt {
    /// The text that the model reads.
    pub fn render(&self) -> String {
        self.text_of(&self.rendered_sections())
    }

    /// A forced prompt is for the model alone: as in Pi, the thread still records the sections.
    pub(crate) fn text_of(&self, sections: &Map<String, Value>) -> String {
        let joined = || sections.values().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n");
        self.force_system_prompt.clone().unwrap_or_else(joined)
    }

    /// Adds the tools' snippets and rules. Text that a hook has given for one of them stays.
    pub(crate) fn describe<'a>(&mut self, tools: impl Iterator<Item = &'a ToolSpec>) {
        for ToolSpec { tool, prompt_snippet, prompt_guidelines, .. } in tools {
            if let Some(snippet) = prompt_snippet {
                self.tool_snippets.entry(&tool.name).or_insert_with(|| snippet.as_str().into());
            }
            if !prompt_guidelines.is_empty() {
                self.tool_guidelines.entry(&tool.name).or_insert_with(|| prompt_guidelines.clone().into());
            }
        }
    }

    /// The prompt's sections by name, in order. All but the preamble are wrapped in a tag of their name.
    pub(crate) fn rendered_sections(&self) -> Map<String, Value> {
        let mut sections = Map::new();
        sections.insert("preamble".into(), self.custom_prompt.as_deref().unwrap_or(PREAMBLE.trim()).into());

        let mut add = |name: &str, text: &str| {
            if !text.is_empty() {
                sections.insert(name.into(), format!("<{name}>\n{text}\n</{name}>").into());
            }
        };
        if self.custom_prompt.is_none() {
            add("tools", &self.tool_list());
            add("rules", &self.rules());
        }
        add("addendum", &self.append_system_prompt);
        let instructions = self.context_files.iter().map(|ContextFile { path, content }| {
            format!("<project_instructions path={path:?}>\n{content}\n</project_instructions>")
        });
        add("project_context", &instructions.collect::<Vec<_>>().join("\n\n"));
        add("skills", &self.skill_list());
        if let Some(PromptModel { id, name, provider }) = &self.model {
            add("model", &format!("Your model is {name} ({provider}/{id})."));
        }
        add("cwd", &self.cwd);
        for (name, text) in &self.sections {
            add(name, text.as_str().unwrap_or_default());
        }
        sections
    }

    fn offered_tools(&self) -> impl Iterator<Item = &String> {
        self.selected_tools.iter().filter(|name| !self.hidden_tools.contains(name))
    }

    fn tool_list(&self) -> String {
        let line = |name| Some(format!("- {name}: {}", self.tool_snippets.get(name)?.as_str()?));
        self.offered_tools().filter_map(line).reduce(|list, line| list + "\n" + &line).unwrap_or("(none)".into())
    }

    /// Skills are of use only to a model that can open their files.
    fn skill_list(&self) -> String {
        let can_read = self.selected_tools.iter().any(|name| name == "read" || name == "bash");
        let mut list = String::new();
        for skill in self.skills.iter().filter(|skill| can_read && skill["disableModelInvocation"] != true) {
            list.push_str(if list.is_empty() { SKILLS } else { "\n" });
            list.push_str("<skill>\n");
            for (tag, field) in [("name", "name"), ("description", "description"), ("location", "filePath")] {
                list.extend(["<", tag, ">"]);
                push_escaped(&mut list, skill[field].as_str().unwrap_or_default());
                list.extend(["</", tag, ">\n"]);
            }
            list.push_str("</skill>");
        }
        list
    }

    fn rules(&self) -> String {
        let of_tools = self.offered_tools().filter_map(|name| self.tool_guidelines.get(name)?.as_array()).flatten();
        let all = of_tools.filter_map(Value::as_str).chain(self.prompt_guidelines.iter().map(String::as_str));
        let mut seen = std::collections::HashSet::new();
        let distinct = all.chain(RULES.lines()).map(str::trim).filter(|rule| !rule.is_empty() && seen.insert(*rule));
        distinct.map(|rule| format!("- {rule}")).collect::<Vec<_>>().join("\n")
    }
}

fn push_escaped(xml: &mut String, text: &str) {
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate() {
        let entity = match byte {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            b'\'' => "&apos;",
            _ => continue,
        };
        xml.extend([&text[copied..at], entity]);
        copied = at + 1;
    }
    xml.push_str(&text[copied..]);
}
