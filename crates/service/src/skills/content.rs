//! What a skill says, and what it may not.

use pier_config::Secrets;
use pier_store::Publication;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::ServiceError;

const KEY_PREFIXES: &[&str] = &["sk-", "ghp_", "ghs_", "github_pat_", "xoxb-", "xoxp-", "AKIA", "AIza", "pier_"];
const SHORTEST_KEY: usize = 20;
const MOST_SECTIONS: usize = 20;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillContent {
    pub name: String,
    /// When to use it. Every run's model reads this.
    pub description: String,
    /// Markdown, which the model loads when it needs it.
    pub body: String,
    /// The tools that it grants.
    #[serde(default)]
    pub tools: Vec<String>,
    #[serde(default)]
    pub settings: SkillSettings,
}

/// The shape of the answer. The model reads it with the body.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SkillSettings {
    pub sections: Vec<String>,
    pub max_words: u32,
}

/// What a run knows of a skill before it loads it.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    pub name: String,
    pub description: String,
    pub tools: Vec<String>,
}

impl Default for SkillSettings {
    fn default() -> Self {
        Self { sections: Vec::new(), max_words: 400 }
    }
}

impl SkillContent {
    pub(super) fn starter() -> Self {
        Self {
            name: "Model costs".into(),
            description: "Answers questions about what has been spent on models, and how much budget is left.".into(),
            body: include_str!("../../prompts/starter_skill.md").into(),
            tools: vec!["query_model_cost".into()],
            settings: SkillSettings::default(),
        }
    }

    pub(super) fn check(&self, grantable: &[String], secrets: &Secrets) -> Result<(), ServiceError> {
        let Self { name, description, body, tools, settings } = self;
        if !(50..=1_000).contains(&settings.max_words) {
            return Err(ServiceError::invalid("maxWords must be from 50 to 1000"));
        }
        if settings.sections.len() > MOST_SECTIONS {
            return Err(ServiceError::invalid(format!("a skill can have at most {MOST_SECTIONS} sections")));
        }
        if tools.len() > grantable.len() || tools.iter().any(|tool| !grantable.contains(tool)) {
            let rule = format!("a skill can grant only these tools, once each: {}", grantable.join(", "));
            return Err(ServiceError::invalid(rule));
        }
        let sections = settings.sections.iter().map(|section| ("a section", section, 80));
        let texts = [("name", name, 80), ("description", description, 300), ("body", body, 12_000)];
        for (field, text, longest) in texts.into_iter().chain(sections) {
            if text.trim().is_empty() || text.chars().count() > longest || text.contains('\0') {
                return Err(ServiceError::invalid(format!("{field} must be 1 to {longest} characters, without NUL")));
            }
            if looks_like_a_key(text) || secrets.redact(text) != text.as_str() {
                return Err(ServiceError::invalid(format!(
                    "{field} seems to hold a key, which every model would read"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn publication(&self) -> Publication {
        let (name, description, tools) = (self.name.clone(), self.description.clone(), self.tools.clone());
        Publication { summary: json!(Summary { name, description, tools }).to_string(), content: self.to_stored() }
    }

    pub(super) fn to_stored(&self) -> String {
        json!(self).to_string()
    }

    pub(super) fn from_stored(text: &str) -> Result<Self, ServiceError> {
        serde_json::from_str(text).map_err(ServiceError::internal)
    }
}

pub(super) fn check_slug(slug: &str) -> Result<(), ServiceError> {
    let is_plain = slug.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if !is_plain || !(2..=50).contains(&slug.len()) {
        return Err(ServiceError::invalid("slug must be 2 to 50 lower-case letters, digits and hyphens"));
    }
    Ok(())
}

fn looks_like_a_key(text: &str) -> bool {
    let is_key = |word: &str| {
        word.len() >= SHORTEST_KEY
            && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && word.contains(|letter: char| letter.is_ascii_digit())
    };
    let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
    text.contains("PRIVATE KEY-----") || words.any(is_key)
}
