//! A workspace's named secrets, which its built-ins read as variables. They are sealed, and never read back.

use std::collections::BTreeMap;

use super::vault::Vault;
use super::{Actor, Revised, Workspace, Workspaces};
use crate::ServiceError;

pub(super) const SECRETS: &str = "secrets";
const MOST_SECRETS: usize = 128;
const LONGEST_NAME: usize = 128;

/// By name.
type Sealed = Revised<BTreeMap<String, String>>;

pub(crate) struct WorkspaceSecrets {
    pub revision: i64,
    pub values: BTreeMap<String, String>,
}

impl WorkspaceSecrets {
    pub(super) fn unseal(vault: &Vault, workspace: &str, Revised { revision, value }: Sealed) -> Self {
        let unseal = |(name, sealed): (String, String)| {
            vault.unseal(&secret_owner(workspace, &name), &sealed).map(|value| (name, value))
        };
        Self { revision, values: value.into_iter().filter_map(unseal).collect() }
    }
}

impl Workspace {
    pub fn secret_names(&self) -> Vec<String> {
        self.secrets.values.keys().cloned().collect()
    }
}

impl Workspaces {
    /// Without a value, removes it.
    pub async fn set_secret(&self, by: &Actor, name: &str, value: Option<&str>) -> Result<(), ServiceError> {
        let mut secrets: Sealed = by.workspace.section(SECRETS)?;
        match value.map(str::trim) {
            Some(_) if !is_variable(name) => {
                let rule = format!(
                    "a secret's name must be 1 to {LONGEST_NAME} letters, digits or _, and not start with a digit"
                );
                return Err(ServiceError::invalid(rule));
            }
            Some(value) if value.is_empty() || value.contains('\0') => {
                return Err(ServiceError::invalid("a secret must be text, and not blank"));
            }
            Some(_) if secrets.value.len() >= MOST_SECRETS && !secrets.value.contains_key(name) => {
                return Err(ServiceError::invalid(format!("a workspace may have at most {MOST_SECRETS} secrets")));
            }
            Some(value) => {
                secrets.value.insert(name.to_owned(), self.vault.seal(&secret_owner(&by.workspace.id, name), value)?);
            }
            None => _ = secrets.value.remove(name).ok_or_else(|| ServiceError::not_found("secret"))?,
        }
        // A workspace's admins read the audit, and a secret's name would tell them of its plugins.
        let entry = by.audit(if value.is_some() { "secret.set" } else { "secret.remove" }, SECRETS);
        self.save_as(by, SECRETS, secrets, entry).await.map(drop)
    }
}

fn secret_owner(workspace: &str, name: &str) -> String {
    format!("{workspace} secret {name}")
}

fn is_variable(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
