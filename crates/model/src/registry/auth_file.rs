//! Pi's `auth.json`. It is read by hand, because serde's errors quote values.

use std::collections::BTreeMap;
use std::path::Path;

use pier_config::{ConfigError, Secrets};
use serde_json::{Map, Value, json};

use super::setting::quote;
use super::shared_file::{Locked, read_entries};

#[derive(Default)]
pub(super) struct Login {
    /// A setting, still to be resolved.
    pub key: Option<String>,
    /// The whole entry, if it is an OAuth login.
    pub oauth: Option<Value>,
    pub variables: BTreeMap<String, String>,
}

/// Reads the logins by provider, and adds their OAuth tokens to `secrets`.
pub(super) fn read_logins(path: &Path, secrets: &Secrets) -> Result<BTreeMap<String, Login>, ConfigError> {
    parse_logins(read_entries(path)?, path, secrets)
}

/// As [`read_logins`], for a program's own. Their keys are never taken for variables or commands.
pub(super) fn given_logins(
    entries: Map<String, Value>,
    secrets: &Secrets,
) -> Result<BTreeMap<String, Login>, ConfigError> {
    let mut logins = parse_logins(entries, Path::new("the credentials"), secrets)?;
    logins.values_mut().for_each(|login| login.key = login.key.as_deref().map(quote));
    Ok(logins)
}

fn parse_logins(
    entries: Map<String, Value>,
    path: &Path,
    secrets: &Secrets,
) -> Result<BTreeMap<String, Login>, ConfigError> {
    let login = |(provider, entry): (String, Value)| {
        // A plugin wrote the other fields of such an entry, so none of them is taken for a setting.
        if entry["type"] == "oauth" {
            learn_tokens(&entry, secrets);
            return Ok((provider, Login { oauth: Some(entry), ..Login::default() }));
        }
        if !entry.is_object() || !(entry["key"].is_string() || entry["key"].is_null()) {
            return Err(ConfigError::file(path, format!(r#"{provider}: expected {{"type": "api_key", "key": "…"}}"#)));
        }
        let variables = entry["env"].as_object().into_iter().flatten();
        let variables = variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let key = entry["key"].as_str().filter(|key| !key.is_empty()).map(str::to_owned);
        Ok((provider, Login { key, oauth: None, variables: variables.collect() }))
    };
    entries.into_iter().map(login).collect()
}

pub(super) fn learn_tokens(login: &Value, secrets: &Secrets) {
    ["access", "refresh"].iter().filter_map(|token| login[token].as_str()).for_each(|token| secrets.add(token));
}

/// Stores `key` as the provider's login, readable by its owner alone. Other providers' entries stay,
/// and a failure leaves the file as it was. Blocks for a while if Pi is writing the file.
pub fn save_api_key(auth_file: &Path, provider: &str, key: &str) -> Result<(), ConfigError> {
    let key = key.trim();
    if key.is_empty() || key.contains(char::is_control) {
        return Err(ConfigError::file(auth_file, "not changed, because a key is one line of text"));
    }
    let mut file = Locked::open(auth_file)?;
    let mut entry = json!({ "type": "api_key", "key": quote(key) });
    if let Some(variables) = file.entries.get(provider).and_then(|old| old.get("env")) {
        entry["env"] = variables.clone();
    }
    file.entries.insert(provider.to_owned(), entry);
    file.save()
}
