use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use parking_lot::RwLock;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Env;

/// What stands in for a secret.
pub const MASK: &str = "[redacted]";
/// How many values of a secret that is renewed stay masked.
const KEPT_EDITIONS: usize = 8;

/// The secret values that Pier knows. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    /// By name, oldest first.
    editions: BTreeMap<String, VecDeque<String>>,
    /// Built on first use after a change.
    finder: Option<AhoCorasick>,
}

impl Known {
    fn all(&self) -> impl Iterator<Item = &String> {
        self.values.iter().chain(self.editions.values().flatten())
    }
}

impl Secrets {
    /// Starts with the values of the variables that hold credentials.
    pub fn from_env(env: &Env) -> Self {
        let secrets = Self::default();
        for (name, value) in env.iter() {
            if is_secret(name, value) { secrets.add(value) } else { secrets.add_from_url(value) }
        }
        secrets
    }

    /// Adds the password of a URL and the credentials in its query, both as they are written and decoded.
    pub fn add_from_url(&self, url: &str) {
        let Some((_, rest)) = url.split_once("://") else { return };
        let options = rest.split_once('?').unwrap_or_default().1.split('&').filter_map(|it| it.split_once('='));
        let credentials = options.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value);
        for written in password(rest).into_iter().chain(credentials) {
            self.add(written);
            self.add(&percent_decode_str(written).decode_utf8_lossy());
        }
    }

    pub fn add(&self, value: &str) {
        let value = value.trim();
        let mut known = self.0.write();
        if !is_ordinary_text(value) && known.values.insert(value.to_owned()) {
            known.finder = None;
        }
    }

    /// Adds a value of a secret that is renewed again and again. Only its latest few stay known.
    pub fn add_edition(&self, name: &str, value: &str) {
        let value = value.trim();
        let mut known = self.0.write();
        let editions = known.editions.entry(name.to_owned()).or_default();
        if !is_ordinary_text(value) && !editions.iter().any(|edition| edition == value) {
            if editions.len() == KEPT_EDITIONS {
                editions.pop_front();
            }
            editions.push_back(value.to_owned());
            known.finder = None;
        }
    }

    /// The variables of `env` that a child process may have.
    pub fn scrub<'a>(&'a self, env: &'a Env) -> impl Iterator<Item = (&'a str, &'a str)> {
        env.iter().filter(|(name, value)| !is_secret(name, value) && matches!(self.redact(value), Cow::Borrowed(_)))
    }

    /// The length in bytes of the longest secret, for callers that redact a stream piece by piece.
    pub fn longest(&self) -> usize {
        self.0.read().all().map(String::len).max().unwrap_or(0)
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
        // Building the faster automaton can take time in the square of a secret's length.
        let kind = known.all().any(|value| value.len() > 512).then_some(AhoCorasickKind::ContiguousNFA);
        known.finder = AhoCorasick::builder().kind(kind).match_kind(MatchKind::LeftmostLongest).build(known.all()).ok();
        known.finder.clone()
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    // As in `PARTITION_KEY=customer_id`.
    let names_a_field = name.ends_with("_KEY")
        && !["API", "SECRET", "ACCESS", "PRIVATE"].iter().any(|word| name.contains(word))
        && value.len() < 24
        && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    !names_a_field && names_a_secret(name)
}

fn names_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["_KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "_PASS", "_PAT"];
    const MIDDLES: [&str; 4] = ["_API_KEY_", "_BEARER_TOKEN_", "_SECRET_KEY_", "_CREDENTIALS"];
    let name = format!("_{}", name.to_ascii_uppercase());
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let is_location = ["_FILE", "_PATH", "_DIR", "_URL"].iter().any(|ending| name.ends_with(ending));
    !is_location && (ENDINGS.iter().any(|end| name.ends_with(end)) || MIDDLES.iter().any(|part| name.contains(part)))
}

/// The password in `user:password@host/path`.
fn password(address: &str) -> Option<&str> {
    let authority = address.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Whether masking `value` would garble ordinary text: it is a placeholder such as `postgres`, or a file's path.
fn is_ordinary_text(value: &str) -> bool {
    value.len() < 8
        || (value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase()))
        || (value.starts_with('/') && Path::new(value).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env() -> Env {
        Env::from_iter([
            ("ANTHROPIC_API_KEY", "sk-ant-12345"),
            ("COPY", "Bearer sk-ant-12345"),
            ("AWS_BEARER_TOKEN_BEDROCK", "bedrock-12345"),
            ("PIER_DATABASE_URL", "postgres://pier:hunter2hunter2@db/pier"),
            ("REPLICA", "postgresql:///pier?host=replica&password=hunter%40hunter3"),
            ("PGPASSWORD", "postgres"),
            ("PATH", "/usr/lib/postgresql/bin"),
            ("SSH_KEY_PATH", "/home/someone/.ssh/id"),
            ("PARTITION_KEY", "customer_id"),
            ("MAX_TOKENS", "12345678"),
        ])
    }

    #[test]
    fn children_lose_secrets_under_any_name_and_keep_the_rest() {
        let env = env();
        let secrets = Secrets::from_env(&env);
        let kept: Vec<_> = secrets.scrub(&env).map(|(name, _)| name).collect();
        assert_eq!(kept, ["MAX_TOKENS", "PARTITION_KEY", "PATH", "SSH_KEY_PATH"]);
    }

    #[test]
    fn only_the_latest_editions_of_a_renewed_secret_are_kept() {
        let secrets = Secrets::default();
        secrets.add("edition-0");
        (0..10).for_each(|number| secrets.add_edition("token", &format!("edition-{number}")));
        assert_eq!(
            secrets.redact("edition-0 edition-1 edition-2 edition-9"),
            "[redacted] edition-1 [redacted] [redacted]"
        );
    }

    #[test]
    fn secrets_are_masked_and_ordinary_words_are_not() {
        let secrets = Secrets::from_env(&env());
        assert_eq!(secrets.redact("postgres sk-ant-12345 hunter2hunter2"), "postgres [redacted] [redacted]");
        assert_eq!(secrets.redact("replica hunter@hunter3"), "replica [redacted]");
        secrets.add("sk-ant-12345-longer");
        assert_eq!(secrets.redact("sk-ant-12345-longer."), "[redacted].");
    }
}
