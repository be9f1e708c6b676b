//! The providers and models that are built in. `scripts/update-catalog` writes the data.

use super::config::ModelConfig;

pub(super) struct CatalogProvider {
    pub name: &'static str,
    pub key_variables: &'static [&'static str],
    /// A variable that wins over the others, and whose value is sent as a bearer token.
    pub bearer_variable: Option<&'static str>,
    /// A header that carries the key as a bearer token, in place of the API's own.
    pub bearer_header: Option<&'static str>,
    pub default_model: &'static str,
    /// One JSON object a line, each starting with its id.
    models: &'static str,
}

/// In the order in which they are tried when no model is named.
pub(super) static PROVIDERS: &[CatalogProvider] = include!("../../catalog/providers.rs");

impl CatalogProvider {
    pub fn ids(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.models.lines().filter_map(id_of)
    }

    /// Parses that one model's line.
    pub fn model(&self, id: &str) -> Option<ModelConfig> {
        serde_json::from_str(self.models.lines().find(|line| id_of(line) == Some(id))?).ok()
    }
}

fn id_of(line: &str) -> Option<&str> {
    Some(line.strip_prefix(r#"{"id":""#)?.split_once('"')?.0)
}
