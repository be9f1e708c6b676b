use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use parking_lot::RwLock;
use serde_json::Value;

use crate::Env;

/// Shorter values are placeholders such as `ollama`, and removing them would garble ordinary text.
const SHORTEST_SECRET: usize = 8;
const MASK: &str = "[redacted]";

/// The secret values that Pier knows. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    /// Built on first use after a change.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// Starts with the values of the variables that hold credentials.
    pub fn from_env(env: &Env) -> Self {
        let secrets = Self::default();
        env.iter().filter(|(name, _)| names_a_secret(name)).for_each(|(_, value)| secrets.add(value));
        secrets
    }

    pub fn add(&self, value: &str) {
        let value = value.trim();
        let mut known = self.0.write();
        if value.len() >= SHORTEST_SECRET && known.values.insert(value.to_owned()) {
            known.finder = None;
        }
    }

    /// The variables of `env` that a child process may have.
    pub fn scrub<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a str)> {
        env.iter().filter(|(name, value)| !names_a_secret(name) && matches!(self.redact(value), Cow::Borrowed(_)))
    }

    /// The length in bytes of the longest secret, for callers that redact a stream piece by piece.
    pub fn longest(&self) -> usize {
        self.0.read().values.iter().map(String::len).max().unwrap_or(0)
    }

    /// Masks every known secret in `text`. Text without one is borrowed.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(finder) = self.finder().filter(|finder| finder.is_match(text)) else { return Cow::Borrowed(text) };
        Cow::Owned(finder.replace_all(text, &vec![MASK; finder.patterns_len()]))
    }

    pub fn redact_in_place(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.redact(text) {
            *text = clean;
        }
    }

    pub fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.redact_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact_json(field)),
            _ => {}
        }
    }

    fn finder(&self) -> Option<AhoCorasick> {
        if let Some(finder) = &self.0.read().finder {
            return Some(finder.clone());
        }
        let mut known = self.0.write();
        known.finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&known.values).ok();
        known.finder.clone()
    }
}

fn names_a_secret(name: &str) -> bool {
    const WORDS: [&str; 8] = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "PAT"];
    name.split('_').any(|word| WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret)))
}
