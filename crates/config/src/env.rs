use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::ConfigError;

/// Pier's variables: the process environment over an optional env file.
///
/// The file's values never enter the process environment, so no child inherits them by accident.
#[derive(Clone, Default)]
pub struct Env {
    variables: BTreeMap<String, String>,
    file: Option<PathBuf>,
}

impl Env {
    pub fn load(file: Option<&Path>) -> Result<Self, ConfigError> {
        let _ = file;
        Ok(std::env::vars().collect())
    }

    /// The value of `name`. An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The value of `name` as a `T`. Not for secrets: an error quotes the value.
    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, ConfigError> {
        let parse = |value: &str| {
            value.trim().parse().map_err(|error| ConfigError::variable(name, format!("cannot use {value:?}: {error}")))
        };
        self.get(name).map(parse).transpose()
    }

    /// Every variable, secrets included.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The absolute path of the env file.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self { variables: pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect(), file: None }
    }
}
